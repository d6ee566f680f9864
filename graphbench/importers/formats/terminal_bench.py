"""Terminal-Bench 1: a run's `results.json`, and one of the same name in each trial's folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphbench.importers.outcomes import graded, outcome, with_checks
from graphbench.importers.source import Source, parsed
from graphbench.importers.tokens import token_fields
from graphbench.importers.trial import Fields, SourceFile, Trial, number, seconds_between, settings_among
from graphbench.model.blame import Cause, cause_of
from graphbench.model.record import CheckResult
from graphbench.transcripts.events import at, count, mapping, mappings, text

_NO_FAILURE = ("unset", "none")
_OWN_SERVER = re.compile(r"localhost|127\.0\.0\.1|0\.0\.0\.0")
_FAILURE_MODES = {
    "agent_timeout": Cause.TIME,
    "context_length_exceeded": Cause.CONTEXT,
    "output_length_exceeded": Cause.CONTEXT,
    "fatal_llm_parse_error": Cause.MALFORMED,
    "test_timeout": Cause.BROKE_TESTS,
    "parse_error": Cause.BROKE_TESTS,  # the tests printed no results
    "agent_installation_failed": Cause.NO_ANSWER,
}


def recognises(data: Any) -> bool:
    return _is_trial(data) or (
        isinstance(at(data, "results"), list)
        and ("n_resolved" in data or any(map(_is_trial, data["results"])))
    )


def _is_trial(data: Any) -> bool:
    return {"trial_name", "task_id", "is_resolved"} <= mapping(data).keys()


def read(source: Source) -> Iterator[Trial]:
    documents = source.documents(recognises, f"{os.sep}results.json")
    seen: set[tuple[Path, str]] = set()
    # A run's own file comes first. A trial's adds to it only if the run was cut off.
    for file, data in sorted(documents, key=lambda document: _is_trial(document[1])):
        yield from _trials(source, file, data, seen)
        if not _is_trial(data):
            passes = sum(result.get("is_resolved") is True for result in mappings(data["results"]))
            source.compare(file, source.arm, "passes", number(data.get("n_resolved")), passes)


def _trials(source: Source, file: SourceFile, data: Any, seen: set[tuple[Path, str]]) -> Iterator[Trial]:
    folder = file.path.parents[min(2, len(file.path.parents) - 1) if _is_trial(data) else 0]
    if not (results := [data] if _is_trial(data) else data["results"]):
        source.leave_out(file.name, "it holds no trials")
    paths = (source.beside(folder / "results.json", name) for name in ("run_metadata.json", "tb.lock"))
    about, lock = (mapping(source.attached(path, parsed)) for path in paths)
    agent, limits = text(about.get("agent_name")), mapping(lock.get("run_config"))
    for index, result in enumerate(results, 1):
        if not (at(result, "task_id") and result.get("trial_name")):
            source.leave_out(f"{file.name}, result {index}", "it has no task_id or no trial_name")
            continue
        name, task = str(result["trial_name"]), str(result["task_id"])
        if (folder, name) in seen:
            continue
        seen.add((folder, name))
        log = os.path.join(folder, task, name, "panes", "post-test.txt")
        yield Trial(
            file=file,
            place=name,
            identity=(result.get("id") or data.get("id") or file.hash, name),
            experiment=folder.name,
            arm=source.arm or agent or folder.name,
            arm_is_guess=not source.arm,
            setup=about.get("agent_kwargs") or None,
            settings=settings_among(limits, about.get("agent_kwargs")) if about or limits else None,
            agent=agent,
            model=text(about.get("model_name")),
            task=task,
            prompt=text(result.get("instruction")),
            order=(text(result.get("trial_started_at")) or "", 0),
            fields=_outcome(source, result, log) | _usage(result),
        )


def _usage(result: dict[str, Any]) -> Fields:
    return token_fields(count(result.get("total_input_tokens")), count(result.get("total_output_tokens"))) | {
        "wall_seconds": seconds_between(result.get("agent_started_at"), result.get("agent_ended_at")),
        "started_at": text(result.get("trial_started_at")),
        "finished_at": text(result.get("trial_ended_at")),
    }


def _outcome(source: Source, result: dict[str, Any], log: str) -> Fields:
    grade, mode = None, (text(result.get("failure_mode")) or "unset").strip().lower()
    if isinstance(result.get("is_resolved"), bool):
        tests = mapping(result.get("parser_results")).items()
        checks = (CheckResult(name=name, passed=status == "passed") for name, status in tests)
        grade = with_checks(graded(result["is_resolved"]), checks)
    if mode in _NO_FAILURE:
        return outcome(grade)
    # A task's tests first install what they need, which an outage stops.
    if mode == "parse_error" and (cause := _outage(source.text(log))):
        return outcome(None, f"the tests did not start: {cause.value}", cause)
    return outcome(grade, mode.replace("_", " "), _FAILURE_MODES.get(mode, Cause.CRASH))


def _outage(log: str) -> Cause | None:
    """A test that cannot reach the agent's server has found a fault, and met no outage."""
    if "test session starts" in log:
        return None
    causes = (cause_of(line) for line in log.splitlines()[-500:] if not _OWN_SERVER.search(line))
    return next((cause for cause in causes if cause in (Cause.NETWORK, Cause.DISK)), None)
