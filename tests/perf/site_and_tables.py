"""The speed of tables and builds, each as a ratio to a baseline measured beside it.

Usage: python tests/perf/site_and_tables.py [STUDY]
"""

import compileall
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import inputs
from measuring import GRAPHBENCH, QUIET, REPEATS, report, side_by_side

import graphbench

PARSE_EVERYTHING = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("runs/[!_]*/*/*/*.json"):
    text = path.read_text()
    for piece in text.split("\\n") if "transcript" in path.name else [text]:
        try:
            json.loads(piece)
        except ValueError:
            pass
"""


def size(folder):
    records = [path for path in folder.glob("**/runs/[!_]*/*/*/*.json") if path.stem.isdigit()]
    return len(records), sum(path.stat().st_size for path in folder.glob("**/runs/**/*.json"))


def tables(study, scratch):
    largest = max(study.glob("*/[vV][0-9]*"), key=size)
    big = inputs.repeat_runs(largest, scratch / "tables/graph/v1", max(1, round(1800 / size(largest)[0])))
    runs, stored = size(big)
    aggregate = [*GRAPHBENCH, "aggregate", big]
    parse = [sys.executable, "-c", PARSE_EVERYTHING, big]
    baseline, everything, primary = side_by_side(parse, aggregate, [*aggregate, "--table", "primary"])
    yield report(f"`aggregate`, {runs:,} runs, {stored / 1e6:.0f} MB", everything, baseline, 1.0)
    yield report("`aggregate --table primary`", primary, baseline, 0.8)


def builds(study, scratch):
    out = scratch / "out"

    def clear():
        shutil.rmtree(out, ignore_errors=True)

    def build(source):
        return [*GRAPHBENCH, "build", source, "--out", out]

    plain = [
        sys.executable,
        "-m",
        "mkdocs",
        "build",
        "-f",
        inputs.markdown_only(study, scratch / "plain"),
        "-d",
        out,
    ]
    baseline, cold = side_by_side(plain, build(study), before=clear)
    yield report(f"Cold `build`, {size(study)[0]:,} runs", cold, baseline, 3.5)
    openings = [opening(study) for _ in range(REPEATS)]
    opened = statistics.median(seconds for seconds, _ in openings), max(peak for _, peak in openings)
    yield report("`serve`, until the overview opens", opened, baseline, 2.5)
    for change, measured in rebuilds(inputs.repeat_runs(study, scratch / "served/benchmarks", 1)).items():
        yield report(f"Rebuild after {change}", measured, baseline, 1.0)
    tenfold = inputs.repeat_runs(study, scratch / "tenfold/benchmarks", 10)
    single, large = side_by_side(build(study), build(tenfold), repeats=3, before=clear)
    yield report(f"Cold `build`, {size(tenfold)[0]:,} runs", large, single, 8, most_megabytes=400)


class Server:
    """`graphbench serve`, once it listens. Afterwards, `peak` is its megabytes."""

    def __init__(self, study):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        command = [*GRAPHBENCH, "serve", study, "--dev-addr", self.address]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=QUIET)

    def __enter__(self):
        self.wait_for("Serving on")
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.peak = os.wait4(self.process.pid, 0)[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

    def wait_for(self, words):
        if not any(words in line for line in self.process.stderr):
            sys.exit(f"The server ended before it said '{words}'.")
        return time.perf_counter()


def opening(study):
    newest = max(study.glob("*/[vV][0-9]*")).relative_to(study).as_posix().lower()
    direct, start = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.perf_counter()
    with Server(study) as server, direct.open(f"http://{server.address}/benchmarks/{newest}/") as page:
        page.read()
        seconds = time.perf_counter() - start
    return seconds, server.peak


def rebuilds(study):
    """From the moment that a real server sees the change to the moment that it reloads the browser."""
    document = max(study.glob("*/*/METHOD.md"), default=None) or max(study.rglob("*.md"))
    record = max(path for path in study.glob("**/runs/[!_]*/*/*/*.json") if path.stem.isdigit())

    def edit(number):
        document.write_text(f"{document.read_text()}\nEdit {number}.\n")

    def add(number):
        transcript = record.with_name(f"{record.stem}.transcript.json")
        if transcript.exists():
            shutil.copyfile(transcript, record.with_name(f"{900 + number}.transcript.json"))
        added = json.loads(record.read_text()) | {"seed": 900 + number}
        record.with_name(f"{900 + number}.json").write_text(json.dumps(added))

    times = {"editing a METHOD": [], "adding a run": []}
    with Server(study) as server:
        for number in range(REPEATS):
            for change, own in zip((edit, add), times.values(), strict=True):
                time.sleep(1)
                change(number)
                start = server.wait_for("Detected file changes")
                own.append(server.wait_for("Reloading browsers") - start)
    return {change: (statistics.median(own), server.peak) for change, own in times.items()}


def start_up():
    baseline, ours = side_by_side([sys.executable, "-c", "import pandas"], [*GRAPHBENCH, "--help"])
    yield report("`graphbench --help`", ours, baseline, 0.4)


def main():
    # As installing does, and has done for the baselines. PYTHONDONTWRITEBYTECODE would leave it undone.
    compileall.compile_dir(Path(graphbench.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        study = Path(sys.argv[1]).resolve() if sys.argv[1:] else inputs.make_study(scratch / "made")
        if not size(study)[0]:
            sys.exit(f"{study} has no runs. Give a study's benchmarks folder.")
        print("| Work | Time | Baseline | Ratio | Peak memory | Target | |\n|---|--:|--:|--:|--:|--:|---|")
        met = [*tables(study, scratch), *builds(study, scratch), *start_up()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
