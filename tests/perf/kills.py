"""Kills a sweep 200 times, runs the same command after each, and fails on any finding or repeated run.

Usage: python tests/perf/kills.py [KILLS]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.kills import RUNS, kill_and_resume

if __name__ == "__main__":
    times, stored = int(sys.argv[1]) if sys.argv[1:] else 200, Counter()
    with tempfile.TemporaryDirectory() as folder:
        for count in kill_and_resume(folder, times=times, seed=11):
            stored[count] += 1
            print(".", end="\n" * (stored.total() % 50 == 0), file=sys.stderr, flush=True)
    print(f"{stored.total()} kills left no finding and repeated no stored run.")
    print(f"Kills by runs stored, of {RUNS}: {dict(sorted(stored.items()))}")
