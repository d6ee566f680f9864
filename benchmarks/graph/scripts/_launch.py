"""Hands a script's arguments to `graphbench`, in the project's own environment when make has set one up."""

import os
import sys
from pathlib import Path


def launch(verb: str) -> None:
    benchmark = Path(__file__).resolve().parents[1]
    own = benchmark.parents[1] / ".venv" / "bin" / "python"
    if not own.exists():
        from importlib.util import find_spec

        if find_spec("graphbench") is None:
            sys.exit(f"graphbench is not installed. Run `make setup` in {benchmark.parents[1]} first.")
    python = str(own) if own.exists() else sys.executable
    os.execv(python, [python, "-m", "graphbench", verb, *sys.argv[1:]])
