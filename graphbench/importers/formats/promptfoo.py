"""promptfoo: one JSON file, with a row for each provider, prompt and test."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from graphbench.importers.source import Source
from graphbench.importers.trial import (
    Fields,
    SourceFile,
    Trial,
    error_run,
    graded_run,
    metrics,
    number,
    split_input,
)
from graphbench.model.hashes import fingerprint
from graphbench.transcripts.events import amount, as_text, count, mapping, text
from graphbench.transcripts.neutral import Call, Message

Row = dict[str, Any]

_NO_MODEL = re.compile(r"(python|file|exec|golang|ruby|https?|wss?|webhook|echo)(:|$)")
_ERROR = 2  # failureReason; 1 is a failed assertion


def recognises(data: Any) -> bool:
    results = _results(data)
    return isinstance(results.get("results"), list) and {"stats", "version"} <= results.keys()


def _results(data: Any) -> dict[str, Any]:
    return mapping(mapping(data).get("results")) or mapping(data)


def read(source: Source) -> Iterator[Trial]:
    for file, data in source.documents(recognises):
        yield from _trials(source, file, data)


def _trials(source: Source, file: SourceFile, data: dict[str, Any]) -> Iterator[Trial]:
    results = _results(data)
    rows = [mapping(row) for row in results["results"]]
    _label_columns_apart(source, file, rows)
    by_prompt = len({_prompt_label(row) for row in rows}) > 1
    arm_of = _prompt_label if by_prompt else _provider_label
    given = source.given_arm(file, map(arm_of, rows))
    tasks = _task_names(rows)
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
        asked, answer = as_text(mapping(row.get("prompt")).get("raw")), as_text(response.get("output"))
        steps: list[Message | Call] = [Message(asked, "user"), Message(answer)]
        fields = _outcome(source, file, row, f"result {index}") | _usage(row, response)
        yield Trial(
            file=file,
            place=f"result {index}",
            identity=(data.get("evalId") or results.get("timestamp") or file.hash, *cell, repeats[cell]),
            arm=given or arm_of(row),
            arm_is_guess=not given,
            setup=None if by_prompt else _prompt_label(row),
            provider=_provider_label(row) if by_prompt else None,
            model=None if _NO_MODEL.match(provider) else provider,
            task=task,
            prompt=(_variables_text(row) if by_prompt else None) or asked,
            order=(str(results.get("timestamp")), index),
            fields=fields | {"started_at": text(results.get("timestamp"))},
            notes=["replayed"] if response.get("cached") else [],
            steps=steps if answer else steps[:1],
        )
    source.compare(file, given, "passes", number(mapping(results["stats"]).get("successes")), passes)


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
    return text(row.get("provider")) or text(mapping(row.get("provider")).get("id")) or "provider"


def _provider_label(row: Row) -> str:
    return text(mapping(row.get("provider")).get("label")) or _provider_id(row)


def _prompt_label(row: Row) -> str:
    prompt = mapping(row.get("prompt"))
    return text(prompt.get("label")) or text(prompt.get("display")) or "prompt"


def _variables(row: Row) -> dict[str, Any]:
    # The test's own come first: promptfoo adds others, such as a session id, as it runs.
    return mapping(mapping(row.get("testCase")).get("vars")) or mapping(row.get("vars"))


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
        return error_run(as_text(row.get("error")) or reason or "promptfoo did not grade it")
    named = {
        name: score
        for name, value in mapping(row.get("namedScores")).items()
        if (score := number(value)) is not None
    }
    if source.options.scorer:
        return source.scored(named, source.options.scorer, file, place)
    score = number(row.get("score"))
    if score is not None and not 0 <= score <= 1:
        source.remarks.note(f"{file.name} has scores outside 0 to 1. Those are kept as the metric raw_score.")
        named["raw_score"], score = score, None
    return graded_run(row["success"], reason, score=score) | {"metrics": metrics(named)}


def _usage(row: Row, response: Row) -> Fields:
    # `cached` counts a replay from promptfoo's own cache, and is no read from the model's.
    tokens = mapping(response.get("tokenUsage"))
    details = mapping(tokens.get("completionDetails"))
    milliseconds = amount(row.get("latencyMs"))
    return split_input(
        count(tokens.get("prompt")),
        count(details.get("cacheReadInputTokens")),
        count(details.get("cacheCreationInputTokens")),
        count(tokens.get("completion")),
    ) | {
        # It writes 0 for a cost that it does not know, and for the time of a call that failed.
        "total_cost_usd": amount(row.get("cost")) or amount(response.get("cost")) or None,
        "wall_seconds": None
        if milliseconds is None or not (milliseconds or response)
        else milliseconds / 1000,
    }
