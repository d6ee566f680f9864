"""promptfoo: JSON or JSON Lines, with a row for each provider, prompt and test."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import attrgetter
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
from graphbench.model.grouping import group_by
from graphbench.model.hashes import fingerprint
from graphbench.model.record import CheckResult
from graphbench.store.upgrade import is_cache_lookup
from graphbench.transcripts.events import amount, as_text, at, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message

Data = dict[str, Any]

_NO_MODEL = re.compile(r"(python|file|exec|golang|ruby|https?|wss?|webhook|echo)(:|$)")
_ERROR = 2  # failureReason; 1 is a failed assertion
_RUN_ID = re.compile(r"_*(session|conversation|thread|trace|request|run|eval)[-_]?id|_conversation", re.I)
# Before there was `graderError`. A judge's own reason may open with "Error handling is missing".
_JUDGE_DOWN = re.compile(r"API (call )?error(:| \(?\d)|Could not extract JSON from")
_THROWN = re.compile(r"Error(:| (calling|running|invoking|from) )")
_OUT_OF_TIME = re.compile(r"Evaluation timed out after")


class Row(Data):
    """One result, with the names that we give its column and its test."""

    def __init__(self, data: Any, number: int) -> None:
        super().__init__(mapping(data))
        self.number, self.column, self.task = number, count(self.get("promptIdx")), ""
        self.provider_id = text(self.get("provider")) or text(at(self, "provider", "id")) or "provider"
        self.provider = text(at(self, "provider", "label")) or self.provider_id
        self.prompt = text(at(self, "prompt", "label")) or text(at(self, "prompt", "display")) or "prompt"

    @property
    def variables(self) -> Data:
        # The test's own come first: promptfoo adds others, such as a session id, as it runs.
        return mapping(at(self, "testCase", "vars")) or mapping(self.get("vars"))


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
        data = items[0] if _is_whole(items[0]) else {"results": items}
        rows = [Row(row, number) for number, row in enumerate(_results(data)["results"], 1)]
        if _is_whole(data):
            wholes[_replies(rows)] = file.name
        elif whole := wholes.get(_replies(rows)):
            source.remarks.note(f"Did not count {file.name}: it is {whole} as JSON Lines.")
            continue
        yield from _trials(source, file, data, rows)


def _replies(rows: list[Row]) -> frozenset[tuple[str, ...]]:
    """JSON Lines do not name their eval. No other eval has all of these, to the millisecond."""
    keys = ("promptIdx", "testIdx", "latencyMs", "success")
    said = ((row, as_text(at(row, "response", "output"))) for row in rows if row)
    return frozenset((row.provider, output, *map(str, map(row.get, keys))) for row, output in said)


def _trials(source: Source, file: SourceFile, data: Data, rows: list[Row]) -> Iterator[Trial]:
    results = _results(data)
    _label_columns_apart(source, file, rows)
    by_prompt = len({row.prompt for row in rows}) > 1
    arm_of = attrgetter("prompt" if by_prompt else "provider")
    given = source.given_arm(file, map(arm_of, rows))
    _drop_run_ids(rows)
    _name_tasks(rows)
    providers = mappings(at(data, "config", "providers"))
    configs = {str(one.get("label") or one.get("id")): one.get("config") for one in providers}
    run = data.get("evalId") or results.get("timestamp")
    repeats: Counter[tuple[str, ...]] = Counter()
    # Rows come as they finished. This puts the arms in the order in which they were configured.
    for row in sorted(rows, key=lambda row: row.column or 0):
        place = f"result {row.number}"
        if not isinstance(row.get("success"), bool):
            source.leave_out(f"{file.name}, {place}", "it does not say whether it passed")
            continue
        repeats[cell := (row.provider, row.prompt, row.task)] += 1
        response, asked = mapping(row.get("response")), as_text(at(row, "prompt", "raw"))
        about = mapping(response.get("metadata"))
        steps: list[Message | Call] = [Message(asked, "user"), *map(_call, mappings(about.get("toolCalls")))]
        steps += [Message(as_text(response["output"]))] if "output" in response else []
        fields = _outcome(source, file, row, place) | _usage(row, response)
        fields |= {"turns": count(about.get("numTurns")), "started_at": text(results.get("timestamp"))}
        if "toolCalls" in about:
            fields["tool_calls"] = call_counts(steps)
        model = _main_model(about) or (None if _NO_MODEL.match(row.provider_id) else row.provider_id)
        variables = "\n\n".join(f"{name}: {as_text(value)}" for name, value in row.variables.items())
        yield Trial(
            file=file,
            place=place,
            identity=(row["id"],) if row.get("id") and not run else (run or file.hash, *cell, repeats[cell]),
            is_replay=bool(response.get("cached")) or is_cache_lookup(fields, row.provider_id, model),
            arm=given or arm_of(row),
            arm_is_guess=not given,
            setup=None if by_prompt else row.prompt,
            provider=row.provider if by_prompt else None,
            settings=settings_among(configs.get(row.provider)) if "config" in data else None,
            model=model,
            task=row.task,
            prompt=variables if by_prompt and variables else asked,
            order=(str(results.get("timestamp")), row.number),
            fields=fields,
            steps=steps,
        )
    passes = sum(row.get("success") is True for row in rows)
    source.compare(file, given, "passes", number(at(results, "stats", "successes")), passes)


def _call(one: Data) -> Call:
    """An agent's provider lists them in the response's metadata."""
    output = content_text(one.get("output"))
    return Call(str(one.get("name")), one.get("input"), output, one.get("is_error") is True)


def _main_model(about: Data) -> str | None:
    used = mapping(about.get("modelUsage"))
    return max(used, key=lambda name: count(at(used, name, "outputTokens")) or 0, default=None)


def _drop_run_ids(rows: list[Row]) -> None:
    """A variable such as `sessionId`, with another value in every row, names a run and no task."""
    values: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        for name in filter(_RUN_ID.fullmatch, row.variables):
            values[name].append(as_text(row.variables[name]))
    for name in (name for name, seen in values.items() if len(set(seen)) == len(seen)):
        for row in rows:
            row.variables.pop(name, None)
            mapping(row.get("vars")).pop(name, None)


def _label_columns_apart(source: Source, file: SourceFile, rows: list[Row]) -> None:
    """One model at two temperatures has one label, and only `promptIdx`, its column, tells the two apart."""
    placed = (row for row in rows if row.column is not None)
    for alike in group_by(placed, attrgetter("provider", "prompt")).values():
        first, *others = group_by(sorted(alike, key=attrgetter("column")), attrgetter("column")).values()
        for place, members in enumerate(others, 2):
            kind = "provider" if members[0].get("promptId") == first[0].get("promptId") else "prompt"
            label = getattr(first[0], kind)
            for row in members:
                setattr(row, kind, f"{label}-{place}")
            source.remarks.note(
                f"{file.name} has another {kind} called {label}, which became {label}-{place}. "
                "A `label` in promptfoo's config names each."
            )


def _name_tasks(rows: list[Row]) -> None:
    """A test's description, else the start of its variables. `testIdx` changes with each repeat."""
    for row in rows:
        # The wordiest is most likely the question.
        values = sorted(map(as_text, row.variables.values()), key=lambda value: (-value.count(" "), value))
        words = "-".join(re.findall(r"\w+", " ".join(values)[:200])).lower()[:40].strip("-_") or "test"
        row.task = text(at(row, "testCase", "description")) or f"{words}-{fingerprint(row.variables)[:6]}"
    for namesakes in group_by(rows, attrgetter("task")).values():
        tests = [fingerprint([row.variables, at(row, "testCase", "assert")]) for row in namesakes]
        for row, test in zip(namesakes, tests, strict=True) if len(set(tests)) > 1 else ():
            row.task += f"-{test[:6]}"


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


def _is_grader_error(result: Data) -> bool:
    reason = as_text(result.get("reason"))
    is_down = not result.get("pass") and _JUDGE_DOWN.match(reason)
    cause = cause_of(reason) if not result.get("pass") and _THROWN.match(reason) else None
    return bool(at(result, "metadata", "graderError") or is_down or (cause and cause.blame == "outside"))


def _check(result: Data) -> CheckResult:
    assertion = mapping(result["assertion"])
    name = ": ".join(filter(None, (as_text(assertion.get(key)) for key in ("type", "value"))))
    name = shortened(text(assertion.get("metric")) or name, 200)
    return checked(name, result.get("pass") is True, result.get("reason"), assertion.get("weight"))


def _usage(row: Row, response: Data) -> Fields:
    tokens = mapping(response.get("tokenUsage"))
    details = mapping(tokens.get("completionDetails"))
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
    # It writes 0 for a cost that it does not know, and for the time of a call that failed.
    milliseconds = amount(row.get("latencyMs")) if response else amount(row.get("latencyMs")) or None
    return (summed(by_model) if any(by_model) else stated) | {
        "total_cost_usd": amount(row.get("cost")) or amount(response.get("cost")) or None,
        "wall_seconds": milliseconds and milliseconds / 1000,
    }
