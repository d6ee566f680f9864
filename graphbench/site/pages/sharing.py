"""What lets an answer travel: its picture, the preview of a link to it, and the commands that check it."""

import shlex
from collections.abc import Sequence
from html import escape
from pathlib import PurePosixPath
from urllib.parse import urljoin

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.registry import main_caveats
from graphbench.model.finding import Finding
from graphbench.model.secrets import Redactor
from graphbench.report.round_report import report_of
from graphbench.site.addresses import RoundAddresses
from graphbench.site.charts.colours import ArmColours
from graphbench.site.charts.effects import answer
from graphbench.site.charts.picture import picture
from graphbench.site.charts.subject import Subject
from graphbench.site.content import Page
from graphbench.site.pages.caveats import caveat_count
from graphbench.site.repository import RepositoryBrowser
from graphbench.site.runs.notices import SCRIPTED_NOTICE


def status_line(analysis: RoundAnalysis, findings: Sequence[Finding]) -> str:
    """What must go with a headline that is seen without its page."""
    stored, verdict, flags = analysis.stored, analysis.verdict, report_of(analysis).flags
    facts = [f"verdict: {verdict.verdict}"] if verdict else []
    said = "; ".join(filter(None, (*facts, *flags, caveat_count(main_caveats(findings)))))
    return f"{stored.benchmark} {stored.name}" + (f" ({said})." if said else ".")


def round_picture(analysis: RoundAnalysis, findings: Sequence[Finding], redactor: Redactor) -> str:
    """The overview's chart under its headline, as SVG."""
    report = report_of(analysis)
    chart = answer(Subject(analysis, lambda _: RoundAddresses(""), ArmColours(())))
    notes = [report.title] * (report.title != report.headline) + [status_line(analysis, findings)]
    notes += [SCRIPTED_NOTICE] * ("scripted" in report.flags)
    return picture(chart, report.headline, notes, redactor)


def with_preview(output: str, page: Page, site_url: str | None) -> str:
    """Adds what chat programs show for a link, unless the theme or a plugin has. Images need `site_url`."""
    if 'property="og:title"' in output.partition("</head>")[0]:
        return output
    image = site_url and page.image and urljoin(site_url, page.image)
    tags = {
        "title": page.headline or page.title,
        "type": "website",
        "description": page.description,
        "image": image,
    }
    tags["url"] = site_url and urljoin(site_url, page.place.address)
    meta = [f'<meta property="og:{name}" content="{escape(text)}">' for name, text in tags.items() if text]
    meta.append(f'<meta name="twitter:card" content="summary{"_large_image" * bool(image)}">')
    return output.replace("</head>", f"{''.join(meta)}</head>", 1)


def reader_commands(analysis: RoundAnalysis, browser: RepositoryBrowser) -> dict[str, list[str]]:
    """To `get` the round, to `check` it, and to run it `again` where its files say how."""
    stored, clone = analysis.stored, browser.clone_url
    folder = browser.label(stored.path)
    path = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
    has_all = stored.config.providers and stored.plan.tasks and all(map(stored.corpus_of, stored.plan.tasks))
    again = [f"graphbench sweep {path} --again --dry-run", f"graphbench sweep {path} --again"]
    name = shlex.quote(PurePosixPath(clone or "").name.removesuffix(".git"))
    return {
        "get": [f"git clone {shlex.quote(clone)}", f"cd {name}"] if clone else [],
        "check": [f"graphbench check {path}", f"graphbench report {path}"],
        "again": again if has_all and not analysis.is_imported else [],
    }
