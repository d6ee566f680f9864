"""Made-up result files in other tools' formats, and a way to import them."""

import json
import struct
import zlib
from pathlib import Path

import zstandard
from click.testing import CliRunner

from graphbench.cli import main
from graphbench.store.rounds import read_round
from graphbench.store.runs.transcripts import read_transcript


class Importer:
    """Imports into one round of a study in `folder`."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.round = self.folder / "benchmarks/mine/v1"

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def __call__(self, *arguments, exits=0):
        """All that the command said."""
        words = ["import", *map(str, arguments), "--into", str(self.round)]
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == exits, done.output
        return done.output

    def refused(self, *arguments, exits=1):
        """The message of an import that must change nothing."""
        before = self.contents()
        said = self(*arguments, exits=exits)
        assert self.contents() == before
        return said

    def contents(self):
        study = self.folder / "benchmarks"
        return {
            path: path.is_file() and path.read_bytes() for path in [*study.rglob("*"), study] if path.exists()
        }

    @property
    def stored(self):
        stored = read_round(self.round)
        assert (stored.problems, list(stored.strays)) == ((), [])
        return stored

    @property
    def records(self):
        """By `arm/task/seed`."""
        return {"/".join(map(str, run.key[1:])): run.record for run in self.stored.runs}

    def outcomes(self):
        return {name: record.outcome for name, record in self.records.items()}

    def run(self, name):
        return next(run for run in self.stored.runs if "/".join(map(str, run.key[1:])) == name)

    def transcript(self, name):
        return read_transcript(self.run(name).transcript_path, "command")


def harbor_trial(task, reward=1, *, name=None, model="m1", agent="coder", minute=0, **changes):
    name = name or f"{task.rpartition('/')[2]}__{agent}{model}{minute}"
    times = {"started_at": f"2026-01-02T03:{minute:02}:00Z", "finished_at": f"2026-01-02T03:{minute:02}:30Z"}
    rewards = reward if isinstance(reward, dict) else {"reward": reward}
    return {
        "id": name,
        "task_name": task,
        "trial_name": name,
        "config": {"agent": {"name": agent}},
        "agent_info": {"name": agent, "version": "1.0", "model_info": model and {"name": model}},
        "agent_result": {"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 7, "cost_usd": 0.25},
        "verifier_result": None if reward is None else {"rewards": rewards},
        "agent_execution": times,
        **times,
    } | changes


def harbor_job(importer, job, *trials):
    for trial in trials:
        importer.write(f"{job}/{trial['trial_name']}/result.json", trial | {"id": f"{job}/{trial['id']}"})
    return importer.folder / job


def inspect_log(
    samples, *, task="quiz", model="m1", solver="generate", created="2026-01-02T03:00:00Z", **changes
):
    about = {"task": task, "model": model, "created": created, "eval_id": f"{task}{model}{solver}{created}"}
    return {"eval": about, "plan": {"steps": [{"solver": solver}]}, "samples": samples} | changes


def inspect_sample(name, value="C", **changes):
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    return {
        "id": name,
        "epoch": 1,
        "input": f"Question {name}",
        "messages": [{"role": "assistant", "content": "An answer."}],
        "scores": {"match": {"value": value}},
        "events": [{"event": "model", "output": {"usage": usage}}],
    } | changes


def promptfoo_row(task, **changes):
    return {
        "provider": {"id": "m1"},
        "prompt": {"label": "ask", "raw": f"Question {task}"},
        "testCase": {"description": task},
        "response": {"output": "An answer."},
        "latencyMs": 900,
        "success": False,
        "failureReason": 1,
    } | changes


def skill_run(name, arm="with_skill", *, eval_id=None, run_number=1, **result):
    about = {"eval_id": eval_id, "eval_name": name, "configuration": arm, "run_number": run_number}
    return about | {"result": {"pass_rate": 0.5, "passed": 1, "total": 2} | result}


def plugin_run(passed=False, **changes):
    graders = [{"name": "names-file", "passed": passed}]
    return {"passed": passed, "score": float(passed), "costUsd": 0.01, "graders": graders} | changes


def plugin_result(runs):
    graders = [{"name": "judge", "type": "llm"}]
    cases = [{"name": name, "graders": graders, "arms": {"with": [run]}} for name, run in runs.items()]
    return {"schemaVersion": 1, "suite": {}, "cases": cases}


def terminal_trial(task, resolved, mode="unset", **changes):
    about = {"trial_name": f"{task}.1-of-1", "task_id": task}
    return about | {"is_resolved": resolved, "failure_mode": mode} | changes


def zstandard_zip(members, declared=None):
    """As Inspect writes it: method 93, with a large member in several frames."""
    body, directory = b"", b""
    for name, data in members.items():
        packed = b"".join(zstandard.compress(data[start : start + 100]) for start in range(0, len(data), 100))
        sizes = (zlib.crc32(data), len(packed), declared or len(data))
        common = struct.pack("<5H3L2H", 63, 0, 93, 0, 33, *sizes, len(name), 0)
        directory += b"PK\1\2?\0" + common + struct.pack("<3H2L", 0, 0, 0, 0, len(body)) + name.encode()
        body += b"PK\3\4" + common + name.encode() + packed
    end = struct.pack("<4H2LH", 0, 0, len(members), len(members), len(directory), len(body), 0)
    return body + directory + b"PK\5\6" + end
