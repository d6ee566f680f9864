"""The project's own rounds: sealed, real, and repeatable."""

import re
import shlex
import subprocess
from collections import Counter

import pytest

from graphbench import load_study
from graphbench.harness.sweep.choosing import Choice, plan_sweep
from graphbench.store.rounds import read_round
from graphbench.store.runs.transcripts import read_transcript

from support.checkouts import plain_environment

FROZEN = ("v1", "v2", "v3")


@pytest.fixture(scope="module")
def rounds(checkout):
    return {one.name: one for one in load_study(checkout / "benchmarks")}


def test_three_rounds_are_sealed(checkout, rounds):
    assert [
        finding for one in rounds.values() for finding in one.findings() if finding["severity"] == "error"
    ] == []
    for name in FROZEN:
        stored = read_round(checkout / "benchmarks/graph" / name)
        assert stored.freeze_path is not None
        assert {run.key for run in stored.runs} == set(stored.plan.runs())
        assert all(run.record.scripted and run.record.tokens_estimated for run in stored.runs)
    assert rounds["v3"].verdict()["registration"] == "registered"
    assert rounds["v3"].verdict()["verdict"] == "reject"


def test_the_fourth_round_is_ready_for_real_agents(checkout):
    plan = plan_sweep(read_round(checkout / "benchmarks/graph/v4"), Choice())
    assert plan.why_scratch is None
    assert Counter(key.provider for key in plan.pending) == {"claude": 90, "codex": 90}


def test_the_frozen_rounds_stay_small(checkout):
    files = [path for name in FROZEN for path in (checkout / "benchmarks/graph" / name).rglob("*")]
    assert sum(path.stat().st_size for path in files if path.is_file()) < 5_000_000


@pytest.mark.parametrize("name", FROZEN)
def test_the_reproduction_commands_give_the_same_answers_and_tokens(checkout, tmp_path, name):
    stored = read_round(checkout / "benchmarks/graph" / name)
    probe = subprocess.run(
        ["git", "cat-file", "-e", stored.config.corpus.commit], cwd=checkout, capture_output=True
    )
    if probe.returncode:
        pytest.skip("needs the git history that holds the round's corpus")
    section = stored.document("METHOD").read_text().partition("## Reproduction")[2]
    (block,) = re.findall(r"^```sh\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    for line in block.splitlines():
        environment = plain_environment(TMPDIR=str(tmp_path))
        done = subprocess.run(
            shlex.split(line), cwd=checkout, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"

    def result(run):
        transcript = read_transcript(run.transcript_path)
        return run.record.outcome, transcript.answer, run.record.input_tokens, run.record.output_tokens

    (scratch,) = tmp_path.glob(f"**/graph/{name}")
    again = read_round(scratch).runs
    assert len(again) == 9
    assert [result(run) for run in again] == [result(stored.by_key[run.key]) for run in again]
