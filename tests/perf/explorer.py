"""What a reader's browser does with a large site. `python tests/perf/explorer.py SITE ROUND` prints it."""

import os
import shutil
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

HEIGHT = 800
READY = "#runs.ready:not([aria-busy])"

# From the reader's click or key to the frame that shows the new rows.
TIME_A_FILTER = """async ([selector, text]) => {
  const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  const [control, table] = [document.querySelector(selector), document.getElementById("runs")];
  await frame();
  const start = performance.now();
  if (text) control.value = text, control.dispatchEvent(new Event("input"));
  else control.click();
  do await frame(); while (table.ariaBusy);
  return performance.now() - start;
}"""


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def served(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def _page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium"))
            or shutil.which("chromium-headless-shell")
        )
        yield browser.new_page(viewport={"width": 1280, "height": HEIGHT})
        browser.close()


def screens(url):
    with _page() as page:
        page.goto(url)
        return page.evaluate("document.documentElement.scrollHeight") / HEIGHT


def first_load_bytes(url):
    """All that is downloaded until the table is there, from a server that compresses nothing."""
    with _page() as page:
        responses = []
        page.on("response", lambda response: responses.append(response))
        page.goto(url, wait_until="networkidle")
        page.wait_for_selector(READY)
        return sum(len(response.body()) for response in responses)


def filter_milliseconds(url):
    """The slowest of four filters, each the first on a page that has just loaded."""
    times = []
    with _page() as page:
        for key in ("arm", "outcome", "task", None):
            page.goto(url)
            page.wait_for_selector(READY)
            control = ["#words", "7"]
            if key:
                page.locator("#filters summary").get_by_text(key.title(), exact=True).click()
                control = [f"#filters label:nth-child(2) input[name={key}]", ""]
                page.wait_for_selector(control[0])
            times.append(page.evaluate(TIME_A_FILTER, control))
    return max(times)


def walk_to_a_call(overview):
    """From a round's overview, by way of a linked number, to the first call of a run behind it."""
    with _page() as page:
        page.goto(overview)
        page.locator('article a[href*="runs/"][href*="?"]:visible').first.click()
        page.locator(f"{READY} tbody a").first.click()
        page.locator(".sequence a").first.click()
        page.wait_for_selector("#call-1:target")
        return page.url


if __name__ == "__main__":
    with served(sys.argv[1]) as address:
        runs = f"{address}/{sys.argv[2]}/runs/"
        print(f"First load: {first_load_bytes(runs):,} bytes")
        print(f"Slowest filter: {filter_milliseconds(runs):.0f} ms")
        print(f"Walked to {walk_to_a_call(f'{address}/{sys.argv[2]}/')}")
