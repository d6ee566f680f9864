"""The harness's own cost: CPU for each run, how much sooner 8 jobs finish than 1, and ending a flood.

Usage: python tests/perf/harness.py
"""

import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.sweeps import Project

PR_SET_CHILD_SUBREAPER = 36
REPEATS = 3
FILES = 50
CPU_RUNS = 200
CPU_TARGET_MS = 30
SLEEPERS, SLEEP_SECONDS = 32, 2
SPEED_UP_TARGET = 7
FLOODS = {
    "short lines": "yes",
    "events": """while :; do echo '{"type": "message", "text": "again"}'; done""",
    "one line": "cat /dev/zero",
}
FLOOD_SECONDS, FLOOD_MB = 5, 600

RESULT = json.dumps({"type": "result", "text": "right.py", "usage": {"input_tokens": 9, "output_tokens": 9}})


def agent(before=""):
    return ["/bin/sh", "-c", f'read -r request; {before} echo "$0"', RESULT]


def measured(work):
    """Wall seconds, and CPU seconds of all the processes that it starts."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    work()
    for child in psutil.Process().children():
        if child.name() == "bwrap":
            child.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def sweep(command, runs, jobs):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder)
        for number in range(FILES - 1):
            project.write(f"src/package{number % 5}/module{number}.py", f"value = {number}\n" * 300)
        project.only_files(
            providers={"mine": {"kind": "command", "command": command}},
            corpus={"path": "../../..", "commit": project.commit()},
            seeds=runs,
            sandbox=True,
        )
        cost = measured(lambda: project.sweep("--jobs", jobs, fresh=True))
        assert [record["verdict"] for record in project.records().values()] == ["pass"] * runs
        return cost


def flood(script):
    """The CPU seconds and peak MB of the sweep's own process."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder)
        (project.bin / "yes").symlink_to(shutil.which("yes"))
        project.only_files(providers={"mine": {"kind": "command", "command": agent(f"{script};")}})
        peak = 0
        with project.started() as process:
            watched = psutil.Process(process.pid)
            while watched.status() != psutil.STATUS_ZOMBIE:
                peak = max(peak, watched.memory_info().rss)
                time.sleep(0.005)
            seconds = sum(watched.cpu_times()[:2])
        assert "printed more than" in project.record()["diagnostic"]
        return seconds, peak / 1e6


def agents_alone():
    for _ in range(CPU_RUNS):
        subprocess.run(agent(), input=b"{}\n", capture_output=True, check=True)


def main():
    if sys.platform == "linux":  # a sandbox's first process outlives its parent, and would go uncounted
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    whole = statistics.median(sweep(agent(), CPU_RUNS, 1)[1] for _ in range(REPEATS))
    agents = statistics.median(measured(agents_alone)[1] for _ in range(REPEATS))
    cpu_ms = (whole - agents) / CPU_RUNS * 1000
    one, eight = (sweep(agent(f"sleep {SLEEP_SECONDS};"), SLEEPERS, jobs)[0] for jobs in (1, 8))
    rows = [
        (
            f"CPU for each of {CPU_RUNS} runs on {FILES} files, start-up included, the agent's left out",
            f"{cpu_ms:.1f} ms ({cpu_ms / CPU_TARGET_MS:.2f}× the target of {CPU_TARGET_MS} ms)",
            cpu_ms <= CPU_TARGET_MS,
        ),
        (
            f"8 jobs against 1, {SLEEPERS} agents that sleep {SLEEP_SECONDS} s, start-up included",
            f"{one / eight:.2f}× sooner ({eight:.1f} s against {one:.1f} s; target {SPEED_UP_TARGET}×)",
            one / eight >= SPEED_UP_TARGET,
        ),
    ]
    for name, script in FLOODS.items():
        seconds, megabytes = flood(script)
        result = f"{seconds:.1f} s of CPU, {megabytes:.0f} MB (targets {FLOOD_SECONDS} s, {FLOOD_MB} MB)"
        met = seconds <= FLOOD_SECONDS and megabytes <= FLOOD_MB
        rows.append((f"Ending an agent that prints without end ({name})", result, met))
    print(f"The harness, on {os.cpu_count()} cores:")
    for work, result, met in rows:
        print(f"  {work}: {result}: {'met' if met else 'MISSED'}")
    return 0 if all(met for *_, met in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
