"""The `graphbench` command. Each verb is a module here that exposes `command`."""

import gc
import importlib
import io
import os
import sys
from typing import Any

import click

from graphbench.model.errors import GraphbenchError, WrongCallError, suggest

# In the order of a study's life, which is the order of `--help`.
VERBS = (
    "init",
    "new",
    "tasks",
    "plan",
    "doctor",
    "run",
    "sweep",
    "import",
    "aggregate",
    "verdict",
    "report",
    "compare",
    "regrade",
    "exclude",
    "check",
    "refresh",
    "freeze",
    "serve",
    "build",
    "codegraph",
)


class _Verbs(click.Group):
    """Loads a verb when it is asked for, and turns our errors into messages and exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in VERBS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command '{cmd_name}'. {suggest(cmd_name, VERBS)}")
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        # Click would cut a first sentence with "..." to fit it on one line of a list of commands.
        for one in (command, *getattr(command, "commands", {}).values()):
            one.short_help = one.get_short_help_str(limit=200)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GraphbenchError as error:
            click.echo(f"error: {error}", err=True)
            ctx.exit(2 if isinstance(error, WrongCallError) else 1)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mkdocs-graphbench", prog_name="graphbench")
def main() -> None:
    """Run coding agents over a benchmark, or import results, and publish what the runs show.

    A round is one experiment, in a folder such as benchmarks/mine/v1. It runs each provider (an agent with
    its model) in each arm (a set-up to compare) on each task, once for each seed (a repeat).

    To try it with no account: graphbench init demo --demo
    """
    # Imports and records make many objects and little garbage; looking for it less often saves a tenth.
    gc.set_threshold(100_000)
    # numpy would start a busy thread for each core, for matrix work that we never do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Redirected on Windows, stdout is in a code page that lacks most scripts, and JSON must be UTF-8.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
