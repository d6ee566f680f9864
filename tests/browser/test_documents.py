"""Mirrored documents and the search, over HTTP and from disk."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.studies import RoundFiles, graphbench

METHOD = "benchmarks/graph/v1/METHOD/"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"/>'
TEXT = """# Method

## Corpus

Files in `.orbitignore` were left out, as was `Vec<T>`. Build with `--no-transcripts`.
It is what it is. We were measuring tokens. It doesn’t count the runs that we didn't keep.

![light](a.svg#gh-light-mode-only) ![dark](a.svg#gh-dark-mode-only)

$$
\\frac{a*b}{c*d}
$$

| Arm | Passed | Median tokens | Tokens at the 90th | Cost | Wall time | Note |
|---|--:|--:|--:|--:|--:|---|
| graph-only | 29 of 30 | 1,234,567 | 12,345,678 | $12.3456 | 1,234.5 s | It searched twice for each answer |

```mermaid
flowchart LR
  task --> run
```
"""


@pytest.fixture(scope="module")
def built(served, tmp_path_factory):
    files = RoundFiles(tmp_path_factory.mktemp("documents")).fill(seeds=1)
    files.write("METHOD.md", TEXT)
    files.write("RESULTS.md", "# Tokens\n\n## Measuring\n\nTokens, tokens.\n\n## Tokens for measuring\n")
    files.write("a.svg", SVG)
    result = graphbench("build", files.study, "--out", served[0] / "documents")
    assert result.returncode == 0, result.stderr
    return {"http": f"{served[1]}documents/", "disk": f"{(served[0] / 'documents').as_uri()}/"}


def search(page, query):
    box = page.get_by_role("textbox", name="Search")
    box.fill("")
    box.press("Backspace")
    box.press_sequentially(query)
    return page.locator(".md-search-result__item").first


@pytest.mark.parametrize("place", ["http", "disk"])
def test_search_finds_what_is_written(built, open_page, place):
    page = open_page(f"{built[place]}index.html")
    for query in ("orbitignore", "--no-transcripts", "is what it is", "Vec<T>", '"were left out"'):
        expect(search(page, query).locator("mark").first).to_have_text(query.strip('"'))
    expect(search(page, "--no-transcripts")).to_contain_text("Build with")
    expect(page.locator(".md-search-result__item")).to_have_count(1)
    expect(search(page, "tokens corpus")).to_contain_text("Method")
    search(page, "orbitignore").get_by_text("Corpus").click()
    expect(page.locator("h1")).to_contain_text("Method")
    assert page.url.endswith("#corpus")


@pytest.mark.parametrize("query", ["measuring tokens", "doesn't count", "we didn’t keep"])
def test_enter_opens_the_place_of_the_phrase(built, open_page, query):
    page = open_page(built["http"])
    expect(search(page, query).locator("mark").first).to_have_text(re.compile(re.sub("['’]", ".", query)))
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile(f"{METHOD}.*#corpus"))


def test_search_still_knows_the_forms_of_a_word(built, open_page):
    expect(search(open_page(built["http"]), "meas*ring")).to_contain_text("measuring")


def test_links_open_pages_from_disk(built, open_page):
    page = open_page(f"{built['disk']}{METHOD}index.html")
    for name, address in (("Tables", "tables/index.html"), ("Overview", "v1/index.html")):
        page.locator(".md-nav--primary").get_by_role("link", name=name).click()
        page.wait_for_url(f"**/{address}")
    hrefs = page.eval_on_selector_all("a[href]", "links => links.map(link => link.getAttribute('href'))")
    paths = [urlsplit(href).path for href in hrefs if not href.startswith("https:")]
    assert paths and [path for path in paths if path.endswith(("/", "."))] == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_scheme_shows_its_own_images_and_nothing_comes_from_outside(built, open_page, scheme):
    page = open_page(built["http"] + METHOD, color_scheme=scheme, width=390)
    shown = page.locator("article img:visible")
    expect(shown).to_have_count(2)
    assert shown.first.get_attribute("alt") == scheme
    assert shown.last.evaluate("image => image.naturalWidth > 0 && image.width <= 390")
    cost = page.get_by_role("cell", name="$12.3456")
    assert cost.evaluate("cell => getComputedStyle(cell, '::before').content") == '"Cost"'
    assert page.locator(".gb-scroll").evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    above, below = (page.locator("mfrac > *").nth(number).bounding_box() for number in (0, 1))
    assert above["y"] < below["y"]
