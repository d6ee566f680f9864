import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.checks.refreshing import refresh
from graphbench.checks.targets import subjects_of

from support.findings import errors
from support.studies import RoundFiles, cost_rule, graphbench

TEXT = (
    "---\ntitle: Café\n---\n\tkept  \n\n**{}**<!-- = runs --> and `{}`<!-- = pass_rate -->\n\n"
    "> <!-- graphbench: table ratios task=t1 arm=hybrid -->\n{}> <!-- /graphbench -->\n\n"
    "`**0**<!-- = runs -->`"
)
TABLE = "> | provider | task | arm | ratio |\n> |---|---|---|---:|\n> | alpha | t1 | hybrid | 1.00× |\n"
STALE, FRESH = TEXT.format("9", "?", "> old\n"), TEXT.format("12", "100%", TABLE)


@pytest.fixture
def files(tmp_path):
    return RoundFiles(tmp_path).fill()


def refreshed(path):
    return refresh(subjects_of(str(path)), write=True)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (b"", "cp1252")],
)
def test_no_other_byte_changes(files, mark, codec, line_end):
    path = files.write("RESULTS.md", mark + STALE.replace("\n", line_end).encode(codec))
    assert len(refreshed(files.path).drift) == 3
    assert path.read_bytes() == mark + FRESH.replace("\n", line_end).encode(codec)
    assert refreshed(files.path).drift == []
    assert errors(files) == []


def test_mixed_line_ends_and_bytes_of_no_encoding_survive(files):
    path = files.write("RESULTS.md", b"a\x81\r\nb\rc **1**<!-- = runs -->\nd")
    refreshed(files.path)
    assert path.read_bytes() == b"a\x81\r\nb\rc **12**<!-- = runs -->\nd"


def test_check_fails_on_drift_and_writes_nothing(files):
    path = files.write("RESULTS.md", STALE)
    done = graphbench("refresh", "--check", cwd=files.study.parent)
    assert (done.returncode, path.read_bytes()) == (1, STALE.encode())
    assert done.stdout.startswith("benchmarks/graph/v1/RESULTS.md:6: 9 → 12\n")
    assert graphbench("refresh", files.study).returncode == 0
    assert graphbench("refresh", "--check", files.path).returncode == 0


def test_a_bad_marker_fails_with_its_place_and_the_rest_is_refreshed(files):
    path = files.write("RESULTS.md", "**1**<!-- = runs -->\n**1**<!-- = rusn -->")
    done = graphbench("refresh", files.path)
    assert done.returncode == 1
    assert "RESULTS.md:2: unknown quantity 'rusn'" in done.stderr
    assert path.read_text() == "**12**<!-- = runs -->\n**1**<!-- = rusn -->"


def test_a_frozen_round_is_left_alone_until_explained(files):
    files.write("README.md", "# v1 (frozen)")
    path = files.write("RESULTS.md", "**1**<!-- = runs -->")
    assert len(refreshed(files.study).frozen) == 1
    files.write("CORRECTIONS.md", "- `stale-number` RESULTS.md:1: there are **?**<!-- = runs -->.")
    assert refreshed(path).frozen == []
    assert len(refreshed(files.study).drift) == 1
    assert path.read_text() == "**1**<!-- = runs -->"


def test_numbers_are_not_written_from_damaged_evidence(files):
    files.write("runs/alpha/hybrid/t1/1.json", "{")
    path = files.write("RESULTS.md", "**12**<!-- = runs -->")
    assert "hybrid/t1/1.json" in str(refreshed(files.path).problems[0])
    assert path.read_text() == "**12**<!-- = runs -->"


def test_pages_outside_the_rounds_name_theirs(files):
    readme, page = files.study / "README.md", files.study.parent / "index.md"
    for path in (readme, page):
        path.write_text("**?**<!-- = runs round=v1 -->")
    assert graphbench("refresh", files.study, page).returncode == 0
    assert readme.read_text() == page.read_text() == "**12**<!-- = runs round=v1 -->"


def test_an_agents_words_stay_text_in_a_block(files):
    key = "sk-ant-" + "Zq8" * 12
    files.run(verdict="fail", oracle_reason=f"a | b\n<!-- /graphbench --> **1**<!-- = x --> [c](gone) {key}")
    files.write("RESULTS.md", "<!-- graphbench: table failures -->\n<!-- /graphbench -->")
    refreshed(files.path)
    assert [(one.code, one.path.name) for one in errors(files)] == [("secret", "1.json")]


@pytest.fixture(scope="module")
def reused(tmp_path_factory):
    files = RoundFiles(tmp_path_factory.mktemp("refresh")).fill(seeds=1)
    files.config(rule=cost_rule())
    return files


BLOCKS = [f"<!-- graphbench: {name} -->\n" for name in ("verdict", "scope", "caveats", "table cost")]
PIECES = [*BLOCKS, *(f"{block}<!-- /graphbench -->\n" for block in BLOCKS), "<!-- /graphbench -->\n"]
PIECES += [
    "**?**<!-- = runs -->",
    "`1`<!-- = pass_rate -->",
    "\n",
    "\r\n",
    "\n\n",
    "> ",
    "- ",
    "  ",
    "é ",
    "| ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_refreshing_any_text_settles_at_once_and_keeps_its_markers(reused, text):
    path = reused.write("RESULTS.md", text)
    first = refreshed(path)
    second = refreshed(path)
    assert second.drift == []
    assert len(second.problems) == len(first.problems)
    assert first.drift or path.read_bytes() == text.encode()


def test_an_empty_block_is_drift_only_once_the_round_has_run(tmp_path):
    files = RoundFiles(tmp_path)
    files.write("RESULTS.md", "<!-- graphbench: scope -->\n<!-- /graphbench -->\n")
    assert graphbench("refresh", "--check", files.path).returncode == 0
    files.run()
    assert graphbench("refresh", "--check", files.path).returncode == 1
