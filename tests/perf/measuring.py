"""Timing commands side by side, and printing the rows of the benchmark."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

REPEATS = 5
GRAPHBENCH = [sys.executable, "-m", "graphbench"]
QUIET = os.environ | {"NO_MKDOCS_2_WARNING": "1"}


def megabytes_with_workers(pid):
    """What a process and its children hold now, a shared page counted once. 0 off Linux, where none fork."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        sizes = [Path(f"/proc/{one}/smaps_rollup").read_text() for one in (pid, *children) if children]
    except OSError:
        return 0
    return sum(int(kilobytes) for text in sizes for kilobytes in re.findall(r"\nPss: +(\d+)", text)) / 1e3


def once(command):
    """Wall seconds and peak megabytes of a new process. The system's own peak leaves a worker out."""
    with tempfile.TemporaryFile() as errors, ThreadPoolExecutor(1) as waiter:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors, env=QUIET
        )
        ended, together = waiter.submit(os.wait4, process.pid, 0), 0
        while wait([ended], timeout=0.25).not_done:
            together = max(together, megabytes_with_workers(process.pid))
        seconds = time.perf_counter() - start
        _, status, usage = ended.result()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read().decode()}")
    return seconds, max(together, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def side_by_side(*commands, repeats=REPEATS, before=lambda: None):
    """The median time and highest peak of each. They take turns, so that a busy spell slows them alike."""
    samples = [[] for _ in commands]
    for _ in range(repeats):
        for command, own in zip(commands, samples, strict=True):
            before()
            own.append(once(command))
    return [(statistics.median(s for s, _ in own), max(peak for _, peak in own)) for own in samples]


def report(work, ours, baseline, target, *, most_megabytes=None):
    (seconds, peak), ratio = ours, ours[0] / baseline[0]
    met = ratio <= target and (most_megabytes is None or peak <= most_megabytes)
    limit = f"{target}×" + (f", {most_megabytes} MB" if most_megabytes else "")
    cells = (work, f"{seconds:.2f} s", f"{baseline[0]:.2f} s", f"{ratio:.2f}×", f"{peak:.0f} MB", limit)
    print(f"| {' | '.join(cells)} | {'met' if met else 'MISSED'} |", flush=True)
    return met


def at_most(work, value, target, unit):
    met = value <= target
    digits = 0 if value >= 100 else 2
    cells = (work, f"{value:,.{digits}f}{unit}", f"{target:,}{unit}", "met" if met else "MISSED")
    print(f"| {' | '.join(cells)} |", flush=True)
    return met
