"""Real Chromium, and sites to point it at. Every test also fails on a console error or an outside request."""

import json
import os
import shutil
import threading
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.run_pages import KEY
from support.studies import RoundFiles, conversation, cost_rule, graphbench

AXE = Path(__file__).parent / "node_modules" / "axe-core" / "axe.min.js"
PATIENCE_MS = 60_000  # The machine may be busy.
# The headless shell has no window to draw, and takes a fraction of the time.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
LONG_NAME = "a-task-with-a-name-" + "that_goes_on_" * 6


def need(thing, reason):
    if not thing:
        (pytest.fail if os.environ.get("GRAPHBENCH_NO_SKIP") == "1" else pytest.skip)(reason)
    return thing


@pytest.fixture(scope="session")
def program():
    chosen = os.environ.get("CHROMIUM")
    names = [chosen] if chosen else BROWSERS
    found = next(filter(None, map(shutil.which, names)), None)
    return need(found, "needs chromium on PATH, or its path in CHROMIUM")


# By module: while Playwright runs, it holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser(program):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def axe():
    need(AXE.exists(), "needs axe-core: run `make browser`")
    return AXE


@pytest.fixture
def open_page(browser):
    contexts, faults = [], []

    def note_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(f"outside request: {request.url}")

    def open_page(url, *, width=1280, **options):
        context = browser.new_context(viewport={"width": width, "height": 900}, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", note_request)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on(
            "console", lambda said: said.type == "error" and faults.append(f"{said.text} {said.location}")
        )
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def served(program, tmp_path_factory):
    """A folder and its URL. Sites go in folders of it, so that each is under a subpath."""
    folder = tmp_path_factory.mktemp("served")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@dataclass
class Site:
    """A built site. In its round v3, the graph-only arm of `provider` costs 12.43× on `task`."""

    study: Path
    folder: Path
    url: str
    provider: str
    task: str
    runs: int

    @classmethod
    def build(cls, study, served, name, *facts):
        built = graphbench("build", study, "--out", served[0] / name)
        assert built.returncode == 0, built.stderr
        return cls(study, served[0] / name, f"{served[1]}{name}/", *facts)

    @property
    def round(self):
        return f"{self.url}benchmarks/graph/v3/"

    @property
    def run(self):
        return f"runs/{self.provider}/graph-only/{self.task}/1.html"


@pytest.fixture(scope="session")
def made_up(served, tmp_path_factory):
    root = tmp_path_factory.mktemp("made-up")
    RoundFiles(root, "v2").fill(seeds=35)
    files = RoundFiles(root, "v3").fill(("alpha", "beta"), tasks=("t1", LONG_NAME, "it's <b> & é"), seeds=3)
    files.config(rule=cost_rule())
    files.write("METHOD.md", "# Method\n\nEach arm has its own utilization of the tools.\n")
    planted = f"</pre><script>document.title = 'ran'</script> {{{{ 7*7 }}}} {KEY}"
    reply = '{"hits":[{"id":12345678901234567890,"text":"' + "a, {b}: " * 90 + '"}]}'
    calls = [("mcp__graph__search", reply), ("mcp__graph__show", planted, True), ("grep", "wide" * 20_000)]
    hits = [{"id": number, "text": "a, b\nc"} for number in range(2000)]
    calls.append(("mcp__graph__search", json.dumps(hits, separators=(",", ":"))))
    files.write("runs/beta/graph-only/t1/1.diff", "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n")
    for seed in (1, 2, 3):
        files.run("beta", "graph-only", "t1", seed, tokens=1243, events=conversation(calls, "In right.py"))
    models = {"resolved_model": "other", "model_usage": {"other": {}, "alpha-model": {}}}
    files.run("alpha", "hybrid", "t1", 1, verdict="fail", tool_calls={"grep": 4}, **models)
    files.run("alpha", "hybrid", "t1", 2, verdict="error", input_tokens=None, provider_kind="scripted")
    return Site.build(files.study, served, "made-up", "beta", "t1", 54)


@pytest.fixture(scope="session")
def real(served, orbit):
    return Site.build(
        orbit / "benchmarks", served, "orbit", "codex", "impact-tool-context-struct-literals", 180
    )


@pytest.fixture(params=["made_up", "real"])
def site(request):
    return request.getfixturevalue(request.param)
