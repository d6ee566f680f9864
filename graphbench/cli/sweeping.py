"""What `doctor`, `run` and `sweep` share: checking a plan, carrying it out and saying how it went."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import click

from graphbench.cli.output import note
from graphbench.cli.progress import Progress, describe, duration
from graphbench.harness.execution.dispatch import Dispatcher
from graphbench.harness.execution.pool import Pool, open_pool
from graphbench.harness.execution.spending import Spending
from graphbench.harness.planning.estimate import estimate
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.preflight.doctor import Diagnosis, examine_round, inspect_machines
from graphbench.harness.preflight.verification import verify_tasks
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.settings import settle_judge
from graphbench.harness.sweep.runs import Sweep
from graphbench.harness.sweep.scratch import counterparts
from graphbench.model.errors import GraphbenchError, WrongCallError, display_path
from graphbench.model.record import RunRecord, is_graded
from graphbench.model.words import counted
from graphbench.report.text import one_line

_INTERRUPTED = 130


@dataclass(frozen=True)
class Options:
    """Named as the flags are."""

    timeout: float
    no_probe: bool
    no_verify: bool = False
    jobs: int | None = None
    spacing: float = 0
    budget_ceiling: float | None = None
    token_ceiling: int | None = None
    scheduler: str | None = None


def examine(plan: SweepPlan, timeout: float) -> Diagnosis:
    """The harness's checks, and the rule's, which it cannot make itself."""
    found = examine_round(plan, timeout)
    if plan.stored.config.rule is not None and not plan.stored.frozen:
        from graphbench.analysis.deciding.rules import validate_rule

        try:
            validate_rule(plan.stored)
        except GraphbenchError as error:
            found.errors.append(error)
    return found


def print_plan(plan: SweepPlan, options: Options) -> None:
    _refuse_blind_ceiling(plan, options)
    found = examine(plan, options.timeout)
    for key in plan.pending:
        _result(str(key))
    to_do = f"{counted(len(plan.pending), 'run')} to do, {len(_kept(plan)):,} recorded"
    _result(f"{to_do}; sweep seed {plan.sweep_seed}.{_not_redone(plan)}")
    for provider in dict.fromkeys(key.provider for key in plan.pending):
        _result(f"{provider}: {_estimate(plan, provider, options)}.")
    if plan.why_scratch:
        _result(f"{plan.why_scratch}: the runs would go to a scratch folder.")
    _report(found)


def _estimate(plan: SweepPlan, provider: str, options: Options) -> str:
    guess = estimate(plan, provider)
    if guess is None:
        return "no estimate, since it has no earlier runs"
    parts = ["cost not reported" if guess.cost_usd is None else f"about ${guess.cost_usd:,.2f}"]
    if guess.tokens is not None:
        parts.append(f"{guess.tokens:,.0f} tokens in all")
    if guess.seconds is not None:
        runs, jobs = sum(key.provider == provider for key in plan.pending), options.jobs or 1
        seconds = max(guess.seconds / min(jobs, runs), options.spacing * (runs - 1))
        parts.append(f"{duration(seconds)} with {counted(jobs, 'job')}")
    return f"{', '.join(parts)} (an estimate from {guess.source})"


def sweep(plan: SweepPlan, options: Options) -> None:
    """Exits 1 when a run is an error or is left undone, and 130 when interrupted."""
    _refuse_blind_ceiling(plan, options)
    found = examine(plan, options.timeout)
    if found.errors or found.inputs is None or not plan.pending:
        _report(found)
        note(f"Nothing to do: {counted(len(_kept(plan)), 'run')} recorded already.{_not_redone(plan)}")
        return
    spending = Spending(options.budget_ceiling, options.token_ceiling, plan.stored.config.prices)
    with closing(open_pool(found.inputs, jobs=options.jobs, scheduler=options.scheduler)) as pool:
        inspect_machines(plan, found, pool, note)
        _report(found)
        if not options.no_verify:
            _verify(plan, found, pool, options.timeout)
        if done := len(_kept(plan)):
            note(f"Resuming: {done:,} of {counted(len(plan.order), 'run')} recorded.{_not_redone(plan)}")
        with closing(Progress(len(plan.pending), spending)) as progress:
            dispatcher = Dispatcher(pool, spending, options.spacing, progress.tell)
            work = Sweep(plan, found, dispatcher, progress, options.timeout)
            with _catching_signals(dispatcher):
                work.run(probe=not options.no_probe)
    _summarise(work, progress)
    _conclude(work)


def _verify(plan: SweepPlan, found: Diagnosis, pool: Pool, timeout: float) -> None:
    """A task that has a graded run was verified before it, and cannot have changed since."""
    assert found.reader is not None
    ran = () if plan.why_scratch else {key.task for key, record in plan.recorded.items() if is_graded(record)}
    tasks = {
        name: plan.stored.tasks[name] for name in sorted({key.task for key in plan.pending}.difference(ran))
    }
    names = [name for name, task in tasks.items() if task.solution and task.oracle and task.oracle.cmd]
    unsound = 0
    for number, one in enumerate(verify_tasks(plan.stored, names, found.reader, pool, timeout), 1):
        unsound += bool(one.problem)
        note(f"error: {one.problem}" if one.problem else f"[{number}/{len(names)}] verified {one.task}")
    if unsound:
        remedy = "Fix or remove each, or choose others with --tasks. --no-verify skips this check."
        raise GraphbenchError(
            f"no run was started, as {counted(unsound, 'task')} did not verify", remedy=remedy
        )


def _refuse_blind_ceiling(plan: SweepPlan, options: Options) -> None:
    if options.budget_ceiling is None or options.token_ceiling is not None:
        return
    payers = {key.provider: plan.providers[key.provider] for key in plan.pending}
    if judge := settle_judge(plan.stored, {key.task for key in plan.pending}):
        payers["the judge"] = judge
    for name, provider in payers.items():
        if find_agent(provider.kind).never_reports_cost and provider.model not in plan.stored.config.prices:
            raise WrongCallError(
                f"{name} reports no cost, so --budget-ceiling would never stop it",
                remedy=f"Add --token-ceiling, or `prices` for {provider.model} in round.yaml.",
            )


def _report(found: Diagnosis) -> None:
    for label, lines in (("warning", found.warnings), ("error", found.errors)):
        for line in lines:
            note(f"{label}: {line}")
    if found.errors:
        raise click.exceptions.Exit(1)


def _kept(plan: SweepPlan) -> list[RunRecord]:
    """The runs that were asked for and are there already."""
    pending = set(plan.pending)
    return [plan.recorded[key] for key in plan.order if key in plan.recorded and key not in pending]


def _not_redone(plan: SweepPlan) -> str:
    errors = sum(not is_graded(record) for record in _kept(plan))
    text = f" --retry-errors would do the {counted(errors, 'error')} again." if errors else ""
    if plan.excluded and not plan.why_scratch:
        text += f" Skipping {counted(len(plan.excluded), 'run')} that amendments.yaml excludes."
    return text


@contextmanager
def _catching_signals(dispatcher: Dispatcher) -> Iterator[None]:
    """An exception could land in the middle of a write, so a signal only sets a flag."""

    def interrupt(number: int, frame: object) -> None:
        dispatcher.interrupted = True

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _summarise(work: Sweep, progress: Progress) -> None:
    plan = work.plan
    if len(plan.order) == 1 or plan.stored.frozen:
        for record in sorted(work.records, key=lambda record: record.key):
            _result(f"{record.name}: {describe(record)}")
            for old in counterparts(plan, record) if plan.stored.frozen else ():
                same = (old.outcome, old.total_tokens) == (record.outcome, record.total_tokens)
                alike = "outcome" if record.total_tokens is None else "outcome and tokens"
                likeness = f"the same {alike}" if same else "different"
                _result(f"  frozen {old.name}: {describe(old)}; {likeness}")
    if work.records:
        runs = work.scratch_round or plan.stored.runs_path
        _result(f"{counted(len(work.records), 'run')} in {display_path(runs)}: {progress.tally}.")


def _conclude(work: Sweep) -> None:
    dispatcher, spending = work.dispatcher, work.dispatcher.spending
    if spending.budget_ceiling_usd is not None and spending.unpriced:
        note(f"warning: {counted(spending.unpriced, 'run')} gave no cost; only --token-ceiling counts those.")
    for stop in dict.fromkeys(map(str, dispatcher.stops)):
        note(f"error: {stop}")
    left = len(work.plan.pending) - len(work.records) - work.taken_elsewhere
    # Never a command of our own making: without the user's choices it would pay for the whole round.
    again = (
        f"The same command on the round {work.scratch_round}" if work.scratch_round else "The same command"
    )
    if left:
        how = "Interrupted" if dispatcher.interrupted else "Stopped"
        note(f"{how} with {counted(left, 'run')} to do. {again} resumes.")
        raise click.exceptions.Exit(_INTERRUPTED if dispatcher.interrupted else 1)
    if errors := sum(not is_graded(record) for record in work.records):
        flag = "" if work.plan.retry_errors else " with --retry-errors"
        retry = "" if work.scratch_round else f" {again}{flag} tries again."
        note(f"{counted(errors, 'run')} ended in an error.{retry}")
        raise click.exceptions.Exit(1)


def _result(line: str) -> None:
    click.echo(one_line(line))
