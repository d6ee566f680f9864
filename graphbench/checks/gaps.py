"""What the records lack."""

import math
from collections.abc import Iterator

from graphbench.analysis.counting import counts
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import counted_by_provider, record_check, run_names
from graphbench.model.finding import Finding, Impact
from graphbench.model.words import counted, joined

_IN_THE_SOURCE = " The source's own pass rate may count the errors as fails."
_FROZEN = "The round is frozen, so repeat them in the next one (`graphbench new`)."


@record_check("caveat", "The round is of another kind of benchmark: its `runs/` holds no agent runs.")
def no_agent_runs(analysis: RoundAnalysis) -> Iterator[Finding]:
    if files := analysis.stored.other_files:
        yield Finding(
            headline="This round holds no agent runs",
            found=f"runs/ has {counted(len(files), 'file')} of another kind, such as {files[0].name}.",
            why="Its documents are published, but their numbers are not checked.",
            advice="If these are agent runs, bring them in with `graphbench import`.",
            impact=Impact.LIMITING,
        )


@record_check("caveat", "Planned runs are missing, or ended in an error. Blocks `freeze`.")
def incomplete(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    if stored.other_files:
        return
    if not stored.runs:
        is_new = not analysis.stored.all_runs
        yield Finding(
            headline="The round has no runs yet" if is_new else "Every run is excluded",
            found="There is no record under runs/." if is_new else "The amendments leave nothing to count.",
            why="There is nothing to show yet.",
            advice="Add some with `graphbench sweep` or `graphbench import`.",
            blocks_freeze=True,
        )
        return
    absent, errors = analysis.absent_runs, [run for run in stored.runs if not counts(run)]
    facts, states = [], []
    if absent:
        planned = len(absent) + sum(key in stored.by_key for key in stored.plan.runs())
        noun = "run" if analysis.is_imported else "planned run"
        states.append(f"{len(absent):,} of {counted(planned, noun)} missing")
        facts.append(f"Missing: {joined(run_names(absent), most=3)}.")
    if errors:
        states.append(f"{counted(len(errors), 'run')} ended in an error")
        facts.append(f"Errors: {joined(run_names(errors), most=3)}.")
    fill = f"Run `graphbench sweep{' --retry-errors' if errors else ''}` to fill the gaps"
    fill = "Import the results that are missing" if analysis.is_imported else fill
    if any(key in stored.journalled for key in absent):
        fill = "Restore the runs that had been stored"  # doing them again would be a `rerun`
    if facts:
        yield Finding(
            headline=f"The round is incomplete: {joined(states)}",
            found=" ".join(facts),
            why="These runs are missing from every figure, and an arm that loses its hardest runs looks "
            "better than it is." + (_IN_THE_SOURCE if errors and analysis.is_imported else ""),
            advice=_FROZEN if stored.frozen else f"{fill}, or leave them out with `graphbench exclude`.",
            runs=run_names([*absent, *errors]),
            # In a round that is frozen by convention, the error runs are history.
            blocks_freeze=bool(absent) or not stored.frozen,
        )


@record_check("caveat", "A provider's cost is not reported, and `prices` does not give it.")
def unbilled(analysis: RoundAnalysis) -> Iterator[Finding]:
    costs = dict(zip(analysis.stored.by_key, analysis.runs["cost_usd"].tolist(), strict=True))
    for provider, runs in counted_by_provider(analysis.stored).items():
        if unknown := [run for run in runs if math.isnan(costs[run.key])]:
            arms = sorted({run.key.arm for run in unknown})
            whole_arms = sum(run.key.arm in arms for run in runs) == len(unknown)
            where = f" in {joined(arms, most=3)}" if whole_arms else " for some runs"
            yield Finding(
                headline=f"{provider}'s cost is not reported{where * (len(unknown) < len(runs))}",
                found=f"{len(unknown):,} of {counted(len(runs), 'run')} of {provider} reported no cost.",
                why="The cost is unknown, not zero.",
                advice="Where tokens are known, `prices` in round.yaml gives a cost at list prices.",
                impact=Impact.MINOR,
                runs=run_names(unknown),
            )


@record_check("caveat", "A provider's tokens are estimates.")
def estimated_tokens(analysis: RoundAnalysis) -> Iterator[Finding]:
    for provider, runs in counted_by_provider(analysis.stored).items():
        if estimated := [run for run in runs if run.record.tokens_estimated]:
            yield Finding(
                headline=f"{provider}'s tokens are estimates",
                found=f"Tokens were estimated in {len(estimated):,} of its {counted(len(runs), 'run')}.",
                why="They are good for comparing this agent's arms, but are not what a real model would "
                "report or charge for.",
                advice="Run a provider that reports its usage before you quote token counts.",
                impact=Impact.LIMITING,
                runs=run_names(estimated),
            )


@record_check("caveat", "A file in `tasks/` holds no task, and no task names it.")
def unread_file(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    for path in stored.unread_task_files:
        yield Finding(
            headline=f"tasks/ has {counted(len(stored.unread_task_files), 'file')} that nothing reads",
            found="It holds no task, and no task names it.",
            advice="Tasks are read from .yaml files, and from .jsonl files with one on each line. To keep "
            "another file there without this note, start its name with _.",
            impact=Impact.NONE,
            path=path,
        )
