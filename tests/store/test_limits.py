"""Past a limit comes a refusal that names the file, under caps on memory and CPU time."""

import os
import re
import resource

import pytest

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.store.study import read_study

from support.studies import RoundFiles, graphbench

RECORD = "runs/alpha/graph-only/t1/1.json"
TRANSCRIPT = "runs/alpha/graph-only/t1/1.transcript.json"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * limits.MIB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def alias_bomb():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["l0: &l0 [x]", *levels])


CASES = {
    "record size": (RECORD, 8000 * limits.MIB, "over the limit of 16 MiB"),
    "transcript size": (TRANSCRIPT, 8000 * limits.MIB, "over the limit of 256 MiB"),
    "transcript line": (TRANSCRIPT, limits.TRANSCRIPT_LINE_BYTES + 1, ":1: the line has"),
    "markdown size": ("METHOD.md", 8000 * limits.MIB, "over the limit of 2 MiB"),
    "yaml size": ("round.yaml", 8000 * limits.MIB, "over the limit of 2 MiB"),
    "record nesting": (RECORD, '{"a":' * 200 + "1" + "}" * 200, "nests more than 100"),
    "record nesting past the parser's": (RECORD, "[" * 1_000_000, "nests more than 100"),
    "transcript nesting": (TRANSCRIPT, "{}\n" + '{"a":' * 100_000, ":2: the JSON nests more than 100"),
    "yaml nesting": ("tasks/t1.yaml", "a: " + "[" * 500_000, "nests more than 100"),
    "yaml aliases": ("tasks/t1.yaml", alias_bomb(), "aliases expanded"),
    "yaml aliases of long text": (
        "tasks/t1.yaml",
        f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 9000}]",
        "aliases expanded",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_refusal(tmp_path, case):
    name, content, cause = CASES[case]
    files = RoundFiles(tmp_path).fill(tasks=["t1"], seeds=1)
    if isinstance(content, int):
        os.truncate(files.write(name, ""), content)  # sparse, so it takes no room
    else:
        files.write(name, content)
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = graphbench("check", files.path, preexec_fn=capped, env=environment, cwd=files.path)
    said = done.stdout + done.stderr
    assert done.returncode == 1
    assert "Traceback" not in said
    line, _, words = cause.rpartition(": ")
    assert re.search(rf"{re.escape(name + line)}:.*{re.escape(words)}", said)


@pytest.mark.parametrize(("limit", "cause"), [("RUNS", "more than 23 runs"), ("ROUNDS", "2 rounds, over")])
def test_a_study_past_the_limit_is_refused_before_it_is_read(tmp_path, monkeypatch, limit, cause):
    study = RoundFiles(tmp_path).fill().study
    RoundFiles(tmp_path, "v2").fill()
    size = {"RUNS": 24, "ROUNDS": 2}[limit]
    monkeypatch.setattr(limits, limit, size)
    assert len(read_study(study).rounds) == 2
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(GraphbenchError, match=cause):
        read_study(study, read=pytest.fail)


def test_a_plan_past_the_limit_is_refused(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(providers=["a"], seeds=1000)
    files.write("tasks/all.jsonl", "".join(f'{{"task_id": "{number}"}}\n' for number in range(334)))
    done = graphbench("verdict", files.path)
    assert done.returncode == 1
    assert "334 tasks × 1,000 seeds make 1,002,000 runs, over the limit" in done.stderr
