"""Run pages and charts made in this process, and a way to look at their HTML."""

import base64
import gzip
import json
from html.parser import HTMLParser
from itertools import accumulate
from urllib.parse import parse_qs, urlsplit

from mkdocs.config.defaults import MkDocsConfig

from graphbench.analysis.round import analyse_study
from graphbench.model.secrets import Redactor
from graphbench.site.addresses import RoundAddresses
from graphbench.site.charts.catalogue import draw_chart
from graphbench.site.charts.colours import ArmColours
from graphbench.site.charts.subject import Subject
from graphbench.site.runs.pages import round_assets
from graphbench.site.runs.theme import SiteTheme
from graphbench.site.runs.views import RoundView

# Put together here, so that no scanner finds a key in the repository.
KEY = "sk-" + "ant-api03-" + "Zx9Qw7Lm" * 6


class Html(HTMLParser):
    """A page's elements as (tag, attributes), and its text with single spaces."""

    def __init__(self, source):
        super().__init__()
        self.source = source.decode() if isinstance(source, bytes) else source
        self.elements, self._pieces = [], []
        self.feed(self.source)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_endtag(self, tag):
        if tag in ("li", "p", "summary", "div", "dt", "dd", "td"):
            self._pieces.append(" ")

    def handle_data(self, data):
        self._pieces.append(data)

    def values(self, attribute, tag=None):
        return [
            found[attribute] for name, found in self.elements if attribute in found and tag in (None, name)
        ]


def unpacked(content):
    """The explorer's JSON, or a pack's pages by their paths. None for any other file."""
    start, _, rest = content.partition(b'="')
    if start != b"document.currentScript.packed":
        return None
    data = json.loads(gzip.decompress(base64.b64decode(rest.rstrip(b'"\n'))))
    if "lines" not in data:
        return data
    lines = data["lines"]
    return {path: "\n".join(lines[one] for one in accumulate(steps)) for path, steps in data["pages"].items()}


def readable(content):
    """A file of the site as text, unpacked if it is packed."""
    data = unpacked(content)
    return content.decode(errors="replace") if data is None else json.dumps(data, ensure_ascii=False)


def selection_of(link):
    return parse_qs(urlsplit(link).query, keep_blank_values=True)


class EvidenceSite:
    """The newest round of a study. Paths are relative to that round."""

    def __init__(self, study, *, redact=(), transcripts=True, findings=(), packed=False):
        self.study = analyse_study(study)
        self.analysis = self.study.rounds[-1]
        self._redactor, self._packed = Redactor(redact), packed
        self.addresses = self._addresses(self.analysis)
        self.colours = ArmColours.of(one.stored for one in self.study.rounds)
        config = MkDocsConfig()
        config.load_dict({"site_name": "Test", "docs_dir": str(study), "theme": "material", "plugins": []})
        config.config_file_path = str(study.parent / "mkdocs.yml")
        assert config.validate()[0] == []
        view = RoundView(
            self.analysis, self.addresses, findings, SiteTheme.of(config), self.colours, transcripts
        )
        assets = round_assets(view)
        self.assets = {path.removeprefix(f"{self.addresses.folder}/"): one for path, one in assets.items()}
        assert len(self.assets) == len(assets)

    def _addresses(self, analysis):
        return RoundAddresses(
            f"benchmarks/graph/{analysis.stored.name}", redactor=self._redactor, packed=self._packed
        )

    def page(self, path="runs/alpha/no-graph/t1/1.html"):
        return Html(self.assets[path]())

    def files(self):
        return {path: asset() for path, asset in self.assets.items()}

    def chart(self, name, **options):
        return Html(draw_chart(name, Subject(self.analysis, self._addresses, self.colours, **options), str))
