"""The plugin beside common MkDocs plugins, and under the programs that succeed MkDocs."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from support.sites import REPOSITORY, BuiltPage, build_project, linkcheck, navigation, write_project
from support.studies import RoundFiles, graphbench

V1 = "benchmarks/graph/v1/"
METHOD = f"{V1}METHOD/"
STRICT = {"anchors": "warn", "omitted_files": "warn"}
LINKS = f"[method]({V1}METHOD.md#scope) [run]({V1}runs/alpha/hybrid/t1/1.html) **6**<!-- = runs round=v1 -->"


@pytest.fixture
def files(tmp_path):
    files = RoundFiles(tmp_path).fill(seeds=1)
    files.write("METHOD.md", "# Zebra\n\n## Scope\n\n{{ 6 * 7 }}\n")
    return files


def run(program, root, *arguments):
    result = subprocess.run(
        [sys.executable, "-m", program, *arguments],
        cwd=root,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return root / "site"


def is_whole(titles):
    return {"All rounds", "v1", "Overview", "Runs", "Method"} <= set(titles)


@pytest.mark.parametrize(("structure", "order"), [("suffix", 1), ("folder", -1)])
def test_every_language_links_to_the_one_study(files, tmp_path, structure, order):
    english, german = ("index.md", "index.de.md") if structure == "suffix" else ("en/index.md", "de/index.md")
    up = "" if structure == "suffix" else "../"
    links = LINKS.replace("](", f"]({up}")
    files.write("RESULTS.md", f"[home](/docs/{english})")
    languages = [{"locale": "en", "name": "English", "default": True}, {"locale": "de", "name": "Deutsch"}]
    plugins = ["graphbench", {"i18n": {"docs_structure": structure, "languages": languages}}][::order]
    pages = {english: f"# Home\n\n{links}", german: f"# Start\n\n{links}"}
    write_project(tmp_path, pages, plugins=["search", *plugins], validation=STRICT)
    site = run("mkdocs", tmp_path, "build", "--strict")
    for address in ("", "de/"):
        page = BuiltPage(site, address)
        assert page.link("method") == f"{METHOD}#scope" and page.link("6").startswith(f"{V1}runs/")
        assert is_whole(navigation(site / address)) and "pages.css" in page.html
    assert BuiltPage(site, f"{V1}RESULTS/").link("home") == "./"
    assert not (site / "de/benchmarks").exists()
    found = [one["location"] for one in json.loads((site / "search/search_index.json").read_text())["docs"]]
    assert found.count(METHOD) == 1
    assert (checked := linkcheck(site)).returncode == 0, checked.stdout


def test_a_further_language_names_the_study_pages_in_the_owners_nav(files, tmp_path):
    (tmp_path / "pages.py").write_text("import graphbench\ngraphbench.generate_pages()\n")
    languages = [{"locale": "en", "name": "English", "default": True}, {"locale": "de", "name": "Deutsch"}]
    plugins = [{"gen-files": {"scripts": ["pages.py"]}}, {"i18n": {"languages": languages}}]
    write_project(tmp_path, plugins=plugins, nav=["index.md", f"{V1}METHOD.md"])
    assert navigation(run("mkdocs", tmp_path, "build", "--strict") / "de")[:3] == [
        "Home",
        "Zebra",
        "Benchmarks",
    ]


def test_links_reach_the_pages_that_the_monorepo_plugin_merged(files, tmp_path):
    (tmp_path / "lib/docs").mkdir(parents=True)
    (tmp_path / "lib/mkdocs.yml").write_text("site_name: lib\nnav: [guide.md]\n")
    (tmp_path / "lib/docs/guide.md").write_text("# Guide\n\n## Set & up\n")
    (tmp_path / "lib/docs/plot.png").write_bytes(b"\x89PNG")
    files.write(
        "METHOD.md", "[home](/docs/index.md) [guide](/lib/docs/guide.md#set--up) ![p](/lib/docs/plot.png)"
    )
    nav = ["index.md", {"Lib": "!include ./lib/mkdocs.yml"}, {"Evidence": "benchmarks/"}]
    settings = {"repo_url": REPOSITORY, "edit_uri": "edit/main/docs/", "nav": nav}
    write_project(tmp_path, plugins=["search", "monorepo", "graphbench"], **settings)
    site = run("mkdocs", tmp_path, "build", "--strict")
    page = BuiltPage(site, METHOD)
    assert (page.link("home"), page.link("guide")) == ("./", "lib/guide/#set-up")
    assert page.absolute(page.all("img")[0].get("src")) == "lib/plot.png"
    assert page.all("a[@rel='edit']")[0].get("href") == f"{REPOSITORY}/edit/main/{V1}METHOD.md"
    assert "Evidence" in navigation(site)


@pytest.mark.parametrize(
    ("plugin", "pages", "start"),
    [
        ("awesome-nav", {}, ["Home", "Guide", "Benchmarks"]),
        (
            "awesome-nav",
            {".nav.yml": "nav: [index.md, Evidence: benchmarks, guide.md]"},
            ["Home", "Evidence"],
        ),
        (
            "literate-nav",
            {"SUMMARY.md": "* [Home](index.md)\n* [Guide](guide.md)"},
            ["Home", "Guide", "Benchmarks"],
        ),
        (
            "literate-nav",
            {"SUMMARY.md": "* [Home](index.md)\n* [Evidence](benchmarks/)\n* [Guide](guide.md)"},
            ["Home", "Evidence"],
        ),
        ("section-index", {}, ["Home", "Guide", "Benchmarks"]),
    ],
)
def test_the_section_is_whole_in_a_navigation_that_a_plugin_builds(files, tmp_path, plugin, pages, start):
    pages = {"index.md": "# Home", "guide.md": "# Guide"} | pages
    write_project(tmp_path, pages, plugins=["graphbench", plugin], validation=STRICT)
    site, warnings = build_project(tmp_path)
    titles = navigation(site)
    assert warnings == []
    assert titles[: len(start) + 1] == [*start, "All rounds"] and is_whole(titles)
    assert titles.count("Method") == 1


def test_a_minifier_and_macros_leave_the_study_whole(files, tmp_path):
    plugins = ["search", "macros", {"minify": {"minify_html": True}}, "graphbench"]
    site, warnings = build_project(write_project(tmp_path, plugins=plugins, repo_url=REPOSITORY))
    html = (site / METHOD / "index.html").read_text()
    assert warnings == [] and "{{ 6 * 7 }}" in html
    assert "class=md-source" in html and "data-md-component=source" not in html
    # As the manual says, other plugins never see a run's page.
    assert 'class="' in (site / V1 / "runs/alpha/hybrid/t1/1.html").read_text()


def test_a_mirrored_page_has_the_date_of_its_source(files, tmp_path):
    dates = {"git-revision-date-localized": {"type": "iso_date"}}
    write_project(tmp_path, plugins=["graphbench", dates])
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", "-C", tmp_path]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add", "--date", "2020-01-02T12:00Z"]):
        subprocess.run([*git, *arguments], check=True, env={"PATH": os.environ["PATH"]})
    site = run("mkdocs", tmp_path, "build", "--strict")
    assert "2020-01-02" in BuiltPage(site, METHOD).text


def test_a_plugin_that_publishes_sources_gets_none_of_the_studys(files, tmp_path):
    (tmp_path / "copy.py").write_text(
        "def on_post_page(output, page, config):\n    return output + open(page.file.abs_src_path).read()\n"
    )
    site, _ = build_project(write_project(tmp_path, hooks=["copy.py"]))
    assert "# Home" in BuiltPage(site, "").html and "# Zebra" not in BuiltPage(site, METHOD).html


def test_properdocs_builds_the_study(files, tmp_path):
    write_project(tmp_path, {"index.md": f"# Home\n\n{LINKS}"}, validation=STRICT)
    site = run("properdocs", tmp_path, "build", "--strict", "-f", "mkdocs.yml")
    assert is_whole(navigation(site)) and "Zebra" in BuiltPage(site, METHOD).text
    assert (site / BuiltPage(site, "").link("run")).is_file()


def test_zensical_skips_the_plugin_and_the_manuals_command_adds_the_study(files, tmp_path, checkout):
    guide = (checkout / "docs/guides/existing-site.md").read_text()
    first, second = guide.partition("```console\nzensical ")[2].partition("\n```")[0].split("\ngraphbench ")
    settings = yaml.safe_load((write_project(tmp_path) / "mkdocs.yml").read_text())
    assert "graphbench" in settings["plugins"]
    site = run("zensical", tmp_path, *first.split())
    assert not (site / "benchmarks").exists()
    assert graphbench(*second.split(), cwd=tmp_path).returncode == 0
    assert "Zebra" in BuiltPage(site / "evidence", METHOD).text and "Home" in BuiltPage(site, "").text
