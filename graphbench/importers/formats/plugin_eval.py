"""`claude plugin eval`: an `aggregate-result.json`, with each case's runs with and without the plugin."""

import os
import re
from collections.abc import Iterator
from typing import Any

from graphbench.importers.outcomes import checked, graded, outcome, with_checks
from graphbench.importers.source import Source
from graphbench.importers.tokens import with_stream
from graphbench.importers.trial import Fields, SourceFile, Trial, settings_among
from graphbench.model.blame import Cause, cause_of
from graphbench.model.record import CheckResult
from graphbench.transcripts.events import amount, as_text, at, count, mapping, mappings, text
from graphbench.transcripts.neutral import Transcript

# The only kind of path that a result may lead us to: where --keep-temp leaves a trace.
_KEPT_TRACE = re.compile(r"/(claude-eval-\w+/out/trace\.jsonl)$")
_TIMED_OUT = re.compile(r"^(?!.*(scaffold|set.?up|server)).*time(d )?out", re.IGNORECASE)
_JUDGES = ("llm", "baseline")


def recognises(data: Any) -> bool:
    return {"schemaVersion", "suite", "cases"} <= mapping(data).keys()


def read(source: Source) -> Iterator[Trial]:
    kept = {found[1]: path for path in source.files if (found := _KEPT_TRACE.search(path))}
    for file, data in source.documents(recognises, "aggregate-result.json"):
        if count(data["schemaVersion"]) == 1:
            yield from _trials(source, file, data, kept)
        else:
            source.leave_out(file.name, f"its schemaVersion is {data['schemaVersion']}, and only 1 is known")


def _trials(source: Source, file: SourceFile, data: dict[str, Any], kept: dict[str, str]) -> Iterator[Trial]:
    suite = mapping(data["suite"])
    runs = [
        (case, arm, number, run)
        for case in mappings(data["cases"])
        for arm, own in mapping(case.get("arms")).items()
        for number, run in enumerate(own if isinstance(own, list) else (), 1)
    ]
    if data.get("partial"):
        source.leave_out(
            file.name, f"the runs that it never made: it stopped with {data.get('partialReason')}"
        )
    elif not runs:
        source.leave_out(file.name, "it holds no runs")
    given = source.given_arm(file, (arm for _, arm, _, _ in runs))
    plugins = [[one.get("name"), one.get("version")] for one in mappings(suite.get("plugins"))]
    for case, arm, number, run in runs:
        place = f"{case.get('name')} ({arm}), run {number}"
        if not text(case.get("name")) or not isinstance(at(run, "passed"), bool):
            source.leave_out(
                f"{file.name}, {place}", "it has no case name, or does not say whether it passed"
            )
            continue
        trace = _trace(source, file, run, kept, is_alone=len(runs) == 1)
        warnings = at(run, "mocks", "warnings")
        for warning in warnings if isinstance(warnings, list) else ():
            source.remarks.note(f"{file.name}: {warning}")
        yield Trial(
            file=file,
            place=place,
            identity=(data.get("startedAt") or file.hash, case["name"], arm, number),
            arm=given or arm,
            arm_is_guess=not given,
            setup=None if arm == "without" else plugins,
            settings=settings_among(case),
            splits_by_settings=False,
            model=text(suite.get("modelOverride")) or (trace.model if trace else None),
            task=case["name"],
            prompt=text(case.get("promptMarkdown")),
            order=(text(run.get("startedAt")) or "", number),
            fields=_outcome(case, run)
            | _usage(run, trace)
            | {"cli_version": text(data.get("claudeVersion"))},
            steps=trace.steps if trace else None,
            answer=trace.answer if trace else None,
        )


def _trace(
    source: Source, file: SourceFile, run: dict[str, Any], kept: dict[str, str], *, is_alone: bool
) -> Transcript | None:
    """Where it was kept, in a copy of that folder, or beside a result that has only this run."""
    named = as_text(run.get("tracePath"))
    found = _KEPT_TRACE.search(named)
    path = found and (kept.get(found[1]) or (os.path.isabs(named) and source.beside(named, "trace.jsonl")))
    path = path or (is_alone and source.beside(file.path, "trace.jsonl"))
    return source.stream(path) if path else None


def _outcome(case: dict[str, Any], run: dict[str, Any]) -> Fields:
    results, error = mappings(run.get("graders")), text(run.get("error"))
    if run.get("skippedPaidGraders"):  # it counts the judge that it skipped as a fail
        return outcome(None, "its judges were skipped at the cost ceiling", Cause.UNGRADED)
    judges = [one.get("name") for one in mappings(case.get("graders")) if one.get("type") in _JUDGES]
    for one in results:
        if one.get("name") in judges and not one.get("passed") and not one.get("judgeVotes"):
            return outcome(
                None, f"the judge {one['name']} gave no vote: {one.get('explanation')}", Cause.GRADER
            )
    score = amount(run.get("score"))
    grade = graded(run["passed"], score=score if score is not None and score <= 1 else None)
    cause = cause_of(error or "") or (Cause.TIME if _TIMED_OUT.search(error or "") else None)
    return outcome(with_checks(grade, map(_check, results)) if results else None, error, cause)


def _check(result: dict[str, Any]) -> CheckResult:
    evidence = "\n".join(filter(None, (as_text(result.get(key)) for key in ("explanation", "evidence"))))
    weight = 0 if result.get("scored") is False else result.get("weight")
    return checked(as_text(result.get("name")), result.get("passed") is True, evidence, weight)


def _usage(run: dict[str, Any], trace: Transcript | None) -> Fields:
    cost, judging = amount(run.get("costUsd")), amount(run.get("judgeCostUsd"))
    fields: Fields = {
        "total_cost_usd": cost and max(round(cost - (judging or 0), 10), 0),  # it includes the judge's
        "judge_cost_usd": judging and round(judging, 10),
        "wall_seconds": amount(run.get("durationSeconds")),
        "turns": count(run.get("turns")),
        "started_at": text(run.get("startedAt")),
    }
    return with_stream(fields, trace.usage) | {"tool_calls": trace.call_counts()} if trace else fields
