"""Importing 10,000 Harbor trials, against parsing their files with the standard library.

Usage: python tests/perf/imports.py [TRIALS]
"""

import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from measuring import GRAPHBENCH, report, side_by_side

from support.imports import Importer, harbor_trial

TRIALS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
ARMS, REPEATS, STEPS = ("plain", "skill"), 5, 20
PARSE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.json"):
    json.loads(path.read_bytes())
"""


def trajectory(chance):
    """About 130 KB, most of it tool output, as a coding agent's is."""

    def text(lines):
        return "".join(
            f'{n:4}  value_{chance.getrandbits(24)} = load("part", {n})  # ✓\n' for n in range(lines)
        )

    steps = [{"source": "user", "message": text(60)}]
    for number in range(STEPS):
        call = {"tool_call_id": f"c{number}", "function_name": "shell", "arguments": {"command": "cat a.py"}}
        steps.append(
            {
                "step_id": number + 2,
                "timestamp": "2026-01-02T03:04:05.678Z",
                "source": "agent",
                "message": text(3),
                "tool_calls": [call],
                "observation": {"results": [{"source_call_id": f"c{number}", "content": text(110)}]},
                "metrics": {"prompt_tokens": 2000 * number, "completion_tokens": 200, "cached_tokens": 100},
            }
        )
    data = {"schema_version": "ATIF-v1.7", "agent": {"name": "coder", "model_name": "m1"}, "steps": steps}
    return json.dumps(data, indent=2, ensure_ascii=False)


def write_jobs(importer):
    chance = random.Random(1)
    transcripts = [trajectory(chance) for _ in range(20)]
    for number in range(TRIALS):
        arm, task = ARMS[number % len(ARMS)], number // (len(ARMS) * REPEATS)
        trial = harbor_trial(f"task-{task}", chance.randint(0, 1), name=f"trial-{number}", minute=number % 60)
        importer.write(f"jobs/{arm}/trial-{number}/result.json", json.dumps(trial, indent=4))
        importer.write(f"jobs/{arm}/trial-{number}/agent/trajectory.json", chance.choice(transcripts))


def main():
    with tempfile.TemporaryDirectory() as folder:
        importer = Importer(folder)
        write_jobs(importer)
        jobs = importer.folder / "jobs"

        def clear():
            shutil.rmtree(importer.round, ignore_errors=True)
            os.sync()  # or a command would wait for what the one before it wrote

        command = [*GRAPHBENCH, "import", *(f"{arm}={jobs / arm}" for arm in ARMS), "--into", importer.round]
        parsing, importing = side_by_side(
            [sys.executable, "-c", PARSE, jobs], command, repeats=3, before=clear
        )
        assert len(list(importer.round.glob("runs/*/*/*/*.transcript.json"))) == TRIALS
    print("| Work | Time | Parsing its files | Ratio | Peak memory | Target | |\n" + "|---" * 7 + "|")
    met = report(f"Import {TRIALS:,} Harbor trials", importing, parsing, 3, most_megabytes=500)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
