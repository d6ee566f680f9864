"""What the released version stored, printed and served still holds. Additions pass, and removals fail.

`record.py` and `record_40ad4c0.py` made the studies and `promised/`, each with its release.
Never change them to make a test pass.
"""

import json
import math
import re
from pathlib import Path

import pytest

from support import release
from support.checkouts import plain_environment
from support.studies import graphbench, writable_copy

HERE = Path(__file__).parent
# These fields stay, and their values may change: sentences; a required argument, which may become optional;
# and the intervals of rates, which the release computed as if the seeds of one task were independent.
MAY_CHANGE = re.compile(
    r"/(summary|headline|message|why_unknown|anomalies/\d+/flags|required"
    r"|\w*(rate|rate_difference)_(low|high)|for_pass_rate_difference)$"
)


def promised(name):
    return json.loads((HERE / f"promised/{name}.json").read_text(encoding="utf-8"))


def broken(before, now, place=""):
    """Each way in which `now` fails to hold all of `before`."""
    if isinstance(before, dict) and isinstance(now, dict):
        for key, value in before.items():
            if key not in now:
                yield f"{place}/{key} is gone"
            elif not MAY_CHANGE.search(f"{place}/{key}"):
                yield from broken(value, now[key], f"{place}/{key}")
    elif isinstance(before, list) and isinstance(now, list):
        if len(now) < len(before):
            yield f"{place} had {len(before)} items and has {len(now)}"
        for index, pair in enumerate(zip(before, now, strict=False)):
            yield from broken(*pair, f"{place}/{index}")
    elif before != now and not (
        isinstance(before, float) and isinstance(now, float) and math.isclose(before, now)
    ):
        yield f"{place} was {before!r} and is {now!r}"


@pytest.fixture
def study(tmp_path):
    return writable_copy(HERE / "study", tmp_path / "study")


def test_the_comparison_allows_additions_and_nothing_else():
    before = {"rows": [{"runs": 2, "rate": 0.5, "summary": "Old words."}], "flag": None}
    assert not list(
        broken(before, {"rows": [before["rows"][0] | {"summary": "New.", "new": 1}], "flag": None})
    )
    assert list(broken(before, {"rows": [{"runs": 2, "rate": 0.51}], "flag": 0})) == [
        "/rows/0/rate was 0.5 and is 0.51",
        "/rows/0/summary is gone",
        "/flag was None and is 0",
    ]
    assert list(broken(before, {"rows": []})) == ["/rows had 1 items and has 0", "/flag is gone"]


def test_commands_flags_plugin_options_and_functions_are_still_there():
    before, now = promised("interface"), release.interface()
    assert list(broken(before, now)) == []
    for name, command in before["commands"].items():
        assert required(now["commands"][name]) <= required(command), name


def required(command):
    parameters = dict(enumerate(command["arguments"])) | command["flags"]
    return {name for name, shape in parameters.items() if shape["required"]}


@pytest.mark.parametrize("name", ["study", "study-40ad4c0"])
def test_each_study_passes_check_and_needs_no_refresh_of_its_sealed_round(tmp_path, name):
    study = writable_copy(HERE / name, tmp_path / name)
    findings = json.loads(release.printed("check", study / "benchmarks", "--format", "json"))
    assert [found for found in findings if found["severity"] == "error"] == []
    sealed = contents(study / release.SEALED)
    release.printed("refresh", study / "benchmarks")
    assert contents(study / release.SEALED) == sealed


def test_the_study_gives_the_same_values_in_the_same_fields(study):
    assert list(broken(promised("values"), release.values(study))) == []


def test_the_site_has_the_same_addresses(study, tmp_path):
    assert set(promised("addresses")) - set(release.addresses(study, tmp_path / "site")) == set()


@pytest.mark.parametrize(("name", "done", "failed"), [("study", 9, 6), ("study-40ad4c0", 8, 0)])
def test_the_half_finished_round_resumes_without_repeating_a_run(tmp_path, name, done, failed):
    study = writable_copy(HERE / name, tmp_path / name)
    runs = study / release.HALF_FINISHED / "runs"
    before = contents(runs)
    assert len(list(runs.glob("scripted/*/*/?.json"))) == done
    swept = graphbench("sweep", "v2", "--no-probe", cwd=study, env=plain_environment())
    assert swept.returncode == 0, swept.stderr
    after = contents(runs)
    assert all(after[path].startswith(data) for path, data in before.items())  # a journal grows

    records = [json.loads(path.read_text()) for path in runs.glob("scripted/*/*/?.json")]
    assert len(records) == 18
    assert sorted(record["verdict"] for record in records) == ["fail"] * failed + ["pass"] * (18 - failed)
    for name in ("corpus_hash", "rule_hash"):
        assert len({record[name] for record in records}) == 1, name
    for name in ("setup_hash", "launch_hash"):
        assert len({(record["arm"], record[name]) for record in records}) == 3, name
    findings = json.loads(release.printed("check", study / "benchmarks", "--format", "json"))
    assert not {one["code"] for one in findings if one["round"] == "v2"} & {"off-plan", "plan-changed"}


def test_amendments_and_imports_of_40ad4c0_still_count():
    def passes(name):
        table = ("aggregate", HERE / "study-40ad4c0/benchmarks" / name, "--table", "accuracy")
        rows = json.loads(release.printed(*table, "--format", "json"))
        return {row["arm"]: (row["passes"], row["runs"]) for row in rows}

    assert passes("graph/v1") == {"no-graph": (6, 6), "graph-only": (6, 6), "hybrid": (5, 5)}
    assert passes("imported/v1") == {"plain": (1, 3), "ours": (3, 3)}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
