"""What version 0.1.0 wrote is judged by its values, in a sealed round and in a living one."""

import json
import re

import pytest

from graphbench.store.lifecycle.provenance import harness_provenance

from support.checkouts import CHECKOUT
from support.findings import errors, found
from support.studies import RoundFiles, graphbench, writable_copy


@pytest.fixture
def sealed(tmp_path):
    writable_copy(CHECKOUT / "tests/released/study/benchmarks", tmp_path / "benchmarks")
    return RoundFiles(tmp_path)


@pytest.fixture
def living(sealed):
    (sealed.path / "freeze.json").unlink()
    return sealed


def edit(files, old, new):
    text = (files.path / "RESULTS.md").read_text(encoding="utf-8")
    assert old in text
    files.write("RESULTS.md", text.replace(old, new, 1))


def test_under_an_old_seal_a_figure_that_has_changed_is_a_caveat_with_both_values(sealed):
    assert errors(sealed) == []
    number, table = found(sealed, "stale-number")[0], found(sealed, "stale-table")[0]
    assert re.search(r"It says 30.0% to 90.3%, but the records give [\d.]+% to [\d.]+%", number.found)
    assert re.search(r"_(low|high) is [^,]+, not ", table.found)


def test_under_this_versions_seal_it_is_an_error(sealed):
    ours, path = harness_provenance(), sealed.path / "freeze.json"
    seal = json.loads(path.read_text()) | {"harness_version": ours.version, "harness_commit": ours.commit}
    path.write_text(json.dumps(seal))
    assert {one.code for one in errors(sealed)} == {"stale-number", "stale-table"}


def test_an_old_seal_excuses_no_edit(sealed):
    edit(sealed, "| 61.0% |", "| 71.0% |")
    assert [one.code for one in errors(sealed)] == ["modified"]


def test_refresh_brings_a_living_round_up_to_date(living):
    assert graphbench("refresh", living.path).returncode == 0
    assert "gave no price" not in (living.path / "RESULTS.md").read_text(encoding="utf-8")
    assert found(living, "stale-table") == found(living, "stale-number") == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Verdict: reject", "Verdict: adopt"),
        ("cost: not met", "cost: met"),
        ("| 2.36× | misses", "| 1.36× | misses"),
        ("0.31× to spare | met", "0.31× to spare | not met"),
        ("| 1019 | 1019 |", "| 1019 | 1018 |"),
        ("| scripted | hybrid | 5 | not reported | not reported | 4.3 s | 0.9 s |\n", ""),
        ("| 6.3 s |", "| not reported |"),
        ("| 1 | fail |", "| 1 | error |"),
        ("table cost -->", "table accuracy -->"),
    ],
)
def test_a_wrong_value_in_the_old_words_is_still_an_error(living, old, new):
    before = len(errors(living))
    edit(living, old, new)
    assert [one.code[:5] for one in errors(living)] == ["stale"] * (before + 1)
