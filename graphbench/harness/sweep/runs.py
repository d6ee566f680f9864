"""A sweep from its probes to its last record."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from graphbench.harness.execution.dispatch import Dispatcher
from graphbench.harness.execution.job import Attempt, Job
from graphbench.harness.planning.corpora import corpus_error
from graphbench.harness.planning.orders import shared_stamp, write_orders
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.planning.task_inputs import TaskReader
from graphbench.harness.preflight.doctor import Diagnosis
from graphbench.harness.preflight.probe import Probes, probe_jobs
from graphbench.harness.sweep.scratch import make_scratch_round
from graphbench.model import hashes, limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.store import layout
from graphbench.store.files.reading import file_hash, read_bytes
from graphbench.store.files.writing import write_atomic
from graphbench.store.lifecycle.provenance import harness_provenance
from graphbench.store.rounds import read_round
from graphbench.store.runs.records import read_record
from graphbench.store.runs.work import prompt_hash, stored_answer, stored_diff, why_not_gradable
from graphbench.store.runs.writer import NewRun, RunWriter, open_writer
from graphbench.store.settings import RunSettings, recorded_settings
from graphbench.store.stored_round import StoredRound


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
        plan, inputs, reader = self.plan, self.diagnosis.inputs, self.diagnosis.reader
        assert inputs is not None and reader is not None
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
            folders = write_orders(plan, reader, writer)
            for attempt in probes.passed:
                name = f"{layout.folder_name(attempt.record.arm)}{layout.TRANSCRIPT_SUFFIX}"
                write_atomic(folders[attempt.record.provider] / "_probes" / name, attempt.transcript or b"")
            self.observer.began()
            self.dispatcher.work_through(self._jobs(plan, reader, folders), _Runs(self, writer))

    def _jobs(self, plan: SweepPlan, reader: TaskReader, folders: Mapping[str, Path]) -> Iterator[Job]:
        machine, harness = self.diagnosis.machine, harness_provenance()
        prompt_hashes = {task: prompt_hash(plan.stored, task) for task in plan.tasks_in_use}
        shared = {
            "harness_version": harness.version,
            "harness_commit": harness.commit,
            "harness_modified": harness.dirty,
        }
        places = {provider: count() for provider in plan.providers}
        index = {key: next(places[key.provider]) for key in plan.order}
        for key in plan.pending:
            task_inputs = reader.inputs_for_agent(key.task)
            stamp = shared | {
                **shared_stamp(plan, reader, key.task),
                "sweep_id": folders[key.provider].name,
                "run_order_index": index[key],
                "setup_hash": plan.stored.setup_hash(plan.providers[key.provider], key.arm),
                "launch_hash": hashes.launch_hash(plan.providers[key.provider]),
                "task_hash": plan.stored.task_hashes[key.task],
                "prompt_hash": prompt_hashes[key.task],
                "requested_model": plan.providers[key.provider].model,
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
                task_inputs=task_inputs,
                grades_timeouts=plan.stored.config.on_timeout == "grade",
                earlier=_ungraded_work(plan.stored, key, stamp),
            )


def _ungraded_work(stored: StoredRound, key: RunKey, stamp: Mapping[str, Any]) -> tuple[NewRun, str] | None:
    """Of a run whose agent finished and whose grading failed, if an agent would be given the same today."""
    run = stored.by_key.get(key)
    if run is None or not run.record.grading_failed or why_not_gradable(stored, run, run.record):
        return None
    now = RunSettings(corpus=stamp["corpus_hash"], model=stamp["requested_model"], setup=stamp["setup_hash"])
    if run.transcript_path is None or any(recorded_settings(run.record).differences(now)):
        return None
    line = stored.journalled[key][-1].entry if key in stored.journalled else None
    found = [path and file_hash(path) for path in (run.path, run.transcript_path, run.diff_path)]
    if line is None or found != [line.record_hash, line.transcript_hash, line.diff_hash]:
        return None  # edited since, and a new record would vouch for the edit
    transcript = read_bytes(run.transcript_path, limits.TRANSCRIPT_BYTES)
    return NewRun(record=run.record, transcript=transcript, diff=stored_diff(run)), stored_answer(run) or ""


@dataclass
class _Runs:
    sweep: Sweep
    writer: RunWriter
    _warned: set[str] = field(default_factory=set)

    def take(self, job: Job) -> bool:
        error = self.sweep.plan.stored.by_key.get(job.key)
        if self.writer.claim(job.key, replacing=None if error is None else error.record.nonce or ""):
            # A run that was only graded again keeps its nonce, so the claim cannot tell that it is done.
            if not (
                job.earlier and error and error.path.exists() and is_graded(read_record(error.path, job.key))
            ):
                return True
            self.writer.release(job.key)
        self.sweep.taken_elsewhere += 1
        self.sweep.observer.finished(job.key, None)
        return False

    def finish(self, job: Job, attempt: Attempt) -> None:
        self.writer.record(attempt)
        self.writer.release(job.key)
        self.sweep.records.append(attempt.record)
        self.sweep.observer.finished(job.key, attempt.record)
        for warning in self._warnings(job, attempt):
            if warning not in self._warned:
                self._warned.add(warning)
                self.sweep.observer.tell(f"warning: {warning}")
        if attempt.stop_reason:
            remedy = "The agent's work is kept. Once that is settled, resume with --retry-errors."
            raise GraphbenchError(attempt.stop_reason, remedy=remedy)

    def _warnings(self, job: Job, attempt: Attempt) -> Iterator[str]:
        """With the line of the task or of round.yaml to look at."""
        stored, task = self.sweep.plan.stored, job.key.task
        at_oracle = stored.task_sources[task].error
        if attempt.failed_step == "setup":
            yield str(corpus_error(stored, task, "setup", "this setup failed", "Try it in a fresh checkout."))
        elif attempt.failed_step == "oracle":
            remedy = "--retry-errors grades the stored work again." if attempt.record.grading_failed else ""
            yield str(at_oracle("this oracle gave no grade", "oracle", remedy=remedy))
        elif attempt.record.timed_out and not job.grades_timeouts and not is_graded(attempt.record):
            yield "to grade what is there when time is up, set `on_timeout: grade` in round.yaml"
        yield from (str(at_oracle(warning, "oracle")) for warning in attempt.warnings)

    def set_aside(self, job: Job, attempt: Attempt) -> None:
        self.writer.set_aside(attempt)
