"""What `doctor`, `run` and `sweep` share: saying what a plan holds, and how it went."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import closing

import click

from graphbench.analysis.deciding.rules import validate_rule
from graphbench.analysis.planning.outlook import Outlook
from graphbench.analysis.round import RoundAnalysis
from graphbench.cli.output import note
from graphbench.cli.progress import Progress, describe
from graphbench.harness.execution.budget import Budget
from graphbench.harness.execution.spending import Spending
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.preflight.doctor import Diagnosis, examine_round
from graphbench.harness.sweep.scratch import counterparts
from graphbench.harness.sweep.sequence import Options, Sweep, refuse_blind_ceiling
from graphbench.model.errors import GraphbenchError, display_path
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.model.words import counted
from graphbench.report.effects import DEFAULT_AIM
from graphbench.report.planning import cost_lines, rule_sentence, summary_line
from graphbench.report.stopping import stop_sentence
from graphbench.report.text import one_line
from graphbench.store.stored_round import StoredRound

_INTERRUPTED = 130


def examine(plan: SweepPlan, timeout: float) -> Diagnosis:
    """The harness's checks, and the rule's, which it cannot make itself."""
    found = examine_round(plan, timeout)
    if plan.stored.config.rule is not None and not plan.stored.frozen:
        try:
            validate_rule(plan.stored)
        except GraphbenchError as error:
            found.errors.append(error)
    return found


def print_plan(plan: SweepPlan, options: Options) -> None:
    refuse_blind_ceiling(plan, options)
    found = examine(plan, options.timeout)
    outlook, _, to_do = _outlook(plan)
    for key in to_do:
        _result(str(key))
    counts = f"{counted(len(to_do), 'run')} to do, {len(plan.kept):,} recorded"
    _result(f"{counts}; sweep seed {plan.sweep_seed}.{_not_redone(plan)}")
    for text in cost_lines(outlook, to_do, options.jobs or 1, options.spacing):
        _result(text)
    if line := stop_sentence(outlook.analysis):
        _result(line)
    if line := _spent_so_far(Budget(plan.stored, is_scratch=bool(plan.why_scratch)), options):
        _result(line)
    if plan.why_scratch:
        _result(f"{plan.why_scratch}: the runs would go to a scratch folder.")
    _report(found)


def _outlook(plan: SweepPlan) -> tuple[Outlook, frozenset[str], list[RunKey]]:
    """With the tasks that a stop spares, and the runs that are left to do."""
    outlook = Outlook(RoundAnalysis(plan.stored), *DEFAULT_AIM)
    spared = plan.spared(outlook.analysis.stored.unreached)
    return outlook, spared, [key for key in plan.pending if key.task not in spared]


def _forecast(plan: SweepPlan, outlook: Outlook, to_do: list[RunKey]) -> Iterator[str]:
    if len(plan.order) == 1 or plan.why_scratch:
        return
    yield summary_line(outlook, to_do)
    if outlook.is_too_small:
        yield f"warning: {rule_sentence(outlook)}"
    if len(plan.stages) > 1 and not set(plan.order).issuperset(outlook.analysis.absent_runs):
        yield "warning: a look needs all the runs of its tasks, so this sweep may not stop early."


def sweep(plan: SweepPlan, options: Options) -> None:
    """Exits 1 when a run is an error or is left undone, and 130 when interrupted."""
    # Taking every module apart costs 0.2 s. Not for other commands: a drawing library would complain.
    atexit.register(gc.freeze)
    refuse_blind_ceiling(plan, options)
    found = examine(plan, options.timeout)
    if found.errors:
        _report(found)
    outlook, spared, to_do = _outlook(plan)
    stopped = stop_sentence(outlook.analysis)
    if found.inputs is None or not to_do:
        _report(found)
        if stopped:
            note(stopped)
        note(f"Nothing to do: {counted(len(plan.kept), 'run')} recorded already.{_not_redone(plan)}")
        return
    for text in _forecast(plan, outlook, to_do):
        note(text)
    if done := len(plan.kept):
        note(f"Resuming: {done:,} of {counted(len(plan.order), 'run')} recorded.{_not_redone(plan)}")
    budget = Budget(plan.stored, is_scratch=bool(plan.why_scratch))
    if line := _spent_so_far(budget, options):
        note(line)
    spending = Spending(options.budget_ceiling, options.token_ceiling, plan.stored.config.prices, budget)

    def look(stored: StoredRound) -> frozenset[str]:
        nonlocal stopped
        analysis = RoundAnalysis(stored)
        stopped = stop_sentence(analysis)
        return analysis.stored.unreached

    with closing(Progress()) as progress:
        work = Sweep(plan, found, options, progress, spending, look, spared)
        work.run()
    if found.errors:
        _report(found)
    records = sorted(filter(None, work.finished.values()), key=lambda record: record.key)
    _summarise(work, records, progress)
    if stopped and work.unreached and not plan.why_scratch:
        _result(stopped)
    _conclude(work, records)


def _spent_so_far(budget: Budget, options: Options) -> str | None:
    spent = f"The round has spent ${budget.spent_usd:,.2f}"
    if budget.limit_usd is not None:
        return f"{spent} of its budget of ${budget.limit_usd:,.2f}."
    if budget.spent_usd and options.budget_ceiling is not None:
        total = budget.spent_usd + options.budget_ceiling
        return (
            f"{spent}. --budget-ceiling allows ${options.budget_ceiling:,.2f} more, so ${total:,.2f} in all. "
            "To limit the total, set `budget_usd` in round.yaml."
        )
    return f"{spent}." if budget.spent_usd else None


def _report(found: Diagnosis) -> None:
    for label, lines in (("warning", found.warnings), ("error", found.errors)):
        for line in lines:
            note(f"{label}: {line}")
    if found.errors:
        raise click.exceptions.Exit(1)


def _not_redone(plan: SweepPlan) -> str:
    errors = sum(not is_graded(record) for record in plan.kept)
    text = f" --retry-errors would do the {counted(errors, 'error')} again." if errors else ""
    if plan.excluded and not plan.why_scratch:
        text += f" Skipping {counted(len(plan.excluded), 'run')} that amendments.yaml excludes."
    return text


def _summarise(work: Sweep, records: list[RunRecord], progress: Progress) -> None:
    plan = work.plan
    # A dry run of another provider has nothing of its own to be compared with.
    is_repeat = plan.stored.frozen or (plan.why_scratch and plan.recorded)
    if len(plan.order) == 1 or is_repeat:
        for record in records:
            _result(f"{record.name}: {describe(record)}")
            for old in counterparts(plan, record) if is_repeat else ():
                same = (old.outcome, old.total_tokens) == (record.outcome, record.total_tokens)
                alike = "outcome" if record.total_tokens is None else "outcome and tokens"
                likeness = f"the same {alike}" if same else "different"
                state = "frozen" if plan.stored.frozen else "stored"
                _result(f"  {state} {old.name}: {describe(old)}; {likeness}")
    if records:
        runs = work.scratch_round or plan.stored.runs_path
        _result(f"{counted(len(records), 'run')} in {display_path(runs)}: {progress.tally}.")


def _conclude(work: Sweep, records: list[RunRecord]) -> None:
    spending = work.spending
    if spending.budget_ceiling_usd is not None and spending.unpriced:
        note(f"warning: {counted(spending.unpriced, 'run')} gave no cost; only --token-ceiling counts those.")
    for stop in dict.fromkeys(map(str, work.stops)):
        note(f"error: {stop}")
    left = sum(key not in work.finished and key.task not in work.unreached for key in work.plan.pending)
    # Never a command of our own making: without the user's choices it would pay for the whole round.
    again = (
        f"The same command on the round {work.scratch_round}" if work.scratch_round else "The same command"
    )
    if left:
        how = "Interrupted" if work.interrupted else "Stopped"
        note(f"{how} with {counted(left, 'run')} to do. {again} resumes.")
        raise click.exceptions.Exit(_INTERRUPTED if work.interrupted else 1)
    if errors := sum(not is_graded(record) for record in records):
        flag = "" if work.plan.retry_errors else " with --retry-errors"
        retry = "" if work.scratch_round else f" {again}{flag} tries again."
        note(f"{counted(errors, 'run')} ended in an error.{retry}")
        raise click.exceptions.Exit(1)


def _result(line: str) -> None:
    click.echo(one_line(line))
