"""What readers do, on a made-up study and on the Orbit study. One file, so that each site is built once."""

import re

import pytest
from playwright.sync_api import expect

from graphbench.analysis.measuring.effects import MEASURES
from graphbench.analysis.measuring.units import format_value
from graphbench.analysis.round import analyse_study
from graphbench.checks.registry import round_findings
from graphbench.site.addresses import Clicked, RoundAddresses
from graphbench.site.runs import explorer

from support.sites import build_project, mkdocs, write_project
from support.studies import RoundFiles, graphbench

READY = "#runs.ready:not([aria-busy])"
ROWS = "#runs tbody tr"


def shown_runs(page):
    expect(page.locator(READY)).to_be_attached()
    return page.locator(ROWS).evaluate_all("rows => rows.map(row => row.dataset.run)")


def go_within_explorer(page, address):
    """As the back button does: quicker than loading the page again."""
    query = address.partition("?")[2]
    page.evaluate(
        "query => { history.pushState(null, '', `?${query}`); dispatchEvent(new Event('popstate')) }", query
    )


def test_from_the_verdict_to_a_transcript(site, open_page):
    page = open_page(site.round)
    expect(page.locator("#verdict")).to_be_visible()
    page.locator('article a[href*="overview/rule"]').first.click()
    page.locator("table a", has_text="12.43×").first.click()
    expect(page.locator(ROWS)).to_have_count(6)
    expect(page.locator("#clicked-value")).to_have_text("12.43×")
    page.locator(ROWS, has_text="graph-only").first.get_by_role("link").click()
    expect(page).to_have_url(site.round + site.run)
    expect(page.locator(".call.tested").first).to_be_visible()

    fold = page.locator("details.result").first
    expect(fold.locator("pre")).to_be_hidden()
    fold.locator("summary").click()
    expect(fold.locator("pre")).to_be_visible()
    page.keyboard.press("n")
    expect(page).to_have_url(site.round + site.run.replace("1.html", "2.html"))


def test_from_a_chart_to_its_runs_and_from_a_task_to_one_call(site, open_page):
    page = open_page(f"{site.round}overview/effects/")
    page.locator(".gb-chart-ratios svg a", has_text="12.43×").locator("circle").click()
    expect(page.locator(ROWS)).to_have_count(6)
    page.go_back()
    page.locator(".gb-chart-ratios").get_by_role("link", name=site.task, exact=True).first.click()
    page.locator(".arms section", has_text="12.43×").locator(".sequence a").nth(2).click()
    expect(page).to_have_url(f"{site.round}{site.run}#call-3")
    expect(page.locator("#call-3")).to_be_in_viewport()
    expect(page.locator("#call-3 details:not([open])")).to_have_count(0)


def test_filters_and_order_live_in_the_address(site, open_page):
    page = open_page(f"{site.round}runs/")
    expect(page.locator("#count")).to_have_text(f"{site.runs} runs")
    for menu, value in (("Agent", site.provider), ("Arm", "graph-only"), ("Arm", "hybrid")):
        page.locator("#filters summary", has_text=menu).click()
        page.locator(f'#filters input[value="{value}"]').check()
        page.keyboard.press("Escape")
    page.get_by_role("button", name="Uncached tokens").click()
    expect(page).to_have_url(
        f"{site.round}runs/?provider={site.provider}&arm=graph-only&arm=hybrid&sort=-total_tokens"
    )
    before = shown_runs(page)
    texts = page.locator('td[data-label="Uncached tokens"]').all_inner_texts()
    tokens = [int(text.replace(",", "")) for text in texts]
    assert len(before) == site.runs // 3
    assert tokens == sorted(tokens, reverse=True) and tokens[0] > tokens[-1]

    page.reload()
    assert shown_runs(page) == before
    page.locator("#filters summary", has_text="Arm").click()
    expect(page.locator('#filters input[value="hybrid"]')).to_be_checked()
    page.go_back()
    page.go_back()
    expect(page.locator(ROWS)).to_have_count(site.runs // 6)
    page.get_by_role("button", name="Clear all").click()
    page.get_by_label("Search the runs").fill(f"{site.task.upper()} no-graph")
    expect(page.locator(ROWS)).to_have_count(6)


def test_rows_and_findings_lead_to_exactly_their_runs(site, open_page):
    study = analyse_study(site.study)
    analysis, addresses = study.rounds[-1], RoundAddresses("")
    page = open_page(f"{site.round}runs/")

    def selected(selection):
        go_within_explorer(page, addresses.explorer(selection))
        return sorted(shown_runs(page))

    for name in ("primary", "models"):
        for row in analysis.table(name).rows:
            assert len(selected(row.selection)) == row.values["runs"], row.selection
    for row in analysis.table("failures").rows:
        assert selected(row.selection) == ["{provider}/{arm}/{task}/{seed}".format(**row.values)]
    named = {}
    for finding in round_findings(study, analysis):
        named.setdefault(finding.code, set()).update(finding.runs)
    assert any(named.values())
    for code, runs in named.items():
        assert selected({"finding": (code,)}) == sorted(runs)
    records = [run.record for run in analysis.stored.runs]
    for model in {record.model for record in records} - {None}:
        assert selected({"model": (model,)}) == sorted(r.name for r in records if r.model == model)
    searched = [
        r.name
        for r in records
        if any(
            tool.endswith(("graph_search", "__search", ".search")) and "graph" in tool
            for tool in r.tool_calls
        )
    ]
    assert selected({"tool": ("search",)}) == sorted(searched)
    assert selected({"run": (records[0].name, records[-1].name)}) == [records[0].name, records[-1].name]
    assert selected({"without_task": (site.task,)}) == sorted(
        r.name for r in records if r.task_id != site.task
    )
    assert selected({"task": ()}) == selected({"arm": ("no such arm",)}) == []


def test_a_long_list_comes_in_two_steps_and_unknowns_sort_last(made_up, open_page):
    page = open_page(f"{made_up.url}benchmarks/graph/v2/runs/")
    expect(page.locator(ROWS)).to_have_count(200)
    page.get_by_role("button", name="Show all 210 runs").click()
    expect(page.locator(ROWS)).to_have_count(210)
    page.locator(f"{ROWS} a").last.click()
    expect(page.locator("#transcript")).to_be_attached()
    page.go_back()
    expect(page.locator(ROWS)).to_have_count(210)
    expect(page.locator(ROWS).last).to_be_in_viewport()
    for order in ("total_tokens", "-total_tokens"):
        page.goto(f"{made_up.round}runs/?sort={order}")
        assert shown_runs(page)[-1] == "alpha/hybrid/t1/2"


def test_texts_are_searched_and_loaded_only_when_asked_also_from_disk(made_up, open_page):
    loaded = []
    page = open_page((made_up.folder / "benchmarks/graph/v3/runs/index.html").as_uri())
    page.on("request", lambda request: "texts-" in request.url and loaded.append(request.url))
    box = page.get_by_label("Search the runs")
    box.fill("hybrid")
    expect(page.locator("#count")).to_have_text("18 of 54 runs")
    assert loaded == []
    box.fill('"document.title = ’RAN’"')  # in a call's error
    expect(page.locator("#count")).to_have_text("3 of 54 runs")
    expect(page.locator("tbody mark").first).to_have_text("document.title = 'ran'")
    box.fill("wrong")  # in an answer, a reason, and no name
    expect(page.locator("#count")).to_have_text("2 of 54 runs")
    assert len(loaded) == 1


def test_a_sort_says_how_many_runs_lack_the_value(made_up, open_page):
    page = open_page(f"{made_up.round}runs/?sort=-total_tokens")
    expect(page.locator("#remark")).to_have_text("Uncached tokens: not known for 1 run, listed last.")


def test_a_large_round_loads_only_the_numbers_that_are_shown(served, open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(explorer, "_BLOCK", 2)
    RoundFiles(tmp_path).fill(seeds=20, tokens=lambda provider, arm, task, seed: 100 * seed)
    site, _ = build_project(write_project(tmp_path), served[0] / "blocks")
    page = open_page(f"{served[1]}{site.name}/benchmarks/graph/v1/runs/")
    loaded = "performance.getEntriesByType('resource').filter(one => /explorer.\\d/.test(one.name)).length"
    assert len(shown_runs(page)) == 30 and page.evaluate(loaded) == 15
    expect(page.locator("#summary")).to_contain_text("40/40 passed")
    page.get_by_role("button", name="Add the medians").click()
    expect(page.locator("#summary")).to_contain_text("1,050")
    page.get_by_role("button", name="Show all 120 runs").click()
    assert len(set(shown_runs(page))) == 120 and page.evaluate(loaded) == 60
    assert page.locator('td[data-label="Cost"]').last.inner_text() == "$0.2000"


def test_the_explorer_writes_each_row_as_the_pages_do(site, open_page):
    cells = """rows => rows.map(row =>
      [row.querySelector('a').href, ...[...row.cells].map(cell => cell.textContent)])"""
    written = open_page(f"{site.round}runs/", java_script_enabled=False).locator(ROWS).evaluate_all(cells)
    page = open_page(f"{site.round}runs/")
    expect(page.locator(READY)).to_be_attached()
    drawn = page.locator(ROWS).evaluate_all(cells)
    assert drawn == [[text.replace("not reported", "n/a") for text in row] for row in written]
    assert len(drawn) == site.runs


def test_a_clicked_number_is_worked_out_again_from_its_runs(site, open_page):
    analysis, addresses = analyse_study(site.study).rounds[-1], RoundAddresses("")
    links = [
        (effect.selection, Clicked(format_value(estimate.value, measure.unit), "It", name, effect.against))
        for effect in analysis.effects
        for name, measure in MEASURES.items()
        if (estimate := effect.estimate(name))
    ]
    table = analysis.table("primary")
    links += [
        (row.selection, Clicked(table.text(row, name, grouped=True), "It", name))
        for row in table.rows[:3]
        for name in ("pass_rate", "median_total_tokens", "tokens_per_success")
    ]
    page = open_page(f"{site.round}runs/")
    expect(page.locator(READY)).to_be_attached()
    for selection, clicked in links:
        go_within_explorer(page, addresses.explorer(selection, clicked))
        expect(page.locator(READY)).to_be_attached()
        assert page.inner_text("#clicked-value") == clicked.value
        steps = page.inner_text(".working p")
        assert "another number" not in steps
        assert clicked.of == "pass_rate" or steps.endswith(f" {clicked.value}."), clicked

    selection, clicked = links[0]
    go_within_explorer(page, addresses.explorer(selection, clicked._replace(value="<b>77.70×")))
    expect(page.locator("#clicked")).to_contain_text("The runs on this site give another number")
    expect(page.locator("#clicked-value")).to_have_text("<b>77.70×")
    page.get_by_role("button", name="Clear all").click()
    expect(page.locator("#clicked")).to_have_count(0)


def test_a_ratio_of_unequal_numbers_of_runs_is_worked_out_as_the_tables_do(served, open_page, tmp_path):
    files = RoundFiles(tmp_path)
    for task, seeds in enumerate((1, 2, 3, 4)):
        for arm, count in (("no-graph", 5), ("hybrid", seeds)):
            for seed in range(1, count + 1):
                files.run("a", arm, f"t{task}", seed, tokens=100 * seed**3 + task, events=False)
    assert graphbench("build", files.study, "--out", served[0] / "uneven").returncode == 0
    (effect,) = analyse_study(files.study).rounds[0].effects
    page = open_page(f"{served[1]}uneven/benchmarks/graph/v1/runs/")
    for name in ("cost_ratio", "bill_ratio"):
        text = format_value(effect.estimate(name).value, MEASURES[name].unit)
        expect(page.locator(READY)).to_be_attached()
        go_within_explorer(
            page, RoundAddresses("").explorer(effect.selection, Clicked(text, "It", name, "no-graph"))
        )
        expect(page.locator(".working p").first).to_contain_text(f" {text}.")
        assert "another number" not in page.inner_text(".working")


def test_the_explorer_works_by_keyboard_and_on_a_phone(site, open_page):
    page = open_page(f"{site.round}runs/")
    expect(page.locator(READY)).to_be_attached()
    page.locator(f"{ROWS} a").nth(40).focus()
    is_on_top = """() => {
      const { x, y, width, height } = document.activeElement.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height / 2) === document.activeElement;
    }"""
    page.locator("th button").last.focus()
    for _ in range(page.locator("th button").count() - 1):
        assert page.evaluate(is_on_top)
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{site.round}runs/?sort=task")

    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("Sort by").select_option(label="Time, highest first")
    expect(page).to_have_url(f"{site.round}runs/?sort=-wall_seconds")
    clipped = """cells => cells.filter(cell =>
      cell.getBoundingClientRect().right > innerWidth || cell.scrollWidth > cell.clientWidth + 1).length"""
    assert page.locator("#runs td.n").evaluate_all(clipped) == 0
    expect(page.locator('td[data-label="Time"]').first).to_be_visible()


def test_packed_pages_open_by_link_and_anchor_also_from_disk(made_up, served, open_page):
    folder = served[0] / "packed"
    built = graphbench("build", made_up.study, "--out", folder, "--run-pages", "packed")
    assert built.returncode == 0, built.stderr
    assert not list(folder.glob("benchmarks/*/*/runs/*/*"))
    for start in (f"{served[1]}packed", folder.as_uri()):
        page = open_page(f"{start}/benchmarks/graph/v3/runs/index.html?provider=beta&arm=graph-only&task=t1")
        page.locator(f"{READY} tbody a").first.click()
        page.get_by_role("link", name="Compare the arms side by side").click()
        page.locator(".arms section", has_text="12.43×").locator(".sequence a").nth(2).click()
        expect(page).to_have_url(re.compile(f"page={made_up.run}#call-3$"))
        expect(page.locator("#call-3:target pre").last).to_be_in_viewport()
        page.locator("#call-1 .result summary").click()
        link = page.get_by_role("link", name="Compare the arms side by side")
        link.scroll_into_view_if_needed()
        top = page.evaluate("scrollY")
        link.click()
        expect(page.locator(".arms").first).to_be_visible()
        page.go_back()
        expect(page.locator("#call-1 .result[open]")).to_be_attached()
        page.wait_for_function("top => top > 0 && Math.abs(scrollY - top) < 2", arg=top)
        page.keyboard.press("n")
        expect(page).to_have_title(re.compile("^beta/graph-only/t1/2"))
        page.get_by_role("link", name="Download the record").click()
        expect(page.locator("pre")).to_contain_text('"seed": 2')
        page.go_back()
        expect(page).to_have_title(re.compile("^beta/graph-only/t1/2"))
    # A task with many runs is spread over several packs, and one with an odd name has another in its address.
    for address in ("v2/runs/index.html?q=hybrid/t2/35", "v3/runs/index.html?q=é"):
        page.goto(f"{start}/benchmarks/graph/{address}")
        page.locator(f"{READY} tbody a").first.click()
        expect(page.locator("#transcript")).to_be_attached()
    page.goto(f"{start}/benchmarks/graph/v3/open.html?page=tasks/gone.html")
    expect(page.locator("#status")).to_contain_text("This round has no page")


def test_without_javascript_the_explorer_is_a_full_table(site, open_page):
    page = open_page(f"{site.round}runs/?arm=hybrid", java_script_enabled=False)
    expect(page.locator(f"{ROWS}:visible")).to_have_count(site.runs)
    page.goto(site.round + site.run)
    page.locator("details.result summary").first.click()
    expect(page.locator("details.result pre").first).to_be_visible()


def test_search_works_from_a_run_page(site, open_page):
    page = open_page(site.round + site.run)
    page.get_by_label("Search the site").fill("utilization")
    page.keyboard.press("Enter")
    expect(page.locator(".md-search-result__link[href*=METHOD]").first).to_be_visible()


def test_the_theme_follows_the_reader_both_ways(site, open_page):
    page = open_page(site.round, color_scheme="light")
    body, colours = page.locator("body"), "element => getComputedStyle(element).backgroundColor"
    page.get_by_title("Switch to dark mode").click()
    expect(body).to_have_attribute("data-md-color-scheme", "slate")
    dark, header = body.evaluate(colours), page.locator("header.md-header").evaluate(colours)

    page.goto(site.round + site.run)
    expect(body).to_have_css("background-color", dark)
    expect(page.locator("header.top")).to_have_css("background-color", header)
    page.get_by_role("button", name="Switch theme").click()
    expect(body).to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_title("Switch to dark mode")).to_be_visible()
    expect(body).to_have_attribute("data-md-color-scheme", "default")


def test_a_site_with_instant_navigation_and_its_own_colour(served, open_page, tmp_path):
    RoundFiles(tmp_path).fill()
    folder, url = served[0] / "own", f"{served[1]}own/"
    theme = {"name": "material", "features": ["navigation.instant"], "palette": {"primary": "teal"}}
    write_project(tmp_path, {"index.md": "[Round](benchmarks/graph/v1/index.md)"}, theme=theme, site_url=url)
    assert mkdocs(tmp_path, "build", "--site-dir", folder).returncode == 0
    page = open_page(url, color_scheme="dark")
    page.wait_for_load_state("networkidle")  # It navigates instantly once it has the sitemap.
    page.locator("article").get_by_role("link", name="Round").click()
    page.get_by_role("link", name="More charts").click()
    page.locator(".gb-chart-ratios circle").first.click()
    expect(page.locator(ROWS)).to_have_count(4)
    expect(page.locator("header.top")).to_have_css("background-color", "rgb(0, 148, 133)")
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "default")


def test_run_pages_open_from_disk(site, open_page):
    page = open_page((site.folder / "benchmarks/graph/v3" / site.run).as_uri())
    expect(page.locator(".call.tested").first).to_have_css("border-left-width", "3px")
    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_label("Search the runs").fill(site.task)
    expect(page.locator(ROWS)).to_have_count(18)


def test_what_is_typed_before_the_explorers_script_arrives_is_kept(made_up, open_page):
    page = open_page(made_up.round + made_up.run)
    held = []
    page.route("**/explorer.js", lambda route: held.append(route))
    with page.expect_request("**/explorer.js"):
        page.get_by_role("link", name="Runs", exact=True).click()
    box = page.get_by_label("Search the runs")
    box.fill(made_up.task)
    held[0].fallback()
    expect(page.locator("#runs.ready")).to_be_attached()
    assert box.input_value() == made_up.task
    expect(page.locator(ROWS)).to_have_count(18)
    assert page.url.endswith(f"?q={made_up.task}")


def test_what_an_agent_planted_is_text_and_a_redaction_mark(made_up, open_page):
    page = open_page(made_up.round + made_up.run)
    expect(page.locator("#call-2")).to_contain_text(
        "<script>document.title = 'ran'</script> {{ 7*7 }} [redacted]"
    )
    expect(page).to_have_title(re.compile("^beta/graph-only/t1/1"))
    assert [
        path for path in made_up.folder.rglob("*.*") if path.is_file() and b"Zx9Q" in path.read_bytes()
    ] == []


def test_a_json_reply_is_indented_without_being_changed(made_up, open_page):
    reply = open_page(f"{made_up.round}{made_up.run}#call-1").locator("#call-1 .result pre")
    expect(reply).to_contain_text('"id": 12345678901234567890,')
    assert reply.text_content().startswith('{\n  "hits": [\n    {\n')
    assert "a, {b}: " * 90 in reply.text_content()
    cut = open_page(f"{made_up.round}{made_up.run}#call-4").locator("#call-4 .result pre")
    expect(cut).to_contain_text("characters cut here")
    assert re.search(r'\n +"id": 1999,\n +"text": "a, b\\n\n +c"\n +}\n *]$', cut.text_content())


def test_no_page_scrolls_sideways_on_a_phone(site, open_page):
    page = open_page(site.url, width=390)
    folder = site.folder / "benchmarks/graph/v3"
    own = [*sorted(folder.glob("tasks/*-*.html"))[:3], *sorted(folder.glob("runs/*/hybrid/*/2.html"))[:3]]
    paths = ["../../", "", "tables/", "tasks/", "METHOD/", "runs/", f"{site.run}#call-3"]
    widths = {}
    for path in [*paths, *(file.relative_to(folder).as_posix() for file in own)]:
        page.goto(site.round + path)
        widths[path] = page.evaluate("document.documentElement.scrollWidth")
    assert {path: width for path, width in widths.items() if width > 390} == {}


# axe takes seconds on a page, so the two sites share out the widths and themes.
@pytest.mark.parametrize(
    ("site", "width", "scheme"),
    [("made_up", 390, "dark"), ("made_up", 1280, "light"), ("real", 1280, "dark")],
    indirect=["site"],
)
def test_no_axe_finding(site, open_page, axe, width, scheme):
    page = open_page(site.url, width=width, color_scheme=scheme)
    faults = []
    landing = f"provider={site.provider}&arm=graph-only&arm=no-graph&value=2×&of=token_ratio&against=no-graph"
    own = [f"runs/?task={site.task}", f"runs/?{landing}", f"tasks/{site.task}.html", f"{site.run}#call-1"]
    for path in own:
        page.goto(site.round + path)
        expect(page.locator(f"{READY}, #prompt")).to_be_attached()
        expect(page.locator("body")).to_have_attribute(
            "data-md-color-scheme", {"dark": "slate", "light": "default"}[scheme]
        )
        page.add_script_tag(path=axe)
        for found in page.evaluate(
            "axe.run({resultTypes: ['violations']}).then(result => result.violations)"
        ):
            faults.append(f"{path}: {found['id']}: {[node['html'][:120] for node in found['nodes'][:3]]}")
    assert faults == []


def test_every_run_of_the_orbit_study_has_a_page(real):
    records = {
        path.relative_to(real.study).with_suffix("")
        for path in real.study.glob("graph/*/runs/[!_]*/*/*/?.json")
    }
    pages = {
        path.relative_to(real.folder / "benchmarks").with_suffix("")
        for path in real.folder.glob("*/graph/*/runs/*/*/*/*.html")
    }
    assert pages == records and len(pages) == 450
