"""A sweep's steps in their order: checks, verification, probes, runs."""

import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from graphbench.harness.execution.dispatch import Dispatcher
from graphbench.harness.execution.pool import Pool, open_pool
from graphbench.harness.execution.spending import Spending
from graphbench.harness.planning.orders import write_orders
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.preflight.doctor import Diagnosis, inspect_machines
from graphbench.harness.preflight.probe import Probes, probe_jobs
from graphbench.harness.preflight.verification import verify_tasks
from graphbench.harness.providers import find_agent
from graphbench.harness.providers.settings import resolve_judge
from graphbench.harness.sweep.runs import Observer, Runs, run_jobs
from graphbench.harness.sweep.scratch import make_scratch_round
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError, WrongCallError
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.model.words import counted
from graphbench.store import layout
from graphbench.store.files.writing import write_atomic
from graphbench.store.rounds import read_round
from graphbench.store.runs.writer import open_writer
from graphbench.store.stored_round import StoredRound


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


@dataclass
class Sweep:
    plan: SweepPlan
    found: Diagnosis
    options: Options
    observer: Observer
    spending: Spending
    look: Callable[[StoredRound], frozenset[str]]
    """Judges a rule with `looks`, which the harness cannot. It gives the tasks that a stop leaves undone."""
    unreached: frozenset[str] = frozenset()
    finished: dict[RunKey, RunRecord | None] = field(default_factory=dict)
    """None for a run that another sweep took."""
    scratch_round: Path | None = None
    stops: list[GraphbenchError] = field(default_factory=list)
    """Why runs are left, unless it was `interrupted`."""
    interrupted: bool = False

    def run(self) -> None:
        """Do the pending runs, unless the checks leave errors in `found`."""
        plan, found, options, tell = self.plan, self.found, self.options, self.observer.tell
        assert found.inputs is not None
        with closing(open_pool(found.inputs, jobs=options.jobs, scheduler=options.scheduler)) as pool:
            inspect_machines(plan, found, pool, tell)
            if found.errors:
                return
            for warning in found.warnings:
                tell(f"warning: {warning}")
            if not options.no_verify:
                self._verify(pool)
            dispatcher, probes = Dispatcher(pool, self.spending, options.spacing, tell), Probes(tell)
            with _catching_signals(dispatcher):
                dispatcher.work_through(() if options.no_probe else probe_jobs(plan, options.timeout), probes)
                # The rule's hash is stamped only now, so a round whose probe failed can still be changed.
                if not dispatcher.stops and not dispatcher.interrupted:
                    self._do_runs(dispatcher, probes)
            self.stops, self.interrupted = dispatcher.stops, dispatcher.interrupted

    def _verify(self, pool: Pool) -> None:
        """A task that has a graded run was verified before it, and cannot have changed since."""
        plan, reader = self.plan, self.found.reader
        assert reader is not None
        ran = () if plan.why_scratch else {key.task for key, one in plan.recorded.items() if is_graded(one)}
        tasks = {name: plan.stored.tasks[name] for name in sorted({key.task for key in plan.pending})}
        names = [
            name
            for name, one in tasks.items()
            if name not in ran and one.solution and one.oracle and one.oracle.cmd
        ]
        unsound = 0
        for number, one in enumerate(verify_tasks(plan.stored, names, reader, pool, self.options.timeout), 1):
            unsound += bool(one.problem)
            for warning in one.warnings:
                self.observer.tell(f"warning: {one.task}: {warning}")
            self.observer.tell(
                f"error: {one.problem}" if one.problem else f"[{number}/{len(names)}] verified {one.task}"
            )
        if unsound:
            cause = f"no run was started, as {counted(unsound, 'task')} did not verify"
            remedy = "Fix or remove each, or choose others with --tasks. --no-verify skips this check."
            raise GraphbenchError(cause, remedy=remedy)

    def _do_runs(self, dispatcher: Dispatcher, probes: Probes) -> None:
        plan, found = self.plan, self.found
        assert found.inputs is not None and found.reader is not None
        if plan.why_scratch:
            self.scratch_round = make_scratch_round(plan, found.inputs)
            self.observer.tell(f"{plan.why_scratch}: the runs go to the scratch folder {self.scratch_round}")
            plan = replace(plan, stored=read_round(self.scratch_round))
        with open_writer(plan.stored.path, plan.stored.runs_path) as writer:
            folders = write_orders(plan, found.reader, writer)
            for attempt in probes.passed:
                name = f"{layout.folder_name(attempt.record.arm)}{layout.TRANSCRIPT_SUFFIX}"
                write_atomic(folders[attempt.record.provider] / "_probes" / name, attempt.transcript or b"")
            runs = Runs(plan.stored, writer, self.observer, self.finished)
            self.observer.began(sum(key.task not in self.unreached for key in plan.pending), self.spending)
            # Each stage drains before the look, so no money goes to a run that a stop would leave out.
            for stage in plan.stages:
                keys = [key for key in plan.pending if key.task in stage and key.task not in self.unreached]
                if not keys or dispatcher.stops or dispatcher.interrupted:
                    continue
                self.observer.looks_after(len(keys) if stage is not plan.stages[-1] else None)
                dispatcher.work_through(run_jobs(plan, keys, found, folders, self.options.timeout), runs)
                if len(plan.stages) > 1:
                    self.unreached = self.look(read_round(plan.stored.path))


def refuse_blind_ceiling(plan: SweepPlan, options: Options) -> None:
    has_budget = plan.stored.config.budget_usd is not None
    if not has_budget and (options.budget_ceiling is None or options.token_ceiling is not None):
        return
    pairs = sorted({(key.provider, key.arm) for key in plan.pending})
    payers = [
        (name, plan.stored.plan.given.get(arm, Arm()).applied_to(name, plan.providers[name]))
        for name, arm in pairs
    ]
    if judge := resolve_judge(plan.stored, {key.task for key in plan.pending}):
        payers.append(("the judge", judge))
    for name, provider in payers:
        if find_agent(provider).never_reports_cost and provider.model not in plan.stored.config.prices:
            if has_budget:
                cause = f"{name} reports no cost, so the budget would never stop it"
                raise plan.stored.config_error(
                    cause, "budget_usd", remedy=f"Add `prices` for {provider.model}."
                )
            raise WrongCallError(
                f"{name} reports no cost, so --budget-ceiling would never stop it",
                remedy=f"Add --token-ceiling, or `prices` for {provider.model} in round.yaml.",
            )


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
