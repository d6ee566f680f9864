"""The runs of a sweep: making a job of each, and storing what comes back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Protocol

from graphbench.harness.execution.attempt import Run, UngradedRun
from graphbench.harness.execution.confinement import needs_sandbox
from graphbench.harness.execution.job import Attempt, updated
from graphbench.harness.execution.spending import Spending
from graphbench.harness.planning.corpora import corpus_error
from graphbench.harness.planning.orders import shared_stamp
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.preflight.doctor import Diagnosis
from graphbench.model import hashes, limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, RunRecord, is_graded
from graphbench.store.files.reading import file_hash, read_bytes
from graphbench.store.lifecycle.provenance import harness_provenance
from graphbench.store.runs.records import read_record
from graphbench.store.runs.work import prompt_hash, stored_answer, stored_calls, stored_diff, why_not_gradable
from graphbench.store.runs.writer import NewRun, RunWriter
from graphbench.store.settings import RunSettings, recorded_settings
from graphbench.store.stored_round import StoredRound


class Observer(Protocol):
    def tell(self, message: str) -> None: ...

    def began(self, runs: int, spending: Spending) -> None:
        """The checks and probes are over, and the runs start."""

    def looks_after(self, runs: int | None) -> None:
        """The next look comes after this many more runs. None when no look is left."""

    def finished(self, key: RunKey, record: RunRecord | None) -> None:
        """A run has its record, or with None, another sweep took it."""


def run_jobs(
    plan: SweepPlan, keys: Iterable[RunKey], found: Diagnosis, folders: Mapping[str, Path], timeout: float
) -> Iterator[Run]:
    stored, reader, harness = plan.stored, found.reader, harness_provenance()
    assert reader is not None
    prompt_hashes = {task: prompt_hash(stored, task) for task in plan.tasks_in_use}
    places = {provider: count() for provider in plan.providers}
    index = {key: next(places[key.provider]) for key in plan.order}
    for key in keys:
        provider = stored.plan.given[key.arm].applied_to(key.provider, plan.providers[key.provider])
        job = Run(
            key,
            stored.tasks[key.task],
            provider,
            stored.plan.given[key.arm],
            timeout,
            found.machine.servers,
            task_inputs=reader.inputs_for_agent(key.task),
            grades_timeouts=stored.config.on_timeout == "grade",
        )
        stamp = updated(
            job.first_record(),
            **shared_stamp(plan, reader, key.task),
            harness_version=harness.version,
            harness_commit=harness.commit,
            harness_modified=harness.dirty,
            sweep_id=folders[key.provider].name,
            run_order_index=index[key],
            setup_hash=stored.setup_hash(provider, key.arm),
            launch_hash=hashes.launch_hash(provider),
            task_hash=stored.task_hashes[key.task],
            prompt_hash=prompt_hashes[key.task],
            unconfined=(stored.config.sandbox is None and needs_sandbox(provider, job.arm, job.task)) or None,
            cli_version=found.machine.versions[key.provider],
        )
        job = replace(job, stamp=stamp)
        yield _only_ungraded(stored, job, stamp) or job


def _only_ungraded(stored: StoredRound, job: Run, stamp: RunRecord) -> UngradedRun | None:
    """A run whose agent finished and whose grading failed, if an agent would be given the same today."""
    run = stored.by_key.get(key := job.key)
    if run is None or not run.record.grading_failed or why_not_gradable(stored, run, run.record):
        return None
    now = RunSettings(corpus=stamp.corpus_hash, model=stamp.requested_model, setup=stamp.setup_hash)
    if run.transcript_path is None or any(recorded_settings(run.record).differences(now)):
        return None
    line = stored.journalled[key][-1].entry if key in stored.journalled else None
    found = [path and file_hash(path) for path in (run.path, run.transcript_path, run.diff_path)]
    if line is None or found != [line.record_hash, line.transcript_hash, line.diff_hash]:
        return None  # edited since, and a new record would vouch for the edit
    transcript = read_bytes(run.transcript_path, limits.TRANSCRIPT_BYTES)
    earlier = NewRun(record=run.record, transcript=transcript, diff=stored_diff(run))
    return UngradedRun(**vars(job), earlier=earlier, answer=stored_answer(run) or "", calls=stored_calls(run))


@dataclass
class Runs:
    stored: StoredRound
    writer: RunWriter
    observer: Observer
    finished: dict[RunKey, RunRecord | None]
    """Is added to. None for a run that another sweep took."""
    _warned: set[str] = field(default_factory=set)

    def take(self, job: Run) -> bool:
        error = self.stored.by_key.get(job.key)
        if self.writer.claim(job.key, replacing=None if error is None else error.record.nonce or ""):
            # A run that was only graded again keeps its nonce, so the claim cannot tell that it is done.
            kept = error.path if error and isinstance(job, UngradedRun) else None
            if not (kept and kept.exists() and is_graded(read_record(kept, job.key))):
                return True
            self.writer.release(job.key)
        self.finished[job.key] = None
        self.observer.finished(job.key, None)
        return False

    def finish(self, job: Run, attempt: Attempt) -> None:
        self.writer.record(attempt)
        self.writer.release(job.key)
        self.finished[job.key] = attempt.record
        self.observer.finished(job.key, attempt.record)
        for warning in self._warnings(job, attempt):
            if warning not in self._warned:
                self._warned.add(warning)
                self.observer.tell(f"warning: {warning}")
        if attempt.stop_reason:
            kept = "The agent's work is kept. " if attempt.record.grading_failed else ""
            remedy = f"{kept}Once that is settled, resume with --retry-errors."
            raise GraphbenchError(attempt.stop_reason, remedy=remedy)

    def _warnings(self, job: Run, attempt: Attempt) -> Iterator[str]:
        """With the line of the task or of round.yaml to look at."""
        stored, task = self.stored, job.key.task
        at_oracle = stored.task_sources[task].error
        if attempt.failed_step == "setup":
            yield str(corpus_error(stored, task, "setup", "this setup failed", "Try it in a fresh checkout."))
        elif attempt.failed_step == "oracle":
            remedy = "--retry-errors grades the stored work again." if attempt.record.grading_failed else ""
            yield str(at_oracle("this oracle gave no grade", "oracle", remedy=remedy))
        yield from (str(at_oracle(warning, "oracle")) for warning in attempt.warnings)

    def set_aside(self, job: Run, attempt: Attempt) -> None:
        self.writer.set_aside(attempt)
