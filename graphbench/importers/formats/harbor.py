"""Harbor: a folder for each job, and in it a folder with a `result.json` for each trial."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from graphbench.importers.formats.atif import Trajectory, read_trajectory
from graphbench.importers.source import Source, UnreadableError
from graphbench.importers.trial import (
    REASON_CHARS,
    Fields,
    SourceFile,
    Trial,
    call_counts,
    error_run,
    number,
    shortened,
    split_input,
    total,
)
from graphbench.model.errors import GraphbenchError
from graphbench.store.runs.transcripts import parse_transcript
from graphbench.transcripts.events import amount, count, mapping, mappings, text

_RESULT = f"{os.sep}result.json"
_OWN_STREAMS = ("claude-code.txt", "codex.txt")
_DIFFS = ("model.patch", "patch.diff")


def recognises(data: Any) -> bool:
    keys = mapping(data).keys()
    return {"trial_name", "task_name"} <= keys or {"n_total_trials", "stats"} <= keys


def read(source: Source) -> Iterator[Trial]:
    jobs = []
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for path in source.named(_RESULT) or list(source.files)[:1]:
        try:
            file, data = source.read_json(path)
        except UnreadableError as error:
            source.leave_out(source.files[path], error.cause)
            continue
        if not recognises(data):
            if not _inside_a_trial(source, path):
                source.leave_out(file.name, "this is not the result of a Harbor trial or job")
        elif "trial_name" in data:
            trial = _trial(source, file, data)
            tally = tallies[os.path.dirname(os.path.dirname(path))]
            tally.update(
                trials=1, passes=_rewards(data).get("reward") == 1 and trial.fields["verdict"] != "error"
            )
            yield trial
        else:
            jobs.append((file, data["n_total_trials"], _stated_passes(data)))
    for file, trials, passes in jobs:
        tally = tallies[str(file.path.parent)]
        source.compare(file, source.arm, "trials", number(trials), tally["trials"])
        source.compare(file, source.arm, "passes", passes, tally["passes"])
    folders = {os.path.dirname(path) for path in source.named(f"{os.sep}trial.log", f"{os.sep}config.json")}
    job_folders = tallies.keys() | {str(file.path.parent) for file, *_ in jobs}
    for folder in sorted(folders - job_folders):
        if os.path.dirname(folder) in job_folders and folder + _RESULT not in source.files:
            source.leave_out(os.path.basename(folder), "the trial did not finish: it has no result.json")


def _inside_a_trial(source: Source, path: str) -> bool:
    """An agent or a verifier may write a result.json of its own."""
    return any(f"{folder}{os.sep}trial.log" in source.files for folder in Path(path).parents[1:])


def _stated_passes(job: dict[str, Any]) -> int | None:
    groups = mapping(mapping(job["stats"]).get("evals")).values()
    by_reward = [mapping(mapping(group).get("reward_stats")).get("reward") for group in groups]
    if not any(by_reward):
        return None
    return sum(
        len(names)
        for rewards in by_reward
        for reward, names in mapping(rewards).items()
        if amount(reward) == 1 and isinstance(names, list)
    )


def _trial(source: Source, file: SourceFile, data: dict[str, Any]) -> Trial:
    config, agent = mapping(data.get("config")), mapping(data.get("agent_info"))
    settings = mapping(config.get("agent"))
    parts = mappings(data.get("step_results"))
    folder = str(file.path.parent)
    folders = [os.path.join(folder, "steps", str(part.get("step_name"))) for part in parts] or [folder]
    told = [found for part in folders if (found := _transcript(source, part))]
    steps = [step for found in told for step in found.steps] if told else None
    started, finished = _moment(data.get("started_at")), _moment(data.get("finished_at"))
    name = text(agent.get("name")) or text(settings.get("name")) or "agent"
    fields = _outcome(source, file, data, parts) | _usage([data] if data.get("agent_result") else parts, told)
    fields |= {
        "wall_seconds": total(_seconds(mapping(part.get("agent_execution"))) for part in parts or [data]),
        "oracle_reason": _verifier_output(source, folder),
        "tool_calls": None if steps is None else call_counts(steps),
        "cli_version": None if agent.get("version") == "unknown" else text(agent.get("version")),
        "started_at": started and started.isoformat(),
        "finished_at": finished and finished.isoformat(),
    }
    given = {key: settings.get(key) for key in ("skills", "mcp_servers", "kwargs")}
    given["instructions"] = config.get("extra_instruction_paths")
    return Trial(
        file=file,
        identity=(data.get("id") or data["trial_name"],),
        arm=source.arm or name,
        arm_is_guess=not source.arm,
        setup={key: value for key, value in given.items() if value},
        agent=name,
        model=text(mapping(agent.get("model_info")).get("name"))
        or text(settings.get("model_name"))
        or next((found.model for found in told), None),
        task=str(data["task_name"]),
        prompt=next((found.prompt for found in told), None),
        order=(fields["started_at"] or "", 0),
        fields=fields,
        steps=steps,
        diff=_diff(source, folder),
    )


def _rewards(data: dict[str, Any]) -> dict[str, float]:
    rewards = mapping(mapping(data.get("verifier_result")).get("rewards"))
    return {name: score for name, value in rewards.items() if (score := number(value)) is not None}


def _outcome(source: Source, file: SourceFile, data: dict[str, Any], parts: list[dict[str, Any]]) -> Fields:
    faults = mappings([part.get("exception_info") for part in (data, *parts)])
    said = "; ".join(f"{fault.get('exception_type')}: {fault.get('exception_message')}" for fault in faults)
    rewards = _rewards(data)
    # Harbor voids the reward after an API or sandbox failure, but not after the agent's own timeout.
    if not rewards or data.get("reward_valid") is False:
        return error_run(said or "Harbor recorded no reward")
    deciding = source.options.scorer or ("reward" if "reward" in rewards else next(iter(rewards)))
    fields = source.scored(rewards, deciding, file)
    return fields | {"diagnostic": shortened(f"{fields['diagnostic']}, after {said}")} if said else fields


def _usage(parts: list[dict[str, Any]], told: list[Trajectory]) -> Fields:
    def summed(key: str, in_transcript: str) -> float | None:
        stated = total(amount(mapping(part.get("agent_result")).get(key)) for part in parts)
        return total(amount(found.totals.get(in_transcript)) for found in told) if stated is None else stated

    extras = (mapping(found.totals.get("extra")) for found in told)
    return split_input(
        count(summed("n_input_tokens", "total_prompt_tokens")),
        count(summed("n_cache_tokens", "total_cached_tokens")),
        total(count(extra.get("total_cache_creation_input_tokens")) for extra in extras),
        count(summed("n_output_tokens", "total_completion_tokens")),
    ) | {"total_cost_usd": summed("cost_usd", "total_cost_usd")}


def _transcript(source: Source, folder: str) -> Trajectory | None:
    """From ATIF, else from the stream of a CLI that we can read."""
    for name in ("trajectory.json", *_OWN_STREAMS):
        if (path := f"{folder}{os.sep}agent{os.sep}{name}") not in source.files:
            continue
        try:
            if name not in _OWN_STREAMS:
                return read_trajectory(source, path)
            stream = parse_transcript(source.content(path))
            return Trajectory(stream.steps, model=stream.model) if stream.dialect else None
        except GraphbenchError as error:
            source.do_without(path, error.cause)
    return None


def _verifier_output(source: Source, folder: str) -> str | None:
    """Its end, where a test runner sums up."""
    path = f"{folder}{os.sep}verifier{os.sep}test-stdout.txt"
    return source.attached(path).strip()[-REASON_CHARS:] or None


def _diff(source: Source, folder: str) -> str | None:
    paths = (f"{folder}{os.sep}{part}{os.sep}{name}" for part in ("artifacts", "agent") for name in _DIFFS)
    return next(filter(None, map(source.attached, paths)), None)


def _moment(value: Any) -> datetime | None:
    try:
        moment = datetime.fromisoformat(value)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError):
        return None


def _seconds(timing: dict[str, Any]) -> float | None:
    started, finished = _moment(timing.get("started_at")), _moment(timing.get("finished_at"))
    return amount((finished - started).total_seconds()) if started and finished else None
