"""What an import noticed in its sources."""

from collections import defaultdict
from collections.abc import Iterator

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import Check, record_check, run_names
from graphbench.model.finding import Finding, Impact
from graphbench.model.grouping import group_by
from graphbench.model.record import RunKey, listed_arms
from graphbench.model.words import counted, joined


@record_check("caveat", "An imported file's own summary, totals or scores disagree with their parts.")
def source_mismatch(analysis: RoundAnalysis) -> Iterator[Finding]:
    if keys := _with_note(analysis, "source-mismatch"):
        yield Finding(
            headline=f"The source's token counts do not add up in {counted(len(keys), 'run')}",
            found=f"They belong to {listed_arms(keys)}.",
            why="Their tokens are the agent's own count where the source kept it, and otherwise unknown.",
            advice="Look at the usage in the source's files before you quote tokens or cost.",
            impact=Impact.LIMITING,
            runs=run_names(keys),
        )
    for one in (one for sweep in analysis.stored.sweeps for one in sweep.order.mismatches):
        subject = f"{one.what} for {one.arm}" if one.arm else one.what
        if one.stated_is_used:
            yield Finding(
                headline="A run's score disagrees with its checks",
                found=f"{one.file} gives {subject} as {one.stated:,.3g}, "
                f"but its checks give {one.computed:,.3g}.",
                why="The figures here use the score, as that tool does. Its grader may have miscounted.",
                advice="Read the run's checks. If the score is wrong, correct it and import a new round.",
                impact=Impact.LIMITING,
            )
            continue
        yield Finding(
            headline="A source's own summary disagrees with its runs",
            found=f"{one.file} gives {subject} as {one.stated:,.6g}, but its runs give {one.computed:,.6g}.",
            why="The figures here come from the runs, so they differ from what that tool reports.",
            advice="Check whether the file holds every run that its summary counts.",
            impact=Impact.LIMITING,
        )


@record_check("caveat", "An import could not take some of what its sources hold.")
def not_imported(analysis: RoundAnalysis) -> Iterator[Finding]:
    if parts := _left_out(analysis, no_result=False):
        yield Finding(
            headline="Part of the source was not imported",
            found=f"Left out: {joined(parts, most=3)}.",
            why="It is in no figure here, and may differ from what is.",
            advice="The import's order.json, under runs/_sweeps, lists all of it.",
            impact=Impact.LIMITING,
        )


@record_check("caveat", "Runs in an imported source were never graded, or were invalidated by their owner.")
def not_graded(analysis: RoundAnalysis) -> Iterator[Finding]:
    if parts := _left_out(analysis, no_result=True):
        yield Finding(
            headline=f"The source has {counted(len(parts), 'run')} with no valid grade",
            found=f"Left out: {joined(parts, most=3)}.",
            why="They are in no figure here. The source's own pass rate may count them.",
            advice="Grade them or run them again in that tool, and import the results into a new round.",
        )


def _left_out(analysis: RoundAnalysis, *, no_result: bool) -> list[str]:
    left = (one for sweep in analysis.stored.sweeps for one in sweep.order.left_out)
    parts = dict.fromkeys((one.file, one.reason) for one in left if one.no_result == no_result)
    return [f"{file} ({reason.rstrip('.')})" for file, reason in parts]


@record_check("caveat", "Imported runs of one task differ in a limit or a sampling setting.")
def unequal_settings(analysis: RoundAnalysis) -> Iterator[Finding]:
    known = {run.key: run.record.source.settings for run in analysis.stored.runs if run.record.source}
    settings = {key: own for key, own in known.items() if own is not None}
    unequal: dict[str, dict[RunKey, str]] = defaultdict(dict)
    for keys in group_by(settings, lambda key: (key.provider, key.task)).values():
        for name in sorted({name for key in keys for name in settings[key]}):
            values = {key: settings[key].get(name, "the default") for key in keys}
            if len(set(values.values())) > 1:
                unequal[name] |= values
    for name, values in unequal.items():
        uses = sorted({f"{value} in {key.arm}" for key, value in values.items()})
        yield Finding(
            headline=f"The runs differ in {name}",
            found=f"It is {joined(uses, most=5)}.",
            why="Unless that is what the round tests, it may be the real cause of a difference between arms.",
            advice="Run the arms again with the same settings, and import them into a new round.",
            runs=run_names(values),
        )


def _with_note(analysis: RoundAnalysis, code: str) -> list[RunKey]:
    return [run.key for run in analysis.stored.runs if run.record.source and code in run.record.source.notes]


def _noted(code: str, description: str, *, headline: str, why: str, advice: str) -> Check:
    """A check for the runs that the importer marked with `code`."""

    def find(analysis: RoundAnalysis) -> Iterator[Finding]:
        runs = analysis.stored.runs
        if keys := _with_note(analysis, code):
            yield Finding(
                headline=f"{headline} in {len(keys):,} of {counted(len(runs), 'run')}",
                found=f"They belong to {listed_arms(keys)}.",
                why=why,
                advice=advice,
                runs=run_names(keys),
            )

    return record_check("caveat", description)(find)


never_started = _noted(
    "never-started",
    "The source graded an imported run in which no model answered.",
    headline="The agent never started",
    why="Those runs say nothing about the agent, whatever status their source gives them.",
    advice="Find the cause in the source's logs, run them again there, and import them into a new round.",
)
unanswered_calls = _noted(
    "unanswered-calls",
    "In an imported run, tool calls have no result.",
    headline="Tool calls got no result",
    why="If the tools did not work, those runs measure the set-up and not the agent.",
    advice="Read their transcripts. Leave broken runs out with `graphbench exclude`.",
)
replayed = _noted(
    "replayed",
    "An imported run was answered from its harness's cache.",
    headline="The answer came from the harness's cache",
    why="Their time, tokens and cost are unknown, and they repeat an earlier result.",
    advice="Run them again with that cache turned off.",
)


@record_check("caveat", "An imported arm does not have the same tasks as the baseline.")
def unpaired_arms(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored, baseline = analysis.stored, analysis.stored.plan.baseline
    if baseline is None or not analysis.is_imported:
        return  # in a sweep, `incomplete` says it
    arms = group_by(stored.by_key, lambda key: key[:2])  # error runs too, since `incomplete` speaks of those
    for (provider, arm), keys in arms.items():
        others = arms.get((provider, baseline), [])
        own, base = ({key.task for key in side} for side in (keys, others))
        if own == base:
            continue
        shared = own & base
        advice = (
            "If the task names differ only by a prefix, import into a new round with --strip-task-prefix. "
            "Otherwise import the missing tasks, or drop them with `graphbench exclude --task`."
            if base
            else "Arms are compared within one provider. Import both under the same provider."
        )
        yield Finding(
            headline=f"{arm} {'is only partly' if shared else 'cannot be'} compared with {baseline}",
            found=f"For {provider}, they share {len(shared):,} of {counted(len(own | base), 'task')}. Only "
            f"one of them has runs of {joined(sorted(own ^ base), most=3)}.",
            why="Effects use only the shared tasks, and each arm's own totals are about different tasks.",
            advice=advice,
            runs=run_names(key for key in (*keys, *others) if key.task not in shared),
        )
