import os
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.store.files.links import Dead, LinkResolver, Local, Outside
from graphbench.store.files.markdown import read_document


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("links").resolve() / "repository"
    files = {
        ".git/HEAD": "",
        "src/main.py": "",
        "benchmarks/graph/.env": "",
        "benchmarks/graph/v1/METHOD.md": "# M\n\n[a](RESULTS.md#cost--accuracy)\n\n[b](gone.md)\n[c](#nope)",
        "benchmarks/graph/v1/RESULTS.md": "# Cost & accuracy",
        "benchmarks/graph/v1/README.md": "# Read me",
        "benchmarks/graph/v1/mes résultats.md": "",
        "../private.txt": "",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    (root / "benchmarks/graph/v1/out.txt").symlink_to(root.parent / "private.txt")
    return root


def resolve(repository, target):
    return LinkResolver(repository / "benchmarks").resolve(
        repository / "benchmarks/graph/v1/METHOD.md", target
    )


@pytest.mark.parametrize(
    ("target", "path", "fragment"),
    [
        ("./RESULTS.md#Cost--Accuracy", "benchmarks/graph/v1/RESULTS.md", "cost--accuracy"),
        ("/benchmarks/graph/v1/RESULTS.md?plain=1#L1", "benchmarks/graph/v1/RESULTS.md", "L1"),
        ("#user-content-m", "benchmarks/graph/v1/METHOD.md", "m"),
        ("#top", "benchmarks/graph/v1/METHOD.md", ""),
        ("./#read-me", "benchmarks/graph/v1", "read-me"),
        (quote("mes re\u0301sultats.md"), "benchmarks/graph/v1/mes résultats.md", ""),
        ("../../../src/main.py#L3", "src/main.py", "L3"),
    ],
)
def test_a_link_reaches_what_it_does_on_github(repository, target, path, fragment):
    found = resolve(repository, target)
    assert (found.path, found.fragment) == (repository / path, fragment)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("results.md", "did you mean 'RESULTS.md'"),
        ("RESULTS.md#cost-accuracy", "did you mean 'cost--accuracy'"),
        ("../../../../private.txt", "out of the repository"),
        ("javascript:alert(1)", "cannot be followed"),
        ("a%00b/c", "there is no"),
    ],
)
def test_a_dead_link_says_why(repository, target, reason):
    assert reason in resolve(repository, target).reason


@pytest.mark.parametrize("target", ["out.txt", "../.env", "../../../src/main.py"])
def test_what_lies_outside_the_study_or_is_hidden_is_not_publishable(repository, target):
    assert not resolve(repository, target).publishable


def test_dead_links_come_with_their_lines(repository):
    path = repository / "benchmarks/graph/v1/METHOD.md"
    dead = LinkResolver(repository / "benchmarks").dead_links(path, read_document(path))
    assert [(link.target, link.line) for link, _ in dead] == [("gone.md", 5), ("#nope", 6)]


STEPS = ["..", ".", "", "graph", "v1", "benchmarks", "src", "out.txt", "RESULTS.md", "%2e%2e", "#m", "?q"]


@given(st.lists(st.sampled_from(STEPS) | st.text(max_size=4), max_size=8).map("/".join))
def test_no_link_leaves_the_repository_or_publishes_from_outside_the_study(repository, target):
    found = resolve(repository, target)
    assert isinstance(found, Local | Dead | Outside)
    if isinstance(found, Local):
        assert found.path.exists() and found.path.is_relative_to(repository)
        assert not found.publishable or os.path.realpath(found.path).startswith(
            str(repository / "benchmarks")
        )
