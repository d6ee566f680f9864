"""Hands a script's arguments to `graphbench`, in the project's own environment once make has set it up."""

import importlib.util
import os
import sys
from pathlib import Path


def launch(verb: str) -> None:
    benchmark = Path(__file__).resolve().parents[1]
    project = benchmark.parents[1]
    python = project / ".venv" / "bin" / "python"
    if not python.exists():
        if importlib.util.find_spec("graphbench") is None:
            sys.exit(f"graphbench is not installed. Run `make setup` in {project} first.")
        python = Path(sys.executable)
    arguments = sys.argv[1:]
    # Called from anywhere, a script means its own benchmark, unless a relative path says otherwise.
    if not any(os.path.exists(argument.split("=")[-1]) for argument in arguments):
        os.chdir(benchmark)
    os.execv(python, [str(python), "-P", "-m", "graphbench", verb, *arguments])
