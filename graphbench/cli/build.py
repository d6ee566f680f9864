"""`graphbench build`, and what it shares with `serve`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_SITE_OPTIONS = (
    click.argument("study", required=False, type=click.Path(path_type=Path)),
    click.option("--title", default="Benchmarks", show_default=True, help="The site's name."),
    click.option("--site-url", metavar="URL", help="The site's public address, with any subpath."),
    click.option("--repo-url", metavar="URL", help="The repository's web page, for links to source files."),
    click.option("--branch", default="main", show_default=True, help="The branch that source links open."),
    click.option(
        "--redact", metavar="REGEX", multiple=True, help="Also hide text that matches. Can be repeated."
    ),
    click.option("--transcripts/--no-transcripts", default=True, help="Show transcripts on run pages."),
    click.option(
        "--run-pages",
        type=click.Choice(["plain", "packed"]),
        default="plain",
        show_default=True,
        help="Write a file for each run, or compress them into a few files, which need JavaScript.",
    ),
)


def site_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SITE_OPTIONS):
        function = option(function)
    return function


def show_progress(*, serving: bool) -> None:
    """Sends the build's log to stderr. MkDocs' own chatter is of use only while serving."""
    import logging

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            label = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
            return label + record.getMessage()

    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    logging.getLogger("mkdocs").addHandler(handler)
    logging.getLogger("mkdocs").setLevel(logging.INFO if serving else logging.WARNING)
    logging.getLogger("mkdocs.plugins.graphbench").setLevel(logging.INFO)


@click.command("build")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="Where to write: a new folder, or an earlier site.",
)
@click.option("--strict", is_flag=True, help="If a check reports an error, fail and write nothing.")
@site_options
def command(study: Path | None, out: Path, strict: bool, **options: Any) -> None:
    """Build a study's static site. It needs no mkdocs.yml, and changes nothing in STUDY."""
    from graphbench.site.standalone import StandaloneSite

    show_progress(serving=False)
    StandaloneSite.of(study, **options).build(out, strict=strict)
    click.echo(f"Built the site in {out}", err=True)
