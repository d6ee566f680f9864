"""Storing runs: the journal, records that no sweep stored, and a kill between any two steps."""

import itertools
import os

import pytest

from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, RunRecord
from graphbench.store import layout
from graphbench.store.files.reading import file_hash
from graphbench.store.rounds import read_round
from graphbench.store.runs.matching import was_done_again
from graphbench.store.runs.writer import NewRun, finish_interrupted, open_writer

from support.studies import RoundFiles

KEY = RunKey("a/b", "plain", "t1", 1)


def new_run(verdict="pass", seed=1, diff=b"+x\n"):
    record = RunRecord(
        provider="a/b", arm="plain", task_id="t1", seed=seed, verdict=verdict, sweep_id="s1", nonce=verdict
    )
    return NewRun(record=record, transcript=f"{verdict}\n".encode(), diff=diff)


def sweep(path, run, replacing=None):
    stored = read_round(path)
    with open_writer(path, stored.runs_path) as writer:
        writer.begin(stored, layout.sweep_path(stored.runs_path, "a/b", "s1"), {"sweep_id": "s1"})
        if writer.claim(run.record.key, replacing=replacing):
            writer.record(run)


def assert_whole(stored):
    assert (stored.problems, stored.strays) == ((), ())
    assert stored.journalled.keys() == stored.by_key.keys()
    for run in stored.runs:
        entry = stored.journalled[run.key][-1].entry
        hashes = [path and file_hash(path) for path in (run.path, run.transcript_path, run.diff_path)]
        assert hashes == [entry.record_hash, entry.transcript_hash, entry.diff_hash]


def test_earlier_runs_are_adopted_once_and_a_planted_record_is_no_run(tmp_path):
    files = RoundFiles(tmp_path).fill(tasks=["t1"], seeds=1)
    sweep(files.path, new_run())
    sweep(files.path, new_run(seed=2))
    stored = read_round(files.path)
    assert_whole(stored)
    adopted = [line.entry.adopted for lines in stored.journalled.values() for line in lines]
    assert adopted == [True] * 3 + [False] * 2

    files.write(layout.record_path(stored.runs_path, KEY._replace(seed=3)), '{"verdict": "pass"}')
    assert [stray.key.seed for stray in read_round(files.path).strays] == [3]
    sweep(files.path, new_run("fail", seed=3))
    stored = read_round(files.path)
    assert_whole(stored)
    assert stored.by_key[KEY._replace(seed=3)].record.outcome == "fail"
    assert len(list(stored.runs_path.rglob("_attempts/3.stray-*.json"))) == 1


@pytest.mark.parametrize("retry", [False, True])
def test_a_kill_before_any_step_leaves_a_whole_round_after_the_next_command(tmp_path, retry):
    for step in itertools.count():
        path = RoundFiles(tmp_path / str(step)).path
        if retry:
            sweep(path, new_run("error"))
        arguments = path, new_run(diff=None), "error" if retry else None
        if not (child := os.fork()):
            try:
                die_at(step)
                sweep(*arguments)
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1] != 0
        stored = read_round(path)
        assert not any(was_done_again(stored, run) for run in stored.runs)
        finish_interrupted(stored)
        sweep(*arguments)
        stored = read_round(path)
        assert_whole(stored)
        assert [line.entry.outcome for line in stored.journalled[KEY]] == ["error"] * retry + ["pass"]
        assert len(list(stored.runs_path.rglob("_attempts/*"))) == 3 * retry
        if not was_killed:
            break
    assert step > 6


def die_at(step):
    steps = itertools.count()

    def dying(function):
        return lambda *arguments: os._exit(9) if next(steps) == step else function(*arguments)

    os.replace, os.fsync = dying(os.replace), dying(os.fsync)


@pytest.mark.parametrize("cut", [1, 40])
def test_a_journal_that_ends_without_a_line_end_can_be_added_to(tmp_path, cut):
    path = RoundFiles(tmp_path).path
    sweep(path, new_run())
    (journal,) = path.rglob("journal.jsonl")
    line = journal.read_bytes()
    journal.write_bytes(line[:-1] if cut == 1 else line + line[:-cut])
    assert_whole(read_round(path))
    sweep(path, new_run(seed=2))
    assert_whole(read_round(path))


def test_a_damaged_line_is_named_and_loses_no_run(tmp_path):
    path = RoundFiles(tmp_path).path
    sweep(path, new_run())
    (journal,) = path.rglob("journal.jsonl")
    journal.write_text("\n<<<<<<< ours\n")
    stored = read_round(path)
    assert [(problem.path, problem.line) for problem in stored.problems] == [(journal, 2)]
    assert list(stored.by_key) == [KEY]


def test_a_batch_is_stored_whole_or_not_at_all(tmp_path):
    stored = read_round(RoundFiles(tmp_path).path)
    folder = layout.sweep_path(stored.runs_path, "import", "s1")
    with open_writer(stored.path, stored.runs_path, alone=True) as writer:
        with writer.batch() as batch:
            batch.add(new_run())
        assert list(stored.path.iterdir()) == []
        with writer.batch() as batch:
            batch.add(new_run())
            batch.add(new_run(seed=2))
            writer.begin(stored, folder, {"sweep_id": "s1"})
            batch.commit(folder)
        with pytest.raises(GraphbenchError, match="another command"):
            open_writer(stored.path, stored.runs_path, alone=True).__enter__()
    assert_whole(read_round(stored.path))
    assert len(read_round(stored.path).runs) == 2
