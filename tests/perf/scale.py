"""How time, memory and the site grow with the study. It takes several minutes and 5 GB of disk.

Usage: python tests/perf/scale.py [STUDY]

STUDY gives the real transcripts for the size of packed run pages.
"""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import explorer
import inputs
from measuring import GRAPHBENCH, at_most, once, side_by_side

ROUND = "benchmarks/graph/v1"


def build(study, out, *options):
    """Seconds, peak megabytes, and the site's files and bytes."""
    shutil.rmtree(out, ignore_errors=True)
    seconds, megabytes = once([*GRAPHBENCH, "build", study, "--out", out, *options])
    sizes = [path.stat().st_size for path in out.rglob("*") if path.is_file()]
    return seconds, megabytes, len(sizes), sum(sizes)


def many_tasks(scratch):
    few, many = (inputs.make_large(scratch / f"tasks-{n}", tasks=n, seeds=1) for n in (400, 4000))
    for verb in ("verdict", "check"):
        (short, _), (long, _) = side_by_side(*([*GRAPHBENCH, verb, one] for one in (few, many)), repeats=3)
        yield at_most(f"`{verb}`, 4,000 tasks over 400 ({long:.1f} s)", long / short, 10, "×")
    build(many, scratch / "site")
    yield from overview(scratch / "site", "4,000 tasks")


def overview(site, size):
    yield at_most(f"Overview, {size}", (site / ROUND / "index.html").stat().st_size / 1e3, 300, " KB")
    with explorer.served(site) as address:
        yield at_most(f"Overview, {size}", explorer.screens(f"{address}/{ROUND}/"), 5, " screens")


def many_rounds(scratch):
    few, many = (
        build(inputs.make_large(scratch / f"rounds-{n}", tasks=10, seeds=1, rounds=n), scratch / "site")
        for n in (10, 90)
    )
    yield at_most(f"Build, 90 rounds over 10 ({many[0]:.1f} s)", many[0] / few[0], 9, "×")
    yield at_most(f"Site, 90 rounds over 10 ({many[3] / 1e6:.0f} MB)", many[3] / few[3], 9, "×")


def many_runs(scratch):
    site = scratch / "site"
    small, large = (inputs.make_large(scratch / f"runs-{n}", tasks=n, providers=2) for n in (556, 5560))
    yield at_most("Packed site, 10,008 runs", build(small, site, "--run-pages", "packed")[2], 2000, " files")
    short = build(small, site)[0]
    long, megabytes, _, _ = build(large, site)
    yield at_most(f"Time for each run, 100,080 over 10,008 ({long:.0f} s)", long / short / 10, 1.15, "×")
    yield at_most("Build, 100,080 runs", megabytes, 1000, " MB")
    yield from overview(site, "100,080 runs")
    with explorer.served(site) as address:
        runs = f"{address}/{ROUND}/runs/"
        yield at_most(
            "Explorer's first load, 100,080 runs", explorer.first_load_bytes(runs) / 1e3, 1000, " KB"
        )
        yield at_most("A filter, 100,080 runs", explorer.filter_milliseconds(runs), 200, " ms")
        explorer.walk_to_a_call(f"{address}/{ROUND}/")


def packing(study, scratch):
    """Less the theme and the rounds' own pages, which weigh the same at any size."""
    site = scratch / "site"
    plain = build(study, site)[3]
    packed = build(study, site, "--run-pages", "packed")[3]
    packs = sum(path.stat().st_size for path in site.glob("**/packed/**/*") if path.is_file())
    replaced = plain - (packed - packs)
    yield at_most(f"Packed pages over plain ones ({replaced / 1e6:.0f} MB)", packs / replaced, 0.2, "×")


def main():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        study = Path(sys.argv[1]).resolve() if sys.argv[1:] else inputs.make_study(scratch / "made")
        print("| Work | Measured | Target | |\n|---|--:|--:|---|")
        met = [*many_tasks(scratch), *many_rounds(scratch), *packing(study, scratch), *many_runs(scratch)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
