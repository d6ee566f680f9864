"""What the records lack."""

from collections.abc import Iterator

from graphbench.analysis.counting import counts
from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import counted_by_provider, record_check, run_names
from graphbench.model.finding import Finding, Impact
from graphbench.model.words import counted, joined

_FILL = "Run `graphbench sweep{}` to fill the gaps, or `graphbench exclude` to leave runs out with a reason."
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
        yield Finding(
            headline="The round has no runs yet",
            found="There is no record under runs/.",
            why="There is nothing to show yet.",
            advice="Start with `graphbench sweep`.",
            impact=Impact.DECISIVE,
            blocks_freeze=True,
        )
        return
    planned = list(stored.plan.runs())
    absent = [key for key in planned if key not in stored.by_key]
    errors = [run for run in stored.runs if not counts(run)]
    facts, states = [], []
    if absent:
        states.append(f"{len(absent):,} of {counted(len(planned), 'planned run')} absent")
        facts.append(f"Missing: {joined(run_names(absent), most=3)}.")
    if errors:
        states.append(f"{counted(len(errors), 'run')} ended in an error")
        facts.append(f"Errors: {joined(run_names(errors), most=3)}.")
    if facts:
        yield Finding(
            headline=f"The round is incomplete: {joined(states)}",
            found=" ".join(facts),
            why="These runs are missing from every figure, and an arm that loses its hardest runs looks "
            "better than it is.",
            advice=_FROZEN if stored.frozen else _FILL.format(" --retry-errors" if errors else ""),
            impact=Impact.DECISIVE,
            runs=run_names([*absent, *errors]),
            # In a round that is frozen by convention, the error runs are history.
            blocks_freeze=bool(absent) or not stored.frozen,
        )


@record_check("caveat", "A provider's cost is not reported.")
def unbilled(analysis: RoundAnalysis) -> Iterator[Finding]:
    for provider, runs in counted_by_provider(analysis.stored).items():
        if unknown := [run for run in runs if run.record.cost_usd is None]:
            yield Finding(
                headline=f"{provider}'s cost is not reported",
                found=f"{len(unknown):,} of {counted(len(runs), 'run')} of {provider} reported no cost.",
                why="The cost is unknown, not zero, so compare this provider's arms by tokens.",
                advice="Add the model's `prices` to round.yaml to get a cost at list prices.",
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
                why="They can compare this provider's arms with each other, but not with a real model's "
                "tokens or prices.",
                advice="Run a provider that reports its usage before you quote token counts.",
                impact=Impact.LIMITING,
                runs=run_names(estimated),
            )
