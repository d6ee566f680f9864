from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.model.record import RunKey
from graphbench.model.secrets import Redactor
from graphbench.site.addresses import RoundAddresses

from support.run_pages import selection_of

ROUND = RoundAddresses("benchmarks/graph/v3")
AWKWARD = [
    "..",
    ".",
    "index",
    "INDEX",
    "a/b",
    "a b",
    "a-b",
    "a\\b",
    "_x",
    ".x",
    "con",
    "a?b#c",
    "<b>",
    "x" * 300,
]
names = st.sampled_from(AWKWARD) | st.text(min_size=1)


def test_the_published_addresses():
    assert (ROUND.page("index"), ROUND.page("overview")) == ("benchmarks/", "benchmarks/graph/v3/")
    assert ROUND.page("tables") == "benchmarks/graph/v3/tables/"
    assert ROUND.explorer() == "benchmarks/graph/v3/runs/"
    assert ROUND.task("find-it") == "benchmarks/graph/v3/tasks/find-it.html"
    assert (
        ROUND.run(RunKey("codex", "hybrid", "café", 2))
        == "benchmarks/graph/v3/runs/codex/hybrid/caf%C3%A9/2.html"
    )
    assert ROUND.task("a b") == "benchmarks/graph/v3/tasks/a-b~c8687a08aa.html"


def test_without_directory_urls_every_address_is_a_file():
    flat = RoundAddresses("b", directory_urls=False)
    assert [flat.page("overview"), flat.page("tables"), flat.page("tasks")] == [
        "b/index.html",
        "b/tables.html",
        "b/tasks/index.html",
    ]
    assert flat.explorer({"seed": ("1",)}) == "b/runs/index.html?seed=1"


@given(names, names)
def test_any_name_gets_one_safe_file_of_its_own(name, other):
    folder, _, file = ROUND.task_path(name).rpartition("/")
    assert folder == "benchmarks/graph/v3/tasks"
    assert file.lower() not in ("index.html", "con.html")
    assert file[0] not in "._" and not set(file) & set('\\:*?"<>|# %') and len(file.encode()) <= 255
    assert unquote(ROUND.task(name)) == ROUND.task_path(name)
    assert (ROUND.task_path(name) == ROUND.task_path(other)) == (name == other)


@given(st.lists(names, min_size=1, max_size=3), names)
def test_a_selection_survives_the_address(tasks, arm):
    assert selection_of(ROUND.explorer({"task": tuple(tasks), "arm": (arm,)})) == {
        "task": tasks,
        "arm": [arm],
    }


def test_a_key_without_values_is_kept_so_that_it_selects_nothing():
    assert ROUND.explorer({"task": ()}).endswith("?task=")


def test_a_key_that_the_explorer_would_ignore_is_refused():
    with pytest.raises(ValueError):
        ROUND.explorer({"colour": ("red",)})


def test_a_redacted_name_stays_out_of_addresses():
    hidden = RoundAddresses("b", redactor=Redactor(("acme",)))
    assert "acme" not in hidden.task("acme-1") + hidden.explorer({"task": ("acme-1",)})
    assert hidden.task("acme-1") != hidden.task("acme-2")
