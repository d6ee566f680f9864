"""A sweep from its probes to its last record."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Protocol

from graphbench.harness.execution.dispatch import Dispatcher
from graphbench.harness.execution.job import Attempt, Job
from graphbench.harness.planning.orders import shared_stamp, write_orders
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.planning.scratch import make_scratch_round
from graphbench.harness.preflight.doctor import Diagnosis
from graphbench.harness.preflight.probe import Probes, probe_jobs
from graphbench.model import hashes
from graphbench.model.record import RunKey, RunRecord
from graphbench.store import layout
from graphbench.store.files.writing import write_atomic
from graphbench.store.lifecycle.provenance import harness_provenance
from graphbench.store.rounds import read_round
from graphbench.store.runs.writer import RunWriter, open_writer


class Observer(Protocol):
    def tell(self, message: str) -> None: ...

    def began(self) -> None:
        """The probes are over, and the runs start."""

    def finished(self, key: RunKey, record: RunRecord | None) -> None:
        """A run has its record, or with None, another sweep took it."""


@dataclass
class Sweep:
    plan: SweepPlan
    diagnosis: Diagnosis
    """Without errors."""
    dispatcher: Dispatcher
    observer: Observer
    timeout_seconds: float
    records: list[RunRecord] = field(default_factory=list)
    taken_elsewhere: int = 0
    scratch_round: Path | None = None

    def run(self, *, probe: bool) -> None:
        """Do the pending runs. If some are left, the dispatcher says why."""
        plan, inputs = self.plan, self.diagnosis.inputs
        assert inputs is not None
        probes = Probes(self.observer.tell)
        self.dispatcher.work_through(probe_jobs(plan, self.timeout_seconds) if probe else (), probes)
        # The rule's hash is stamped only now, so a round whose probe failed can still be changed.
        if self.dispatcher.stops or self.dispatcher.interrupted:
            return
        if plan.why_scratch:
            self.scratch_round = make_scratch_round(plan, inputs)
            self.observer.tell(f"{plan.why_scratch}: the runs go to the scratch folder {self.scratch_round}")
            plan = replace(plan, stored=read_round(self.scratch_round))
        with open_writer(plan.stored.path, plan.stored.runs_path) as writer:
            folders = write_orders(plan, inputs.corpus, writer)
            for attempt in probes.passed:
                name = f"{layout.folder_name(attempt.record.arm)}{layout.TRANSCRIPT_SUFFIX}"
                write_atomic(folders[attempt.record.provider] / "_probes" / name, attempt.transcript or b"")
            self.observer.began()
            self.dispatcher.work_through(self._jobs(plan, folders), _Runs(self, writer))

    def _jobs(self, plan: SweepPlan, folders: Mapping[str, Path]) -> Iterator[Job]:
        machine, inputs = self.diagnosis.machine, self.diagnosis.inputs
        assert inputs is not None
        harness = harness_provenance()
        shared = shared_stamp(plan, inputs.corpus) | {
            "harness_version": harness.version,
            "harness_commit": harness.commit,
            "harness_modified": harness.dirty,
        }
        places = {provider: count() for provider in plan.providers}
        index = {key: next(places[key.provider]) for key in plan.order}
        for key in plan.pending:
            stamp = shared | {
                "sweep_id": folders[key.provider].name,
                "run_order_index": index[key],
                "setup_hash": plan.stored.setup_hash(plan.providers[key.provider], key.arm),
                "launch_hash": hashes.launch_hash(plan.providers[key.provider]),
                "task_hash": plan.stored.task_hashes[key.task],
                "cli_version": machine.versions[key.provider],
            }
            yield Job(
                key,
                plan.stored.tasks[key.task],
                plan.providers[key.provider],
                plan.stored.plan.given[key.arm],
                self.timeout_seconds,
                machine.servers,
                stamp,
            )


@dataclass
class _Runs:
    sweep: Sweep
    writer: RunWriter

    def take(self, job: Job) -> bool:
        error = self.sweep.plan.stored.by_key.get(job.key)
        if self.writer.claim(job.key, replacing=None if error is None else error.record.nonce or ""):
            return True
        self.sweep.taken_elsewhere += 1
        self.sweep.observer.finished(job.key, None)
        return False

    def finish(self, job: Job, attempt: Attempt) -> None:
        self.writer.record(attempt)
        self.writer.release(job.key)
        self.sweep.records.append(attempt.record)
        self.sweep.observer.finished(job.key, attempt.record)

    def set_aside(self, job: Job, attempt: Attempt) -> None:
        self.writer.set_aside(attempt)
