"""What a sweep of 200 tasks, each at its own commit of a 50 MB repository, holds in memory and on disk.

Usage: python tests/perf/many_commits.py
"""

import contextlib
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.sweeps import Project

TASKS, JOBS = 200, 4
FILES, FILE_BYTES = 1000, 50_000
CHANGED_FILES = 20
"""In each commit, so that the history holds four times as much as any one commit."""
TARGET_MB = 1000

RESULT = json.dumps({"type": "result", "text": "Done.", "usage": {"input_tokens": 9, "output_tokens": 9}})
AGENT = ["/bin/sh", "-c", 'read -r request; echo fixed >> version; echo "$0"', RESULT]


def make_history(project):
    """The commits, oldest first. In each, the file `version` holds its number."""
    generator = random.Random(1)
    project.git("init", "-q")
    command = ["git", "-c", "pack.compression=1", "fast-import", "--quiet", "--depth=0"]
    with subprocess.Popen(command, cwd=project.root, env=project.env, stdin=subprocess.PIPE) as git:
        for number in range(TASKS):
            changed = generator.sample(range(FILES), CHANGED_FILES) if number else range(FILES)
            files = {f"src/p{n % 40}/m{n}.txt": generator.randbytes(FILE_BYTES // 2).hex() for n in changed}
            git.stdin.write(b"commit refs/heads/history\ncommitter Test <> %d +0000\ndata 0\n" % number)
            for name, text in (files | {"version": f"{number}\n"}).items():
                git.stdin.write(f"M 100644 inline {name}\ndata {len(text)}\n{text}\n".encode())
    return project.git("rev-list", "--reverse", "history").split()


def memory(process):
    """Of the sweep and all that it has started."""
    total = 0
    with contextlib.suppress(psutil.Error):
        total, own = process.memory_info().rss, process.cmdline()
        for child in process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                # Until a child starts its own program, it shows its parent's memory.
                total += child.memory_info().rss if child.cmdline() not in (own, []) else 0
    return total


def disk(*folders):
    total = 0
    for folder in folders:
        for top, _, names in os.walk(folder):
            for name in names:
                with contextlib.suppress(OSError):
                    total += os.lstat(f"{top}/{name}").st_blocks * 512
    return total


def main():
    with tempfile.TemporaryDirectory() as folder:
        project = Project(folder, tasks=())
        for number, commit in enumerate(make_history(project)):
            project.round.write(f"tasks/t{number}/expected", f"{number}\nfixed\n")
            cmd = {
                "shell": '[ "$(cat version)" = "$(cat expected)" ]',
                "files": {"expected": f"t{number}/expected"},
            }
            project.round.task(f"t{number}", corpus={"commit": commit}, oracle={"cmd": cmd})
        project.only_files(providers={"mine": {"kind": "command", "command": AGENT}})
        command = [sys.executable, "-m", "graphbench", "sweep", "--no-probe", "--jobs", str(JOBS)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        before, most_memory, most_disk = resource.getrusage(resource.RUSAGE_CHILDREN), 0, 0
        with psutil.Popen(command, cwd=project.root, env=project.env, **quiet) as sweep:
            while sweep.poll() is None:
                for _ in range(10):
                    most_memory = max(most_memory, memory(sweep))
                    time.sleep(0.1)
                most_disk = max(most_disk, disk(project.tmp, project.home, project.runs))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert [record["verdict"] for record in project.records().values()] == ["pass"] * TASKS
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size = FILES * FILE_BYTES / 1e6
    print(f"A sweep of {TASKS} tasks at {TASKS} commits of {size:.0f} MB in {FILES:,} files, {JOBS} jobs:")
    for what, most in (("memory, with its child processes", most_memory), ("disk", most_disk)):
        met = "met" if most / 1e6 < TARGET_MB else "MISSED"
        print(f"  most {what}: {most / 1e6:,.0f} MB (target under {TARGET_MB:,} MB): {met}")
    print(f"  CPU for each task: {cpu_seconds / TASKS:.2f} s")
    return 0 if max(most_memory, most_disk) / 1e6 < TARGET_MB else 1


if __name__ == "__main__":
    sys.exit(main())
