"""`graphbench serve`."""

from pathlib import Path
from typing import Any

import click

from graphbench.cli.build import show_progress, site_options


@click.command("serve")
@click.option(
    "-a",
    "--dev-addr",
    metavar="HOST:PORT",
    default="127.0.0.1:8000",
    show_default=True,
    help="Where to listen.",
)
@site_options
def command(study: Path | None, dev_addr: str, **options: Any) -> None:
    """Preview a study's site, and rebuild it when a file changes."""
    import signal

    from graphbench.site.standalone import StandaloneSite

    show_progress(serving=True)
    # Stop as on Ctrl-C, so that the temporary site is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    StandaloneSite.of(study, **options).serve(dev_addr)
