"""Until its last user imports from `checks.registry`."""

from graphbench.checks.registry import record_caveats

__all__ = ["record_caveats"]
