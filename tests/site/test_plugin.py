import json
import re

import pytest
from mkdocs.exceptions import Abort

from graphbench.model.errors import GraphbenchError
from graphbench.site.generate import generate_pages

from support.sites import (
    REPOSITORY,
    BuiltPage,
    build_project,
    files_of,
    linkcheck,
    mkdocs,
    navigation,
    write_project,
)
from support.studies import RoundFiles, cost_rule


def test_the_plugin_and_the_gen_files_line_give_the_same_site(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    files = RoundFiles(tmp_path).fill(seeds=1)
    files.config(rule=cost_rule())
    files.write("METHOD.md", "# Method of acme\n")
    (tmp_path / "pages.py").write_text("import graphbench\ngraphbench.generate_pages(redact=['acme'])\n")
    settings = {"repo_url": f"{REPOSITORY}.git", "edit_uri_template": "edit/main/docs/{path}"}
    sites = []
    for plugin in ({"graphbench": {"redact": ["acme"]}}, {"gen-files": {"scripts": ["pages.py"]}}):
        write_project(tmp_path, plugins=["search", plugin], **settings)
        result = mkdocs(tmp_path, "build", "--strict")
        assert result.returncode == 0, result.stderr
        sites.append(files_of(tmp_path / "site"))
    assert sites[0] == sites[1]
    assert (
        f"{REPOSITORY}/edit/main/benchmarks/graph/v1/METHOD.md".encode()
        in sites[1]["benchmarks/graph/v1/METHOD/index.html"]
    )
    assert list(files_of(tmp_path / "docs")) == ["index.md"]
    assert len({path.stat().st_mode for path in (tmp_path / "site/benchmarks").rglob("*.html")}) == 1


def test_generate_pages_outside_a_build_is_refused():
    with pytest.raises(GraphbenchError, match="only during a MkDocs build"):
        generate_pages()


def test_navigation_is_automatic_with_the_newest_round_first(tmp_path):
    for name in ("v2", "v9", "V10"):
        RoundFiles(tmp_path, name).write("METHOD.md", "# Findable zebra\n")
    site, _ = build_project(write_project(tmp_path, {"index.md": "# Home", "guide.md": "# Guide"}))
    titles = navigation(site)
    assert titles[:4] == ["Home", "Guide", "Benchmarks", "All rounds"]
    assert [title for title in titles if re.fullmatch(r"v\d+", title)] == ["v10", "v9", "v2"]
    index = json.loads((site / "search/search_index.json").read_text())
    assert "benchmarks/graph/v10/METHOD/" in [d["location"] for d in index["docs"] if "zebra" in d["title"]]


def test_the_owners_nav_places_the_section_and_keeps_its_own_entries(tmp_path):
    RoundFiles(tmp_path).fill(seeds=1).write("METHOD.md", "# M\n\n## Scope\n")
    nav = ["index.md", {"Evidence": "benchmarks/"}, {"How": "benchmarks/graph/v1/METHOD.md"}]
    home = "# Home\n\n[m](benchmarks/graph/v1/METHOD.md#scope) [r](benchmarks/graph/v1/runs/index.html)"
    write_project(
        tmp_path, {"index.md": home}, nav=nav, validation={"anchors": "warn", "omitted_files": "warn"}
    )
    site, warnings = build_project(tmp_path)
    titles = navigation(site)
    assert (titles[1], titles[-1], "Method" in titles, warnings) == ("Evidence", "How", False, [])


@pytest.mark.parametrize("name", ["benchmarks/index.md", "benchmarks.md", "benchmarks/graph/v1/METHOD.md"])
def test_a_name_clash_is_an_error(tmp_path, caplog, name):
    RoundFiles(tmp_path).write("METHOD.md", "# M\n")
    with pytest.raises(Abort):
        build_project(write_project(tmp_path, {"index.md": "# Home", name: "# Mine"}))
    assert f"the site's own {name}" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"study": "gone"}, "no study here"),
        ({"study": "docs"}, "docs_dir"),
        ({"redact": ["("]}, "regular expression"),
    ],
)
def test_a_bad_option_is_named(tmp_path, caplog, options, message):
    RoundFiles(tmp_path)
    with pytest.raises(Abort):
        build_project(write_project(tmp_path, plugins=[{"graphbench": options}]))
    assert message in caplog.text


@pytest.mark.parametrize("self_contained", [True, False])
def test_materials_own_outside_requests_are_off_unless_asked_for(tmp_path, self_contained):
    RoundFiles(tmp_path)
    plugins = [{"graphbench": {"self_contained": self_contained}}]
    site, _ = build_project(write_project(tmp_path, plugins=plugins, repo_url=REPOSITORY))
    for page in ("index.html", "404.html"):
        html = (site / page).read_text(encoding="utf-8")
        assert ("fonts.googleapis" in html, 'data-md-component="source"' in html) == (not self_contained,) * 2


HOME = """# Home

Passed **100%**<!-- = pass_rate round=v1 arm=hybrid --> of runs. `**1**<!-- = runs -->`

!!! note

    There were **7**<!-- = runs round=v1 --> runs, and **1**<!-- = nonsense round=v1 -->.

<!-- graphbench: table utilization round=v1 -->
<!-- /graphbench -->
"""


def test_handwritten_pages_use_marked_numbers_and_blocks(tmp_path):
    RoundFiles(tmp_path).fill(providers=["scripted"], seeds=1)
    site, warnings = build_project(
        write_project(tmp_path, {"index.md": HOME}, markdown_extensions=["admonition"])
    )
    page = BuiltPage(site, "")
    assert page.link("100%").startswith("benchmarks/graph/v1/runs/?arm=hybrid")
    assert "There were 6 corrected: the text says 7 runs" in page.text and "**1**<!-- = runs -->" in page.text
    assert len(page.all("tbody/tr")) == 3
    assert len(page.all("p[@class='gb-notice']")) == 1
    assert len(warnings) == 2
    assert "index.md:7: the page says 7 and the records give 6" in warnings[0]
    assert "index.md:7: " in warnings[1] and "nonsense" in warnings[1]


def test_the_link_check_fails_on_a_planted_link_and_a_planted_anchor(tmp_path):
    RoundFiles(tmp_path).fill(seeds=1)
    site, _ = build_project(write_project(tmp_path))
    assert linkcheck(site).returncode == 0
    for href in ("benchmarks/graph/v7/", "benchmarks/graph/v1/#no-such-anchor", "assets/"):
        (site / "planted.html").write_text(f'<a href="{href}">x</a>')
        result = linkcheck(site)
        assert result.returncode != 0 and href.strip("/").split("/")[-1] in result.stdout


def test_the_navigation_names_documents_in_folders_by_their_titles(tmp_path):
    files = RoundFiles(tmp_path).fill(seeds=1)
    files.write("notes/a.md", "# Notes on ghp\\_" + "a1" * 18)
    files.write("../../latency/README.md", "# Cold start\n")
    files.write("../../latency/old/README.md", "# Cold start\n")
    files.write("../../latency/untitled.md", "Text\n")
    site, _ = build_project(write_project(tmp_path))
    expected = [
        "Notes on [redacted]",
        "Cold start",
        "latency/untitled.md",
        "Cold start (latency/old/README.md)",
    ]
    assert [title for title in navigation(site)[-6:] if title != "History"] == [*expected, "For the authors"]


def test_a_page_lists_the_newest_rounds_and_its_own(tmp_path):
    for number in range(1, 13):
        RoundFiles(tmp_path, f"v{number}").write("METHOD.md", "# M\n")
    site, _ = build_project(write_project(tmp_path))
    newest = [f"v{number}" for number in range(12, 2, -1)]
    for address, expected in (("", newest), ("benchmarks/graph/v1/METHOD", [*newest, "v1"])):
        assert [title for title in navigation(site / address) if re.fullmatch(r"v\d+", title)] == expected
    assert BuiltPage(site, "benchmarks/").link("v1") == "benchmarks/graph/v1/"
