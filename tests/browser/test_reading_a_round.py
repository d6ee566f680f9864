"""A round's own pages as a reader meets them: their size, their numbers, a phone, a keyboard, a disk."""

import re
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from playwright.sync_api import expect

from graphbench.analysis.round import analyse_study

from support.studies import RoundFiles, graphbench

PAGES = (
    "",
    "why/",
    "overview/rule/",
    "overview/caveats/",
    "overview/effects/",
    "tasks/",
    "tables/",
    "comparison/",
)
STUDY_PAGES = ("../../", "../../for-the-authors/", "../history/")
NUMBER = re.compile(r"(?<![\w.,/-])[-+−]?\d[\d,]*(?:\.\d+)?(?![\w-])")

LINKS = """([html, address]) => [
  ...new DOMParser().parseFromString(html, "text/html")
    .querySelectorAll(":is(article, main.page) a[href]:not(.headerlink, svg a)")
].map(a => [new URL(a.getAttribute("href"), address).href, a.textContent])
  .filter(([href]) => href.startsWith(location.origin))"""

MARKS = """() => [...document.querySelectorAll("figure svg a")]
  .map(a => [new URL(a.getAttribute("href"), location).href, a.querySelector("title").textContent])"""

# What the explorer leads with at each address. It works a clicked number out again, and notes a difference.
LEADING_FIGURES = """async addresses => {
  const found = [], text = selector => document.querySelector(selector)?.textContent;
  document.body.style.display = "none"; // Laying out rows takes most of the time, and changes no figure.
  for (const address of addresses) {
    history.replaceState(null, "", `?${new URL(address).searchParams}&rows=1`);
    dispatchEvent(new Event("popstate"));
    do await new Promise(resume => setTimeout(resume)); while (document.querySelector("#runs[aria-busy]"));
    found.push(text("#clicked .note") ?? text("#clicked-value") ?? text("#count").split(" of ")[0]);
  }
  return found;
}"""

# Each text with a digit that reaches past the window, or past a box that would cut or scroll it.
CLIPPED = """() => {
  const texts = document.createTreeWalker(document.querySelector("article"), NodeFilter.SHOW_TEXT);
  const [found, range] = [[], document.createRange()];
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (!/\\d/.test(text.data) || !text.parentElement.checkVisibility()) continue;
    range.selectNodeContents(text);
    const box = range.getBoundingClientRect();
    let [left, right] = [0, document.documentElement.clientWidth];
    for (let above = text.parentElement; above.tagName !== "ARTICLE"; above = above.parentElement) {
      if (getComputedStyle(above).overflowX === "visible" && !above.matches("td, th")) continue;
      const frame = above.getBoundingClientRect();
      [left, right] = [Math.max(left, frame.left), Math.min(right, frame.right)];
    }
    if (box.width && (box.left < left - 1 || box.right > right + 1)) found.push(text.data.trim());
  }
  return found;
}"""


def test_the_overview_fits_two_screens_in_under_600_words(real, open_page):
    page = open_page(real.round)
    page.set_viewport_size({"width": 1280, "height": 800})
    article = page.locator("article")
    box = article.bounding_box()
    assert box["y"] + box["height"] <= 1600
    assert len(article.inner_text().split()) < 600
    assert [text.rstrip("¶") for text in page.locator("article h2").all_text_contents()] == [
        "What was tested",
        "The answer",
        "What could change the answer",
    ]
    expect(page.locator(".gb-main-caveats li")).to_have_count(3)


def test_each_mark_of_a_chart_opens_exactly_its_runs(site, open_page):
    rounds = {one.stored.name: one.stored for one in analyse_study(site.study).rounds}
    page, marks, bars, others = open_page(site.url), {}, 0, 0
    for path in ("", "overview/effects/", "../history/"):
        page.goto(site.round + path)
        marks |= dict(page.evaluate(MARKS))
    for name, stored in rounds.items():
        own = {href: tip for href, tip in marks.items() if re.search(f"/{name}/runs/(index.html)?\\?", href)}
        page.goto(f"{site.round}../{name}/runs/")
        expect(page.locator("#runs.ready:not([aria-busy])")).to_be_attached()
        for (href, tip), landed in zip(own.items(), page.evaluate(LEADING_FIGURES, list(own)), strict=True):
            query = {key: values[0] for key, values in parse_qs(urlsplit(href).query).items()}
            if "tool" not in query:
                assert "value" in query and set(NUMBER.findall(landed)) <= set(NUMBER.findall(tip)), href
                others += 1
                continue
            callers = [
                run
                for run in stored.runs
                if run.key[:2] == (query["provider"], query["arm"]) and run.record.outcome != "error"
                if any(
                    count and re.search(f"(^|__|[._]){re.escape(query['tool'])}$", tool)
                    for tool, count in (run.record.tool_calls or {}).items()
                )
            ]
            assert landed.split()[0] == str(len(callers)), href
            bars += 1
    assert bars > 3 and others > 20


def test_every_linked_number_is_found_where_it_lands(site, open_page):
    page, links = open_page(site.url), {}
    # Every page, as its HTML has it: a browser would take minutes over the run pages.
    for file in sorted(site.folder.glob("benchmarks/**/*.html")):
        path = file.relative_to(site.folder).as_posix()
        address = site.round.partition("benchmarks/")[0] + quote(path)
        found = page.evaluate(LINKS, [file.read_text(), address])
        links |= {(href, text): path for href, text in found if NUMBER.search(text)}
    assert sum("value=" in href for href, _ in links) > 30

    assert {"cause=", "use="} <= {key for href, _ in links for key in re.findall(r"\w+=", href)}

    by_page = {}
    for href, text in links:
        by_page.setdefault(re.split("[?#]", href)[0].removesuffix("index.html"), []).append((href, text))
    wrong = []
    for address, own in by_page.items():
        page.goto(address)
        if address.endswith("/runs/"):
            expect(page.locator("#runs.ready:not([aria-busy])")).to_be_attached()
            landings = page.evaluate(LEADING_FIGURES, [href for href, _ in own])
        else:
            landings = [page.locator("article, main.page").inner_text()] * len(own)
        for (href, text), landed in zip(own, landings, strict=True):
            if not set(NUMBER.findall(text)) <= set(NUMBER.findall(landed)):
                wrong.append(f"{links[href, text]}: {text!r} lands on {landed[:100]!r}, at {href}")
    assert wrong == []


@pytest.mark.parametrize(
    ("site", "width"), [("made_up", 390), ("real", 390), ("real", 1280)], indirect=["site"]
)
def test_no_number_is_clipped_and_no_page_scrolls_sideways(site, open_page, width):
    page, faults = open_page(site.url, width=width), {}
    for path in (*STUDY_PAGES, *PAGES):
        page.goto(site.round + path)
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults[path] = "scrolls sideways"
        elif clipped := page.evaluate(CLIPPED):
            faults[path] = clipped[:5]
    assert faults == {}


def test_on_a_phone_no_value_of_a_chart_with_many_columns_breaks(served, open_page, tmp_path):
    files = RoundFiles(tmp_path)
    for task in ("t1", "t2"):
        files.task(task)
        for arm, score in (("no-graph", 0.25), ("hybrid", 0.75)):
            files.run(arm=arm, task=task, score=score, wall_seconds=1234.5, total_cost_usd=123.45 * score)
    assert graphbench("build", files.study, "--out", served[0] / "scored").returncode == 0
    chart = open_page(f"{served[1]}scored/benchmarks/graph/v1/", width=320).locator(".gb-chart-answer")
    assert chart.locator("thead th").count() > 3
    lines = chart.locator("tbody .gb-value a").evaluate_all("all => all.map(a => a.getClientRects().length)")
    assert set(lines) == {1}
    assert chart.locator("tbody td").first.bounding_box()["width"] > 110


def test_on_a_phone_each_value_of_a_wide_table_has_its_heading_and_its_row(made_up, open_page):
    page = open_page(f"{made_up.round}tables/", width=390)
    row = page.locator("#primary ~ .gb-frame").first.locator("tbody tr").first
    label = "cell => getComputedStyle(cell, '::before').content"
    assert row.locator("td").nth(1).evaluate(label) == '"pass rate"'
    assert row.bounding_box()["width"] < 390
    page.set_viewport_size({"width": 1280, "height": 900})
    assert row.locator("td").nth(1).evaluate(label) == "none"


# axe takes seconds on a page, so the widths and themes are shared out.
@pytest.mark.parametrize(
    ("width", "scheme", "paths"),
    [
        (390, "light", ("", "why/", "overview/rule/", "tasks/")),
        (390, "dark", ("../../", "overview/effects/", "comparison/")),
        (1280, "light", ("../../for-the-authors/", "overview/caveats/", "tables/")),
        (1280, "dark", ("", "overview/rule/", "../history/")),
    ],
)
def test_no_axe_violation(made_up, open_page, axe, width, scheme, paths):
    page, faults = open_page(made_up.url, width=width, color_scheme=scheme), []
    for path in paths:
        page.goto(made_up.round + path)
        page.add_script_tag(path=axe)
        for found in page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)"):
            faults.append(f"{path}: {found['id']}: {[node['html'][:120] for node in found['nodes'][:3]]}")
    assert faults == []


def test_from_disk_the_keyboard_leads_from_an_effect_to_its_runs(made_up, open_page):
    page = open_page((made_up.folder / "benchmarks/graph/v3/index.html").as_uri())
    effect = page.locator("#effects tr:not(.gb-leads) a").first
    for _ in range(100):
        page.keyboard.press("Tab")
        if effect.evaluate("link => link === document.activeElement"):
            break
    expect(effect).to_be_in_viewport()
    value = effect.inner_text()
    page.keyboard.press("Enter")
    expect(page.locator("#clicked-value")).to_have_text(value)
    page.go_back()
    page.get_by_role("link", name="The rule").press("Enter")
    expect(page.locator("h1")).to_contain_text("decision rule")
