"""mcpbr: one JSON file, in which each task has a result for each arm."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from graphbench.importers.outcomes import graded, outcome
from graphbench.importers.source import Source, parsed
from graphbench.importers.tokens import with_stream
from graphbench.importers.trial import (
    Fields,
    SourceFile,
    Trial,
    call_counts,
    counted_calls,
    number,
    settings_among,
)
from graphbench.model.blame import Cause, cause_of
from graphbench.model.grouping import group_by
from graphbench.transcripts.dialects import read_events
from graphbench.transcripts.events import amount, as_text, at, count, mapping, mappings, text
from graphbench.transcripts.neutral import Transcript

_ARMS = ("baseline", "mcp", "mcp_server_a", "mcp_server_b")
_LOG = re.compile(rf"(.+)_({'|'.join(_ARMS)})_\d{{8}}_\d{{6}}\.json")
_ENDINGS = {
    Cause.NO_ANSWER: re.compile(r"before (starting execution|making any progress)"),
    Cause.MALFORMED: re.compile(r"no changes|no (valid )?patch|buggy line|working tree is clean", re.I),
    Cause.TIME: re.compile(r"^Timeout$|(task|execution|evaluation) timed out", re.I),
}


def recognises(data: Any) -> bool:
    tasks = mappings(at(data, "tasks"))
    return any("instance_id" in task and not task.keys().isdisjoint(_ARMS) for task in tasks)


def read(source: Source) -> Iterator[Trial]:
    logs = group_by(source.files, _run_of)
    results = {path: source.files[path] for path in logs.pop(None, ())}
    documents = list(replace(source, files=results).documents(recognises))
    for file, data in documents:
        # Of several results in one folder, none can be told to own a log.
        is_alone = sum(other.path.parent == file.path.parent for other, _ in documents) == 1
        around = str(file.path.parent) + os.sep if len(documents) > 1 else ""
        own = {run: [path for path in paths if path.startswith(around)] for run, paths in logs.items()}
        yield from _trials(source, file, data, own if is_alone else {})


def _run_of(path: str) -> tuple[str, ...] | None:
    """The task and the arm, if the file is a run's log."""
    return found.groups() if (found := _LOG.fullmatch(os.path.basename(path))) else None


def _trials(source: Source, file: SourceFile, data: Any, logs: dict[Any, list[str]]) -> Iterator[Trial]:
    about = mapping(data.get("metadata"))
    runs = [(task, arm) for arm in _ARMS for task in mappings(data["tasks"]) if mapping(task.get(arm))]
    names = {arm: text(at(about, arm, "name")) or arm for _, arm in runs}
    if len(set(names.values())) < len(names):
        names = {arm: arm for arm in names}
    given = source.given_arm(file, names.values())
    config = mapping(about.get("config"))
    source.remarks.note("mcpbr's times include starting Docker, the server's setup_command and grading.")
    passes: Counter[str] = Counter()
    for task, arm in runs:
        name, result = as_text(task.get("instance_id")), task[arm]
        if not name:
            source.leave_out(f"{file.name}, {name} ({arm})", "it has no instance_id")
            continue
        passes[arm] += result.get("resolved") is True
        told = _transcript(source, logs.get((name, arm), []))
        started = {"started_at": text(about.get("timestamp"))}
        yield Trial(
            file=file,
            place=f"{name} ({arm})",
            identity=(about.get("timestamp") or file.hash, arm, name),
            arm=given or names[arm],
            arm_is_guess=not given,
            setup=None if arm == "baseline" else about.get(arm) or about.get("mcp_server"),
            settings=settings_among({key: config[key] for key in config if key != "budget_exceeded"}),
            is_replay=result.get("cache_hit") is True,
            model=text(config.get("model")),
            task=name,
            order=(str(about.get("timestamp")), 0),
            fields=_outcome(result, config, told) | _usage(result, told) | started,
            steps=told.steps if told else None,
            answer=told.answer if told else None,
            diff=text(result.get("patch")),
        )
    for arm, name in names.items():
        stated = at(data, "summary", arm, "resolved")
        source.compare(file, given or name, "passes", number(stated), passes[arm])


def _transcript(source: Source, paths: list[str]) -> Transcript | None:
    if len(paths) > 1:
        source.do_without(paths[0], "other logs have the same task and arm")
    log = source.attached(paths[0], parsed) if len(paths) == 1 else None
    return None if log is None else read_events(mappings(at(log, "events")), "claude")


def _outcome(result: dict[str, Any], config: dict[str, Any], told: Transcript | None) -> Fields:
    error, in_grading = as_text(result.get("error")), as_text(result.get("eval_error"))
    # It writes `resolved: false` also for a run that it never graded.
    is_graded = result.get("resolved") or result.get("patch_applied") or "fail_to_pass" in result
    grade = graded(result.get("resolved") is True, in_grading) if is_graded or in_grading else None
    if (cause := cause_of(in_grading)) and cause.blame == "outside":
        return outcome(None, in_grading, Cause.GRADER)
    if not error:
        return outcome(grade or (graded(False) if result.get("resolved") is False else None))
    failure = told and told.failure
    cause = cause_of(error) or (cause_of(failure.message, failure.status, failure.codes) if failure else None)
    cause = cause or next((cause for cause, signs in _ENDINGS.items() if signs.search(error)), None)
    limit = count(config.get("max_iterations"))
    if cause is None and limit and (count(result.get("iterations")) or 0) >= limit:
        error, cause = f"it used all of its {limit} turns", Cause.TURNS  # mcpbr says only "Unknown error"
    return outcome(grade, error, cause or (Cause.TIME if result.get("status") == "timeout" else None))


def _usage(result: dict[str, Any], told: Transcript | None) -> Fields:
    tokens = mapping(result.get("tokens"))
    fields: Fields = {"wall_seconds": amount(result.get("runtime_seconds"))}
    if told:
        fields["tool_calls"] = call_counts(told.steps)
    # After a timeout or a crash it writes zeros for all that it lost.
    if not any(map(count, (tokens.get("input"), tokens.get("output"), result.get("tool_calls")))):
        return fields
    stated = {
        "input_tokens": count(tokens.get("input")),  # without the cache, which only the log has
        "output_tokens": count(tokens.get("output")),
        "total_cost_usd": amount(result.get("cost")) or None,
        "turns": count(result.get("iterations")),
        "tool_calls": counted_calls(count(result.get("tool_calls")), result.get("tool_usage")),
    }
    return with_stream(stated | fields, told.usage if told else None)
