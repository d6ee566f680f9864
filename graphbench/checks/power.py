"""Where the round could not have shown a difference, had there been one."""

import statistics
from collections.abc import Iterator

from graphbench.analysis.counting import counted_runs
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.round_data import NAME_THE_TOOLS
from graphbench.checks.check import counted_by_provider, record_check, run_names, treatment_words
from graphbench.model.arms import Arm
from graphbench.model.finding import Finding, Impact
from graphbench.model.grouping import group_by
from graphbench.model.words import counted, joined
from graphbench.store.runs.records import StoredRun

LOW_UTILIZATION = 0.20
CEILING = 0.95
FEW_CALLS = 2


@record_check(
    "caveat",
    f"Under {LOW_UTILIZATION:.0%} of an arm's runs used the server, program or skill that it offers.",
)
def low_utilization(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    if analysis.unrecognised_tools:
        yield Finding(
            headline="No call of a server was recognised",
            found=analysis.unrecognised_tools,
            why="Every count of such calls is 0, and may be wrong.",
            advice=NAME_THE_TOOLS,
        )
        if not (stored.config.servers or stored.config.graph_tools):
            return  # nothing says which tools the arms were meant to use
    runs, groups = counted_by_provider(stored), analysis.groups("provider", "arm")
    shares = groups.fractions("treatment_call_rate")
    for (provider, name), (used, total) in shares.items():
        arm = stored.plan.given.get(name, Arm())
        if (arm.has_files or arm.has_shell) and total and used / total < LOW_UTILIZATION:
            what = treatment_words(stored.plan.treatments(name))
            yield Finding(
                headline=f"{provider} {'hardly' if used else 'never'} used {what} in {name}",
                found=f"{used:,} of {counted(total, 'run')} of {provider} in {name} used {what}.",
                why="The arm then shows little about what it was given.",
                advice="Read the transcripts to see why. Tell the agent about it, or add an arm that has "
                "no other way to do the task.",
                runs=run_names(run for run in runs[provider] if run.key.arm == name),
            )


@record_check("caveat", "Most calls of the server, program or skill that an arm offers failed.")
def treatment_failing(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    for (provider, arm), (failed, calls) in analysis.failing_treatments.items():
        what = treatment_words(stored.plan.treatments(arm))
        share = "Every call" if failed == calls else "Most calls"
        yield Finding(
            headline=f"{share} of {what} failed in {provider}'s {arm}",
            found=f"{failed:,} of {counted(calls, 'call')} failed.",
            why="This arm's results do not show what it does when it works.",
            advice="Read the errors in the transcripts, fix the cause, and start the next round.",
            runs=run_names(run for run in stored.runs if run.key[:2] == (provider, arm)),
        )


@record_check("caveat", "None of a provider's runs passed, in any arm.")
def nothing_passed(analysis: RoundAnalysis) -> Iterator[Finding]:
    for provider, runs in counted_by_provider(analysis.stored).items():
        if not any(run.record.outcome == "pass" for run in runs):
            yield Finding(
                headline=f"No run of {provider} passed",
                found=f"It passed 0 of {counted(len(runs), 'run')}.",
                why="A difference in cost or time then only says which arm fails sooner.",
                advice="Read a few failures: the tasks may be too hard, or their oracles wrong.",
                runs=run_names(runs),
            )


@record_check(
    "caveat", f"A provider passed {CEILING:.0%} of its runs or more, so accuracy cannot separate its arms."
)
def ceiling(analysis: RoundAnalysis) -> Iterator[Finding]:
    if analysis.is_imported and len(analysis.stored.plan.arms) == 1:
        return  # nobody meant to compare
    for provider, runs in counted_by_provider(analysis.stored).items():
        passes = sum(run.record.outcome == "pass" for run in runs)
        if passes / len(runs) >= CEILING:
            yield Finding(
                headline=f"The tasks are too easy to show a difference in {provider}'s accuracy",
                found=f"{provider} passed {passes:,} of {counted(len(runs), 'run')} "
                f"({passes / len(runs):.1%}).",
                why="No arm has room to do better, so only cost and time can differ.",
                advice="Add harder tasks.",
                impact=Impact.LIMITING,
                runs=run_names(runs),
            )


@record_check(
    "caveat", f"Tasks that some provider's baseline solves in a median of {FEW_CALLS} calls or fewer."
)
def grep_solvable(analysis: RoundAnalysis) -> Iterator[Finding]:
    plan = analysis.stored.plan
    # Another harness's agent may have no tools at all, or do the work in one long command.
    own = (run for run in counted_runs(analysis.stored) if not run.record.source)
    cells = group_by((run for run in own if run.key.arm == plan.baseline), lambda run: run.key.cell)
    easy = {cell: runs for cell, runs in cells.items() if _solved_in_few_calls(runs)}
    if tasks := sorted({cell.task for cell in easy}):
        providers = " or ".join(sorted({cell.provider for cell in easy}))
        yield Finding(
            headline=f"The baseline needs almost no tool calls for {len(tasks):,} of "
            f"{counted(len(plan.tasks), 'task')}",
            found=f"In {plan.baseline}, {providers} solved {len(tasks):,} of {len(plan.tasks):,} in a median "
            f"of {FEW_CALLS} calls or fewer: {joined(tasks, most=8)}.",
            why="On those tasks there is almost nothing for another arm to save.",
            advice="Add tasks that take more steps, or that a plain text search gets wrong.",
            impact=Impact.LIMITING,
            runs=run_names(run for runs in easy.values() for run in runs),
        )


def _solved_in_few_calls(runs: list[StoredRun]) -> bool:
    # A quick failure is no solution, so it counts as endless.
    calls = [
        sum(run.record.tool_calls.values()) if run.record.outcome == "pass" else float("inf")
        for run in runs
        if run.record.tool_calls is not None
    ]
    return bool(calls) and statistics.median(calls) <= FEW_CALLS


@record_check("caveat", "A run passed a task that needs a fix, and its diff is empty.")
def empty_pass(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    # Another command may grade the answer alone.
    fixes = {
        name
        for name, task in stored.tasks.items()
        if task.oracle and task.oracle.cmd and (task.solution or task.oracle.cmd.must_pass)
    }
    passes = (run for run in stored.runs if run.key.task in fixes and run.record.outcome == "pass")
    diffs = ((run, run.diff_path) for run in passes if run.diff_path and not run.record.diff_omits)
    if idle := [run for run, path in diffs if path.is_file() and not path.stat().st_size]:
        tasks = joined(sorted({run.key.task for run in idle}), most=3)
        yield Finding(
            headline=f"{counted(len(idle), 'run')} passed without changing anything",
            found=f"The diff is empty in {counted(len(idle), 'passing run')} of {tasks}.",
            why="The tests may be flaky or pass already, or the change may lie in files that git ignores.",
            advice="Run `graphbench tasks verify`, and exclude a task that is at fault.",
            runs=run_names(idle),
        )
