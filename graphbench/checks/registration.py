"""The round against the plan and the rule that it began with."""

from collections.abc import Iterator

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import as_sentence, record_check, run_names
from graphbench.model.finding import Finding, Impact
from graphbench.model.words import counted
from graphbench.store.registration import rewritten_programs, rule_stamps


@record_check("caveat", "The plan, or a file that starts the agent, changed after the first graded run.")
def plan_changed(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored, before = analysis.stored, analysis.unamended
    if not analysis.plan_changes:
        return
    gives = f"the registered plan gives {before.verdict if before else 'no verdict'}"
    is_harmless = analysis.verdict is not None and not analysis.verdict_moved
    rewritten = (key for keys in rewritten_programs(stored).values() for key in keys)
    yield Finding(
        headline="The plan changed after the first results"
        + (f": {gives}" if analysis.verdict_moved else ""),
        found=as_sentence("; ".join(analysis.plan_changes)),
        why="A choice made after seeing results can favour one answer."
        + (f" Here {gives} too." if is_harmless else ""),
        advice="" if stored.frozen else "Undo it, and make the change in the next round (`graphbench new`).",
        impact=Impact.LIMITING if is_harmless else Impact.DECISIVE,
        path=stored.config_source.path if stored.config_source else None,
        runs=run_names(key for key in rewritten if key in stored.by_key),
    )


@record_check("error", "The rule differs from the one whose hash the sweeps stamped.")
def rule_changed(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    rule = stored.config.rule
    current = {None, stored.rule_hash}
    of_runs, of_sweeps = rule_stamps(stored)
    runs = [key for key, stamp in of_runs.items() if stamp not in current]
    sweeps = [stamp for stamp in of_sweeps if stamp not in current]
    if stored.config_problem or not (runs or sweeps):
        return
    stamped = counted(len(runs), "run") if runs else counted(len(sweeps), "sweep")
    found = f"{stamped} began under a rule that is not the one in round.yaml."
    place = stored.config_error(found, "rule")
    yield Finding(
        headline=f"The rule was {'changed' if rule else 'removed'} after the runs began",
        found=found,
        why="A rule chosen after seeing the results can be made to say anything.",
        advice="Restore it from version control. Record a different choice under `decision`, or use the "
        "new rule in the next round.",
        path=place.path,
        line=place.line,
        runs=run_names(runs),
    )
