"""Benchmark evidence for coding-agent tools, computed from run records.

The names in `__all__` are the whole public interface. Every submodule is private.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphbench.api import Round, load_round, load_study
    from graphbench.model.errors import GraphbenchError
    from graphbench.model.record import RunRecord
    from graphbench.site.generate import generate_pages

__all__ = ["GraphbenchError", "Round", "RunRecord", "generate_pages", "load_round", "load_study"]

# Imported on first use, so that `graphbench --help` and the harness do not wait for pandas.
_HOMES = {"GraphbenchError": "model.errors", "RunRecord": "model.record", "generate_pages": "site.generate"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
