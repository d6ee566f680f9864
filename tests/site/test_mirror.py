import base64
import re

import pytest
import yaml

from support.sites import REPOSITORY, BuiltPage, build_project, files_of, linkcheck, text_of, write_project
from support.studies import RoundFiles, writable_copy

V1 = "benchmarks/graph/v1/"
METHOD = f"{V1}METHOD/"
EDIT = f"{REPOSITORY}/edit/main/{V1}METHOD.md"


def edit_button(page):
    return page.all("a[@rel='edit']")[0].get("href")


MIRROR_CASES = {
    "list-after-text": lambda page: (
        "Arms tried:" in page.texts("p") and page.texts("ul/li") == ["plain", "graph"]
    ),
    "two-space-nesting": lambda page: page.texts("ul/li/ul/li") == ["alpha", "beta"],
    "escaped-pipe": lambda page: page.texts("td") == ["rg x | wc"],
    "alert": lambda page: page.texts("div[@class='admonition warning']") == ["Warning Only three seeds."],
    "punctuated-heading": lambda page: (
        page.link("go") == "#cost--accuracy" and page.all("h2[@id='cost--accuracy']")
    ),
    "links-into-repo": lambda page: (
        (page.link("script"), page.link("rooted"))
        == (f"{REPOSITORY}/blob/main/benchmarks/graph/scripts/run.py", f"{V1}RESULTS/")
    ),
    "link-text-in-code": lambda page: page.texts("code") == ["[x](../a.md)", "[y](b.md)"],
    "same-page-anchor": lambda page: (page.link("down"), page.link("other")) == ("#scope", f"{V1}RESULTS/#r"),
    "edit-uri-template": lambda page: edit_button(page) == EDIT,
    "edit-path-under-docs": lambda page: edit_button(page) == EDIT,
}


@pytest.mark.parametrize("case", MIRROR_CASES)
def test_shared_mirror_case(case, shared, tmp_path):
    root = writable_copy(shared / "mirror-cases" / case, tmp_path / case)
    extra = root / "extra.yml"
    settings = yaml.safe_load(extra.read_text()) if extra.exists() else {"edit_uri": "edit/main/docs/"}
    site, warnings = build_project(write_project(root, repo_url=REPOSITORY, **settings))
    assert MIRROR_CASES[case](BuiltPage(site, METHOD))
    assert warnings == []


LINKS = """# Cost & <T> accuracy

Arms:
- one
  - nested

[results](RESULTS.md#cost--accuracy) [readme](README.md) [round](./) [benchmark](../) [study](../../)
[tasks](tasks/) [task](tasks/t1.yaml) [runs](runs/alpha/hybrid/) [run](runs/alpha/hybrid/t1/1.transcript.json)
[script](../scripts/run.py#L1) [scripts](../scripts/) [source](../../../src/main.py) [guide](/docs/guide.md)
[odd](<notes/mes résultats #1?.md>) [odd too](notes/mes%20r%C3%A9sultats%20%231%3F.md) [clash](tables.md)
[private](../../../../private.txt) [linked](linked.txt) [hidden](.env) [blob](blob.bin)
![plot](plot.png) ![outer](../../../outer.png)
"""


def linked_study(folder):
    root = folder / "project"
    files = RoundFiles(root).fill(seeds=1)
    files.write("METHOD.md", LINKS.replace("[odd](<notes/mes résultats #1?.md>) ", ""))
    files.write("RESULTS.md", "# Results\n\n## Cost & accuracy\n".encode("utf-16"))
    for name in (
        "README.md",
        "tables.md",
        "index.md",
        "runs.md",
        "notes/mes résultats #1?.md",
        "../README.md",
    ):
        files.write(name, f"# The study's {name}\n")
    files.write("../scripts/run.py", "print('<b>')\n")
    files.write("plot.png", b"\x89PNG\0")
    files.write("blob.bin", b"\1\2\3\4\0PRIVATE")
    for name in (".env", "../../../src/main.py", "../../../outer.png", "../../../../private.txt"):
        files.write(name, "PRIVATE")
    (files.path / "linked.txt").symlink_to(folder / "private.txt")
    (files.path / "linked.md").symlink_to(folder / "private.txt")
    return root


@pytest.fixture(scope="module", params=["in a repository", "without one", "without directory URLs"])
def linked(request, tmp_path_factory):
    settings = {
        "in a repository": {"repo_url": REPOSITORY, "edit_uri": "edit/main/docs/"},
        "without directory URLs": {"use_directory_urls": False},
    }.get(request.param, {})
    root = linked_study(tmp_path_factory.mktemp("linked"))
    site, warnings = build_project(write_project(root, {"index.md": "# Home", "guide.md": "# G"}, **settings))
    address = METHOD if settings.get("use_directory_urls", True) else f"{V1}METHOD.html"
    return site, warnings, BuiltPage(site, address), settings


def test_every_link_on_the_site_leads_somewhere(linked):
    result = linkcheck(linked[0])
    assert result.returncode == 0, result.stdout


def test_links_reach_the_pages_that_stand_for_their_files(linked):
    _, _, page, _ = linked
    expected = {
        "results": f"{V1}RESULTS/#cost--accuracy",
        "readme": f"{V1}README/",
        "round": V1,
        "benchmark": "benchmarks/graph/",
        "study": "benchmarks/",
        "tasks": f"{V1}tasks/",
        "task": f"{V1}tasks/t1/",
        "runs": f"{V1}runs/?provider=alpha&arm=hybrid",
        "run": f"{V1}runs/alpha/hybrid/t1/1/",
        "guide": "guide/",
        "odd too": f"{V1}notes/mes résultats #1?/",
        "clash": f"{V1}tables-1/",
    }
    assert {text: re.sub(r"(/index)?\.html", "/", page.link(text)) for text in expected} == expected
    assert [page.absolute(image.get("src")) for image in page.all("img")] == [f"{V1}plot.png"]


def test_other_files_open_in_the_repository_or_as_plain_copies(linked):
    site, _, page, settings = linked
    banner = (
        f"Mirrored from {V1}METHOD.md. Edit the source document in the repository, not this generated page."
    )
    assert banner in page.text
    if "repo_url" in settings:
        assert page.link("script") == f"{REPOSITORY}/blob/main/benchmarks/graph/scripts/run.py#L1"
        assert page.link("scripts") == f"{REPOSITORY}/tree/main/benchmarks/graph/scripts"
        assert page.link("source") == f"{REPOSITORY}/blob/main/src/main.py"
        assert page.link(f"{V1}METHOD.md") == f"{REPOSITORY}/blob/main/{V1}METHOD.md"
        assert edit_button(page) == EDIT
    else:
        assert (site / page.link("script")).read_text() == "print('<b>')\n"
        assert BuiltPage(site, page.link("scripts")).link("run.py") == page.link("script")
        assert "source (not on this site)" in page.text
        assert (site / page.link(f"{V1}METHOD.md")).read_text().startswith("# Cost & <T>")


def test_nothing_outside_the_study_or_hidden_in_it_is_published(linked):
    site, warnings, page, _ = linked
    assert [name for name, content in files_of(site).items() if b"PRIVATE" in content] == []
    assert "private (dead link)" in page.text
    assert any("METHOD.md:11: broken-link" in warning for warning in warnings)
    assert any("linked.md" in warning for warning in warnings)


def test_a_page_reads_as_on_github_and_its_title_stays_text(linked):
    _, _, page, _ = linked
    assert text_of(page.all("h1")[0]) == "Cost & <T> accuracy"
    assert page.texts("ul/li/ul/li") == ["nested"]
    assert "<T>" not in page.html


def test_an_unreadable_document_has_a_page_that_says_so(tmp_path):
    RoundFiles(tmp_path).write("METHOD.md", "x" * 3_000_000)
    site, warnings = build_project(write_project(tmp_path))
    assert "over the limit" in BuiltPage(site, METHOD).text
    assert any("METHOD.md" in warning for warning in warnings)


def test_markdown_escapes_hide_no_secret(tmp_path):
    body = "a1" * 18
    text = f"# ghp\\_{body}\n\nsk&#45;ant-{body} and corp\\-77\n\nKept: \\_as is\\_\n"
    RoundFiles(tmp_path).write("METHOD.md", text)
    site, warnings = build_project(
        write_project(tmp_path, plugins=["search", {"graphbench": {"redact": ["corp-77"]}}])
    )
    leaks = re.compile(rb"(a1){18}|corp\\?-77")
    assert [name for name, content in files_of(site).items() if leaks.search(content)] == []
    assert "[redacted] and [redacted] Kept: _as is_" in BuiltPage(site, METHOD).text
    assert [re.search(r"md:(\d): secret", warning)[1] for warning in warnings] == ["1", "3"]


def test_a_redacted_name_still_gives_its_numbers_and_links(tmp_path):
    files = RoundFiles(tmp_path).fill(providers=["acme"], seeds=1)
    files.write("acme notes.md", "# Notes\n")
    files.write(
        "METHOD.md",
        "**5**<!-- = runs provider=acme --> [notes](acme%20notes.md) [out](https://example.org/acme)\n\n"
        "<!-- graphbench: table cost provider=acme -->\n<!-- /graphbench -->\n",
    )
    plugins = [{"graphbench": {"redact": ["acme", "project"]}}]
    site, _ = build_project(write_project(tmp_path, plugins=plugins, repo_url=REPOSITORY))
    page = BuiltPage(site, METHOD)
    assert "provider=redacted~" in page.link("6") and len(page.all("tbody/tr")) == 3
    assert "Notes" in BuiltPage(site, page.link("notes")).text
    assert page.link(f"{V1}METHOD.md").startswith(REPOSITORY)
    assert [name for name, content in files_of(site).items() if b"acme" in content + name.encode()] == []


def test_an_svg_is_shown_but_is_never_a_file_that_could_run(tmp_path):
    files = RoundFiles(tmp_path)
    files.write("plot.svg", "<svg><script>run()</script>/home/ann</svg>")
    files.write("METHOD.md", "![plot](plot.svg) [source](plot.svg)\n")
    site, _ = build_project(write_project(tmp_path))
    page = BuiltPage(site, METHOD)
    kind, _, content = page.all("img")[0].get("src").partition(";base64,")
    assert (kind, base64.b64decode(content)) == ("data:image/svg+xml", b"<svg><script>run()</script>~</svg>")
    assert page.link("source") == f"{V1}plot.svg.txt"
    assert sorted(path.name for path in site.glob("benchmarks/**/*.svg")) == ["badge.svg", "chart.svg"]


def test_a_link_reaches_a_heading_of_the_sites_own_page_under_the_id_that_mkdocs_gave_it(tmp_path):
    guide = '# Guide\n\n## Cost & accuracy\n\n## Notes\n\n## Notes\n\n## Résumé\n\n<a id="spot"></a>\n'
    ids = {"cost--accuracy": "cost-accuracy", "notes-1": "notes_1", "résumé": "resume", "spot": "spot"}
    links = " ".join(f"[{name}](../../../docs/guide.md#{name})" for name in (*ids, "top"))
    RoundFiles(tmp_path).write("METHOD.md", f"# Method\n\n{links}\n")
    site, _ = build_project(write_project(tmp_path, {"index.md": "# Home", "guide.md": guide}))
    page = BuiltPage(site, METHOD)
    assert {name: page.link(name) for name in ids} == {name: f"guide/#{ids[name]}" for name in ids}
    assert page.link("top") == "guide/"
    assert linkcheck(site).returncode == 0


def test_such_a_link_holds_under_a_shallow_toc_and_a_relative_setting(tmp_path):
    RoundFiles(tmp_path).write("METHOD.md", "# Method\n\n[first](../../../docs/index.md#set--up)\n")
    write_project(tmp_path, {"index.md": "# Home\n\n### Set & up\n\n## Set & up\n"})
    with (tmp_path / "mkdocs.yml").open("a") as file:
        file.write(
            "markdown_extensions:\n- toc: {toc_depth: 2}\n- pymdownx.snippets:\n    base_path: !relative\n"
        )
    site, _ = build_project(tmp_path)
    assert BuiltPage(site, METHOD).link("first").endswith("#set-up")


def test_a_link_with_a_stale_anchor_still_opens_its_page(tmp_path):
    files = RoundFiles(tmp_path)
    files.write("RESULTS.md", "# Results\n")
    files.write("METHOD.md", "[old](RESULTS.md#gone) [own](/docs/index.md#set-up) [here](#gone)\n")
    site, warnings = build_project(write_project(tmp_path, {"index.md": "# Home\n\n## Set & up\n"}))
    page = BuiltPage(site, METHOD)
    assert page.link("old") == f"{V1}RESULTS/" and page.link("own").endswith("#set-up")
    assert "here (dead link)" in page.text
    assert any("broken-link" in warning and "RESULTS.md has no heading" in warning for warning in warnings)


@pytest.mark.parametrize(("transcripts", "copied"), [(True, {b"QUOTED log", b"# QUOTED\n"}), (False, set())])
def test_a_link_publishes_no_diff_and_without_transcripts_nothing_under_runs(tmp_path, transcripts, copied):
    files = RoundFiles(tmp_path).fill(seeds=1)
    files.write("runs/_attempts/a.log", "QUOTED log")
    files.write("runs/_attempts/1.diff", "QUOTED diff")
    (files.path / "linked.txt").symlink_to("runs/_attempts/1.diff")
    files.write(
        "METHOD.md", "[a](runs/_attempts/) [b](runs/_attempts/a.log) [c](linked.txt) [d](amendments.yaml)"
    )
    files.write("amendments.yaml", "# QUOTED\n")
    site, _ = build_project(write_project(tmp_path, plugins=[{"graphbench": {"transcripts": transcripts}}]))
    assert {content for content in files_of(site).values() if b"QUOTED" in content} == copied
