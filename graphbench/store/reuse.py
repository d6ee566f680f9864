"""Runs of an earlier round that count in a later one. They stay where they are."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, is_graded
from graphbench.model.words import counted
from graphbench.store.files.reading import file_hash
from graphbench.store.lifecycle.freezing import read_freeze
from graphbench.store.runs.matching import line_of, was_done_again
from graphbench.store.runs.records import Reused, StoredRun
from graphbench.store.settings import changed_since_run
from graphbench.store.stored_round import StoredRound

_DIFFERS = {
    "commit": "the corpus differs",
    "task": "the task {key.task} differs",
    "model": "the model of {key.provider} differs",
    "setup": "the arm, or the effort or options of {key.provider}, differ",
    "launch": "the command or env of {key.provider} differs",
}
_RECORDED = {"corpus_hash": "corpus", "requested_model": "model", "cli_version": "agent's version"}


def reusable(source: StoredRound, arms: Collection[str]) -> list[StoredRun]:
    """The runs of these arms that count there. Error runs and excluded ones are for the new round to do."""
    return [run for run in source.runs if run.key.arm in arms and is_graded(run.record)]


def with_reused_runs(stored: StoredRound, source: StoredRound, arms: Collection[str]) -> StoredRound:
    """Those that fill places in its plan. One that is refused does not count, and is among its problems."""
    wanted = {key for key in stored.full_plan.runs() if key.task in stored.tasks} - stored.all_by_key.keys()
    runs = [run for run in reusable(source, arms) if run.key in wanted]
    refused = refusals(stored, source, runs, compare=stored.freeze_path is None)
    taken = (_borrowed(source, run).amended(stored.amendments) for run in runs if run.key not in refused)
    shown = {key: why for key, why in refused.items() if not stored.amendments.excluding(key)}
    remedy = "Undo the change, or take the arm out of `reuse` to run it again."
    problems = [stored.config_error(one, "reuse", remedy=remedy) for one in refusal_messages(source, shown)]
    every = sorted((*stored.all_runs, *taken), key=lambda run: run.key)
    return replace(stored, all_runs=tuple(every), problems=(*stored.problems, *problems))


def _borrowed(source: StoredRound, run: StoredRun) -> StoredRun:
    # Time depends on the day and the machine, so it cannot be compared with the new round's.
    record = run.record.model_copy(update={"wall_seconds": None})
    origin = run.reused or Reused(source.path, line_of(source, run))
    return replace(run, record=record, regraded=None, reused=origin)


def refusals(
    stored: StoredRound, source: StoredRound, runs: Collection[StoredRun], *, compare: bool = True
) -> dict[RunKey, str]:
    """Why each of these runs of `source` cannot stand for one of `stored`."""
    own = {(run.key.provider, run.key.task): run for run in stored.runs if is_graded(run.record)}
    refused = {}
    for run in runs:
        beside = None if stored is source else own.get((run.key.provider, run.key.task))
        why = _not_intact(source, run) or (compare and next(_differences(stored, source, run, beside), None))
        if why:
            refused[run.key] = why
    return refused


def refusal_messages(source: StoredRound, refused: dict[RunKey, str]) -> Iterator[str]:
    for why in dict.fromkeys(refused.values()):
        keys = [key for key in refused if refused[key] == why]
        yield f"{counted(len(keys), 'run')} of {source.name} cannot be reused, such as {keys[0]}: {why}"


def _not_intact(source: StoredRound, run: StoredRun) -> str | None:
    if not (run.record.setup_hash and run.record.task_hash):
        return "the record does not say which task and settings it had, as for any import"
    if run.reused:
        return None  # that round has checked it
    if run.key in source.journalled:
        is_intact = line_of(source, run) and not was_done_again(source, run)
    elif source.freeze_path:
        try:
            is_intact = file_hash(run.path) in read_freeze(source.freeze_path).files.values()
        except GraphbenchError as problem:
            return problem.cause
    else:
        return f"no journal or seal shows that it is unchanged, so freeze {source.name} first"
    return None if is_intact else "it was changed after it was stored"


def _differences(
    stored: StoredRound, source: StoredRound, run: StoredRun, beside: StoredRun | None
) -> Iterator[str]:
    """`beside` is a run of the new round with the same provider and task."""
    key, record = run.key, run.record
    for setting, _, _ in changed_since_run(stored, record):
        yield _DIFFERS[setting].format(key=key)
    corpora = (one.corpus_of(key.task) for one in (stored, source))
    if len({corpus and (corpus.path, corpus.exclude) for corpus in corpora}) > 1:
        yield "the corpus differs"
    if record.judge_hash and stored.config.judge != source.config.judge:
        yield "the judge differs"
    line, now = line_of(source, run), stored.program_hashes(key)
    for name, digest in ((line and line.entry.programs) or {}).items():
        if now.get(name, digest) != digest:
            yield f"{name} differs"
    for field, what in _RECORDED.items():
        if beside and getattr(beside.record, field) != getattr(record, field):
            yield f"the {what} differs from that of {stored.name}'s own runs"
