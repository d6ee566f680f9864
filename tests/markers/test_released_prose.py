"""What version 0.1.0 wrote is judged by its values, in a sealed round and in a living one."""

import pytest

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


def test_a_living_round_still_passes_and_refresh_brings_its_wording_up_to_date(living):
    assert errors(living) == []
    assert graphbench("refresh", "--check", living.path).returncode == 0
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
        ("| 61.0% |", "| 71.0% |"),
        ("30.0% to 90.3%", "35.0% to 90.3%"),
        ("| 1.80× | 0.49× |", "| 1.80× | 1.49× |"),
        ("solved 2 of 3", "solved 1 of 3"),
        ("(`unbilled`)", ""),
        ("table cost -->", "table accuracy -->"),
    ],
)
def test_a_wrong_value_in_the_old_words_is_still_an_error(living, old, new):
    edit(living, old, new)
    assert [one.code[:5] for one in errors(living)] == ["stale"]
