"""Building sites in tests, and reading what was built."""

import logging
import os
import posixpath
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import TreeBuilder

import yaml
from mkdocs.commands.build import build
from mkdocs.config import load_config

from support.forking import run_module

CHECKOUT = Path(__file__).resolve().parents[2]
REPOSITORY = "https://github.com/example/project"
_VOID = {"br", "col", "hr", "img", "input", "link", "meta", "wbr"}


def write_project(root, pages=None, **settings):
    """A mkdocs.yml and docs/ beside `root/benchmarks`."""
    for name, text in ({"index.md": "# Home"} if pages is None else pages).items():
        (root / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "docs" / name).write_text(text, encoding="utf-8")
    (root / "docs").mkdir(exist_ok=True)
    theme = {"name": "material", "features": ["content.action.edit"]}
    defaults = {"site_name": "Test", "theme": theme, "plugins": ["search", "graphbench"]}
    (root / "mkdocs.yml").write_text(yaml.safe_dump(defaults | settings, sort_keys=False), encoding="utf-8")
    return root


def build_project(root, site="site", command="build", **overrides):
    """Build in this process, as that command of MkDocs does. Returns the site and the warnings."""
    warnings = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: warnings.append(record.getMessage())
    logging.getLogger("mkdocs").addHandler(handler)
    try:
        config = load_config(str(root / "mkdocs.yml"), site_dir=str(root / site), **overrides)
        config.plugins.on_startup(command=command, dirty=False)
        try:
            build(config)
        finally:
            config.plugins.on_shutdown()
    finally:
        logging.getLogger("mkdocs").removeHandler(handler)
    return root / site, warnings


def mkdocs(root, *arguments):
    return run_module("mkdocs", *arguments, cwd=root)


def linkcheck(site):
    """The Makefile's own command, with the lychee of this environment."""
    command = ["make", "-C", CHECKOUT, "-o", ".venv/.test", "linkcheck-site", f"SITE={site}"]
    command.append(f"BIN={Path(sys.executable).parent}")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    return subprocess.run(command, capture_output=True, text=True, check=False, env=environment)


def navigation(site):
    html = (site / "index.html").read_text(encoding="utf-8")
    sidebar = html[html.index("md-nav--primary") : html.index("md-sidebar--secondary")]
    titles = re.findall(r'<span class="md-ellipsis">\s*([^<]*?)\s*</span>', sidebar)
    return [title for index, title in enumerate(titles) if titles[index - 1 : index] != [title]]


def files_of(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()
        self.open = []

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {key: value or "" for key, value in attrs})
        self.open.append(tag)
        if tag in _VOID:
            self.tree.end(self.open.pop())

    def handle_endtag(self, tag):
        if tag not in _VOID:
            assert self.open.pop() == tag, f"unbalanced </{tag}>"
            self.tree.end(tag)

    def handle_data(self, data):
        if self.open:
            self.tree.data(data)


def parse_html(html):
    """An element tree. Fails on unbalanced tags."""
    parser = _Parser()
    parser.feed(f"<root>{html}</root>")
    assert not parser.open
    return parser.tree.close()


def text_of(element):
    return " ".join("".join(element.itertext()).split())


class BuiltPage:
    """The article of the page at an address."""

    def __init__(self, site, address):
        self.address = address
        path = site / address / "index.html" if not address.endswith(".html") else site / address
        self.html = path.read_text(encoding="utf-8")
        self.article = parse_html(
            self.html[self.html.index("<article") : self.html.rindex("</article>") + 10]
        )
        self.text = text_of(self.article)

    def all(self, path):
        return self.article.findall(f".//{path}")

    def texts(self, path):
        return [text_of(element) for element in self.all(path)]

    def link(self, text):
        """Where the first link with this text leads, from the site's root."""
        return self.absolute(next(a for a in self.all("a") if text_of(a) == text).get("href"))

    def absolute(self, href):
        parts = urlsplit(href)
        if parts.scheme or not parts.path:
            return href
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.address), unquote(parts.path)))
        return path + "/" * parts.path.endswith("/") + href[len(parts.path) :]
