"""promptfoo: JSON or JSON Lines, with a row for each provider, prompt and test."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from graphbench.importers.outcomes import checked, graded, outcome, with_checks
from graphbench.importers.reasons import judge_line, shortened
from graphbench.importers.source import Source, json_items
from graphbench.importers.tokens import summed, token_fields
from graphbench.importers.trial import (
    Fields,
    SourceFile,
    Trial,
    call_counts,
    metrics,
    number,
    numbers,
    settings_among,
)
from graphbench.model.blame import Cause, cause_of
from graphbench.model.hashes import fingerprint
from graphbench.model.record import CheckResult
from graphbench.store.upgrade import is_cache_lookup
from graphbench.transcripts.events import amount, as_text, at, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message

Row = dict[str, Any]

_NO_MODEL = re.compile(r"(python|file|exec|golang|ruby|https?|wss?|webhook|echo)(:|$)")
_ERROR = 2  # failureReason; 1 is a failed assertion
_RUN_ID = re.compile(r"_*(session|conversation|thread|trace|request|run|eval)[-_]?id|_conversation", re.I)
# Before there was `graderError`. A judge's own reason may open with "Error handling is missing".
_JUDGE_DOWN = re.compile(r"API (call )?error(:| \(?\d)|Could not extract JSON from")
_THROWN = re.compile(r"Error(:| (calling|running|invoking|from) )")
_OUT_OF_TIME = re.compile(r"Evaluation timed out after")


def recognises(data: Any) -> bool:
    return _is_whole(data) or {"success", "prompt", "promptIdx"} <= mapping(data).keys()


def _is_whole(data: Any) -> bool:
    results = _results(data)
    return isinstance(results.get("results"), list) and {"stats", "version"} <= results.keys()


def _results(data: Any) -> dict[str, Any]:
    return mapping(at(data, "results")) or mapping(data)


def read(source: Source) -> Iterator[Trial]:
    wholes = {}
    paths = [*source.named(".json"), *source.named(".jsonl")] or source.files
    for file, items in source.each(paths, json_items, lambda items: items and recognises(items[0])):
        if _is_whole(items[0]):
            wholes[_replies(_results(items[0])["results"])] = file.name
            yield from _trials(source, file, items[0])
        elif whole := wholes.get(_replies(items)):
            source.remarks.note(f"Did not count {file.name}: it is {whole} as JSON Lines.")
        else:
            yield from _trials(source, file, {"results": items})


def _replies(rows: list[Any]) -> frozenset[tuple[str, ...]]:
    """JSON Lines do not name their eval. No other eval has all of these, to the millisecond."""
    keys = ("promptIdx", "testIdx", "latencyMs", "success")
    return frozenset(
        (
            _provider_label(row),
            as_text(at(row, "response", "output")),
            *map(str, map(row.get, keys)),
        )
        for row in mappings(rows)
    )


def _trials(source: Source, file: SourceFile, data: dict[str, Any]) -> Iterator[Trial]:
    results = _results(data)
    rows = [mapping(row) for row in results["results"]]
    _label_columns_apart(source, file, rows)
    by_prompt = len({_prompt_label(row) for row in rows}) > 1
    arm_of = _prompt_label if by_prompt else _provider_label
    given = source.given_arm(file, map(arm_of, rows))
    _drop_run_ids(rows)
    tasks = _task_names(rows)
    configs = {
        str(one.get("label") or one.get("id")): mapping(one.get("config"))
        for one in mappings(at(data, "config", "providers"))
    }
    repeats: Counter[tuple[str, ...]] = Counter()
    passes = 0
    # Rows come as they finished. This puts the arms in the order in which they were configured.
    numbered = enumerate(zip(rows, tasks, strict=True), 1)
    for index, (row, task) in sorted(numbered, key=lambda item: count(item[1][0].get("promptIdx")) or 0):
        if not isinstance(row.get("success"), bool):
            source.leave_out(f"{file.name}, result {index}", "it does not say whether it passed")
            continue
        response, provider = mapping(row.get("response")), _provider_id(row)
        cell = (_provider_label(row), _prompt_label(row), task)
        repeats[cell] += 1
        passes += row["success"]
        about = mapping(response.get("metadata"))
        asked, calls = as_text(at(row, "prompt", "raw")), _calls(about)
        answer = [Message(as_text(response["output"]))] if "output" in response else []
        fields = _outcome(source, file, row, f"result {index}") | _usage(row, response)
        fields |= {"turns": count(about.get("numTurns")), "started_at": text(results.get("timestamp"))}
        if "toolCalls" in about:
            fields["tool_calls"] = call_counts(calls)
        model = _main_model(about) or (None if _NO_MODEL.match(provider) else provider)
        run = data.get("evalId") or results.get("timestamp")
        yield Trial(
            file=file,
            place=f"result {index}",
            identity=(row["id"],) if row.get("id") and not run else (run or file.hash, *cell, repeats[cell]),
            is_replay=bool(response.get("cached")) or is_cache_lookup(fields, provider, model),
            arm=given or arm_of(row),
            arm_is_guess=not given,
            setup=None if by_prompt else _prompt_label(row),
            provider=_provider_label(row) if by_prompt else None,
            settings=settings_among(configs.get(_provider_label(row), {})) if "config" in data else None,
            model=model,
            task=task,
            prompt=(_variables_text(row) if by_prompt else None) or asked,
            order=(str(results.get("timestamp")), index),
            fields=fields,
            steps=[Message(asked, "user"), *calls, *answer],
        )
    source.compare(file, given, "passes", number(at(results, "stats", "successes")), passes)


def _calls(about: Row) -> list[Message | Call]:
    """An agent's provider lists them in the response's metadata."""
    return [
        Call(
            str(one.get("name")),
            one.get("input"),
            content_text(one.get("output")),
            one.get("is_error") is True,
        )
        for one in mappings(about.get("toolCalls"))
    ]


def _main_model(about: Row) -> str | None:
    used = mapping(about.get("modelUsage"))
    return max(used, key=lambda name: count(at(used, name, "outputTokens")) or 0, default=None)


def _drop_run_ids(rows: list[Row]) -> None:
    """A variable such as `sessionId`, with another value in every row, names a run and no task."""
    values: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for name in filter(_RUN_ID.fullmatch, variables := _variables(row)):
            values[name].append(as_text(variables[name]))
    for name in (name for name, seen in values.items() if len(set(seen)) == len(seen)):
        for row in rows:
            _variables(row).pop(name, None)
            mapping(row.get("vars")).pop(name, None)


def _label_columns_apart(source: Source, file: SourceFile, rows: list[Row]) -> None:
    """One model at two temperatures has one label, and only `promptIdx`, its column, tells the two apart."""
    columns: dict[tuple[str, str], dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if (column := count(row.get("promptIdx"))) is not None:
            columns[_provider_label(row), _prompt_label(row)][column].append(row)
    for (provider, prompt), alike in columns.items():
        (_, first), *others = sorted(alike.items())
        for place, (_, members) in enumerate(others, 2):
            if members[0].get("promptId") == first[0].get("promptId"):
                kind, label, kept = "provider", provider, {"id": _provider_id(members[0])}
            else:
                kind, label, kept = "prompt", prompt, {}
            for row in members:
                row[kind] = mapping(row.get(kind)) | kept | {"label": f"{label}-{place}"}
            source.remarks.note(
                f"{file.name} has another {kind} called {label}, which became {label}-{place}. "
                "A `label` in promptfoo's config names each."
            )


def _provider_id(row: Row) -> str:
    return text(row.get("provider")) or text(at(row, "provider", "id")) or "provider"


def _provider_label(row: Row) -> str:
    return text(at(row, "provider", "label")) or _provider_id(row)


def _prompt_label(row: Row) -> str:
    prompt = mapping(row.get("prompt"))
    return text(prompt.get("label")) or text(prompt.get("display")) or "prompt"


def _variables(row: Row) -> dict[str, Any]:
    # The test's own come first: promptfoo adds others, such as a session id, as it runs.
    return mapping(at(row, "testCase", "vars")) or mapping(row.get("vars"))


def _variables_text(row: Row) -> str:
    return "\n\n".join(f"{name}: {as_text(value)}" for name, value in _variables(row).items())


def _task_names(rows: list[Row]) -> list[str]:
    """A test's description, else the start of its variables. `testIdx` changes with each repeat."""
    tests, known = [], defaultdict(set)
    for row in rows:
        case, variables = mapping(row.get("testCase")), _variables(row)
        # The wordiest is most likely the question.
        values = sorted(map(as_text, variables.values()), key=lambda value: (-value.count(" "), value))
        words = "-".join(re.findall(r"\w+", " ".join(values)[:200])).lower()
        name = (
            text(case.get("description"))
            or f"{words[:40].strip('-_') or 'test'}-{fingerprint(variables)[:6]}"
        )
        tests.append((name, test := fingerprint([variables, case.get("assert")])))
        known[name].add(test)
    return [name if len(known[name]) == 1 else f"{name}-{test[:6]}" for name, test in tests]


def _outcome(source: Source, file: SourceFile, row: Row, place: str) -> Fields:
    grading = mapping(row.get("gradingResult"))
    reason = text(grading.get("reason")) or text(row.get("error"))
    # `error` is set for a failed assertion too.
    if row.get("failureReason") == _ERROR or not (row["success"] or grading or row.get("failureReason")):
        error = as_text(row.get("error")) or reason
        return outcome(None, error, Cause.TIME if _OUT_OF_TIME.search(error or "") else None)
    if reason == "No assertions":
        return outcome(None, "the test has no assertions", Cause.UNGRADED)
    parts = mappings(grading.get("componentResults"))
    if broken := next(filter(_is_grader_error, (*parts, grading)), None):
        return outcome(None, f"the grader failed: {broken.get('reason')}", Cause.GRADER)
    named = numbers(row.get("namedScores"))
    if source.options.scorer:
        return source.scored(named, source.options.scorer, file, place)
    score = number(row.get("score"))
    if score is not None and not 0 <= score <= 1:
        source.remarks.note(f"{file.name} has scores outside 0 to 1. Those are kept as the metric raw_score.")
        named["raw_score"], score = score, None
    grade = graded(row["success"], reason and judge_line(reason, passed=row["success"]), score=score)
    checks = [_check(part) for part in parts if part.get("assertion")]
    return with_checks(grade, checks) | {"metrics": metrics(named)}


def _is_grader_error(result: Row) -> bool:
    reason = as_text(result.get("reason"))
    is_down = not result.get("pass") and _JUDGE_DOWN.match(reason)
    cause = cause_of(reason) if not result.get("pass") and _THROWN.match(reason) else None
    return bool(at(result, "metadata", "graderError") or is_down or (cause and cause.blame == "outside"))


def _check(result: Row) -> CheckResult:
    assertion = mapping(result["assertion"])
    name = ": ".join(filter(None, (as_text(assertion.get(key)) for key in ("type", "value"))))
    name = shortened(text(assertion.get("metric")) or name, 200)
    return checked(name, result.get("pass") is True, result.get("reason"), assertion.get("weight"))


def _usage(row: Row, response: Row) -> Fields:
    tokens = mapping(response.get("tokenUsage"))
    details = mapping(tokens.get("completionDetails"))
    milliseconds = amount(row.get("latencyMs"))
    # An agent's `tokenUsage` leaves out the cache, and every model but one.
    by_model = [
        token_fields(
            count(used.get("inputTokens")),
            count(used.get("outputTokens")),
            read=count(used.get("cacheReadInputTokens")),
            written=count(used.get("cacheCreationInputTokens")),
            cache_inside=False,
        )
        for used in map(mapping, mapping(at(response, "metadata", "modelUsage")).values())
    ]
    stated = token_fields(
        count(tokens.get("prompt")),
        count(tokens.get("completion")),
        read=count(details.get("cacheReadInputTokens", tokens.get("cached") or None)),
        written=count(details.get("cacheCreationInputTokens")),
        reasoning=count(details.get("reasoning")),
        stated_total=count(tokens.get("total")),
    )
    if response.get("cached"):  # `cached` then counts the replay, not a read from the model's cache
        stated = {}
    return (summed(by_model) if any(by_model) else stated) | {
        # It writes 0 for a cost that it does not know, and for the time of a call that failed.
        "total_cost_usd": amount(row.get("cost")) or amount(response.get("cost")) or None,
        "wall_seconds": None
        if milliseconds is None or not (milliseconds or response)
        else milliseconds / 1000,
    }
