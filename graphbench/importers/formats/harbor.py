"""Harbor: a folder for each job, and in it a folder with a `result.json` for each trial."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from graphbench.importers.formats.atif import Trajectory, read_trajectory
from graphbench.importers.outcomes import outcome
from graphbench.importers.reasons import REASON_CHARS, log_line
from graphbench.importers.source import Source, parsed
from graphbench.importers.tokens import token_fields, with_stream
from graphbench.importers.trial import (
    Fields,
    SourceFile,
    Trial,
    call_counts,
    moment,
    number,
    numbers,
    seconds_between,
    settings_among,
    total,
)
from graphbench.model.blame import Cause, cause_of
from graphbench.transcripts import events
from graphbench.transcripts.events import amount, at, count, mapping, mappings, text
from graphbench.transcripts.neutral import Transcript

_RESULT = f"{os.sep}result.json"
_OWN_STREAMS = ("claude-code.txt", "codex.txt")
_DIFFS = ("model.patch", "patch.diff")
_SECRET = re.compile(r"KEY|TOKEN(?!S)|SECRET|PASSWORD|SESSION", re.IGNORECASE)
_COMMAND_LINE = re.compile(r"\ACommand failed.*?(\nstdout:|\Z)", re.DOTALL)  # it holds the task's prompt
# By the exception's name. Harbor voids the reward after the last three kinds, which older files do not say.
_EXCEPTIONS = {
    Cause.TIME: re.compile(r"AgentTimeoutError"),
    Cause.CONTEXT: re.compile(r"(Context|Output)(Window|Length|Token)ExceededError"),
    Cause.MALFORMED: re.compile(r"AgentSafetyRefusalError|ContentPolicyViolationError"),
    Cause.BROKE_TESTS: re.compile(r"VerifierTimeoutError"),
    Cause.GRADER: re.compile(r"(RewardFile|Verifier|AddTests|DownloadVerifier|Regrade)\w*Error"),
    Cause.CRASH: re.compile(
        r"Timeout|(\w*(Api|API)|Sandbox|Environment|AgentSetup|Network|GKE|SSH|Unsupported|Unprocessable)\w*Error"
        r"|(Healthcheck|MemoryLimitExceeded|RuntimeRequest|BadRequest|BudgetExceeded|(Model)?NotFound"
        r"|PermissionDenied|Cancelled)Error"
    ),
}


def recognises(data: Any) -> bool:
    keys = mapping(data).keys()
    return {"trial_name", "task_name"} <= keys or {"n_total_trials", "stats"} <= keys


def read(source: Source) -> Iterator[Trial]:
    jobs = []
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for file, data in source.each(source.named(_RESULT) or list(source.files)[:1], parsed):
        if not recognises(data):
            if not _inside_a_trial(source, file.path):
                source.leave_out(file.name, "this is not the result of a Harbor trial or job")
        elif "trial_name" in data:
            trial = _trial(source, file, data)
            has_passed = trial.has_grade and at(data, "verifier_result", "rewards", "reward") == 1
            tallies[str(file.path.parent.parent)].update(trials=1, passes=has_passed)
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


def _inside_a_trial(source: Source, path: Path) -> bool:
    """An agent or a verifier may write a result.json of its own."""
    return any(f"{folder}{os.sep}trial.log" in source.files for folder in path.parents[1:])


def _stated_passes(job: dict[str, Any]) -> int | None:
    groups = mapping(at(job, "stats", "evals")).values()
    by_reward = [at(group, "reward_stats", "reward") for group in groups]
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
    streams = [stream for part in folders if (stream := _own_stream(source, part))]
    told = [found for part in folders if (found := _trajectory(source, part))]
    told = told or [Trajectory(stream.steps, model=stream.model) for stream in streams]
    steps = [step for found in told for step in found.steps] if told else None
    started, finished = moment(data.get("started_at")), moment(data.get("finished_at"))
    name = text(agent.get("name")) or text(settings.get("name")) or "agent"
    rewards = numbers(at(data, "verifier_result", "rewards"))
    deciding = source.options.scorer or ("reward" if "reward" in rewards else next(iter(rewards), ""))
    fields = _outcome(source.scored(rewards, deciding, file) if rewards else None, data, streams)
    fields |= _usage([data] if data.get("agent_result") else parts, told)
    if len(usages := [stream.usage for stream in streams if stream.usage]) == len(folders):
        fields = with_stream(fields, events.total(usages))
    timings = (mapping(part.get("agent_execution")) for part in parts or [data])
    seconds = total(seconds_between(one.get("started_at"), one.get("finished_at")) for one in timings)
    log = source.text(f"{folder}{os.sep}verifier{os.sep}test-stdout.txt").strip()
    fields |= {
        "wall_seconds": seconds,
        "oracle_reason": log_line(log) if log and fields["verdict"] == "fail" else None,
        "grader_output": log[-REASON_CHARS:] or None,
        "tool_calls": None if steps is None else call_counts(steps),
        "cli_version": None if agent.get("version") == "unknown" else text(agent.get("version")),
        "started_at": started and started.isoformat(),
        "finished_at": finished and finished.isoformat(),
    }
    environment = mapping(config.get("environment"))
    variables = mapping(environment.get("env")) | mapping(settings.get("env"))
    variables = {key: value for key, value in variables.items() if not _SECRET.search(key)}
    given = {key: settings.get(key) for key in ("skills", "mcp_servers", "kwargs", "import_path")} | {
        "instructions": config.get("extra_instruction_paths") or config.get("extra_instructions"),
        "env": variables,
    }
    first = told[0] if told else Trajectory()
    own_id, regraded = data.get("id") or data["trial_name"], mapping(config.get("source_trial"))
    return Trial(
        file=file,
        identity=(own_id,),
        series=(regraded.get("trial_id") or own_id,),
        is_regrade=bool(regraded),
        experiment=file.path.parent.parent.name,
        arm=source.arm or name,
        arm_is_guess=not source.arm,
        setup={key: value for key, value in given.items() if value},
        settings=settings_among(config, environment, settings, settings.get("kwargs"), variables),
        agent=name,
        model=text(at(agent, "model_info", "name")) or text(settings.get("model_name")) or first.model,
        task=str(data["task_name"]),
        prompt=first.prompt,
        order=(fields["started_at"] or "", 0),
        fields=fields,
        steps=steps,
        shows_every_reply=not any(found.is_cut_off for found in told),
        diff=_diff(source, folder),
    )


def _outcome(grade: Fields | None, data: dict[str, Any], streams: list[Transcript]) -> Fields:
    faults = mappings([part.get("exception_info") for part in (data, *mappings(data.get("step_results")))])
    said = [f"{fault.get('exception_type')}: {fault.get('exception_message')}" for fault in faults]
    has_ending = bool(streams) and all(stream.finished for stream in streams)
    causes = [cause for fault in faults if (cause := _cause(fault, has_ending))]
    for failure in (stream.failure for stream in streams if stream.failure and not causes):
        if found := cause_of(failure.message, failure.status, failure.codes):
            said, causes = [failure.message], [found]
    cause = next((one for one in causes if one.blame != "agent"), causes[0] if causes else None)
    if cause is None and grade and data.get("reward_valid") is not False:
        # The text of such an error holds the agent's command line and prompt, so only its name is read.
        return outcome(grade, "; ".join(str(fault.get("exception_type")) for fault in faults))
    return outcome(grade, "; ".join(said), cause or (Cause.CRASH if said or grade else Cause.UNGRADED))


def _cause(fault: dict[str, Any], has_ending: bool) -> Cause | None:
    """`has_ending`: the agent's own stream says how it ended, so that scraps of its output need not."""
    kind, message = str(fault.get("exception_type")), str(fault.get("exception_message"))
    named = next((cause for cause, names in _EXCEPTIONS.items() if names.fullmatch(kind)), None)
    if kind.startswith("NonZero"):
        return None if has_ending else cause_of(_COMMAND_LINE.sub("", message)[-300:])
    if named is None or kind == "BadRequestError":  # litellm's, also for a full context
        return cause_of(f"{kind}: {message}") or named
    return named


def _usage(parts: list[dict[str, Any]], told: list[Trajectory]) -> Fields:
    def summed(key: str, in_transcript: str) -> float | None:
        stated = total(amount(at(part, "agent_result", key)) for part in parts)
        return total(amount(found.totals.get(in_transcript)) for found in told) if stated is None else stated

    extras = [mapping(found.totals.get("extra")) for found in told]
    writes = ("total_cache_creation_input_tokens", "total_cache_write_input_tokens")
    return token_fields(
        count(summed("n_input_tokens", "total_prompt_tokens")),
        count(summed("n_output_tokens", "total_completion_tokens")),
        read=count(summed("n_cache_tokens", "total_cached_tokens")),
        written=total(count(extra.get(writes[0], extra.get(writes[1]))) for extra in extras),
    ) | {"total_cost_usd": summed("cost_usd", "total_cost_usd")}


def _trajectory(source: Source, folder: str) -> Trajectory | None:
    path = f"{folder}{os.sep}agent{os.sep}trajectory.json"
    return source.attached(path, partial(read_trajectory, source, path))


def _own_stream(source: Source, folder: str) -> Transcript | None:
    paths = (f"{folder}{os.sep}agent{os.sep}{name}" for name in _OWN_STREAMS)
    return next((source.stream(path) for path in paths if path in source.files), None)


def _diff(source: Source, folder: str) -> str | None:
    paths = (f"{folder}{os.sep}{part}{os.sep}{name}" for part in ("artifacts", "agent") for name in _DIFFS)
    return next(filter(None, map(source.text, paths)), None)
