"""The order in which a round with `looks` does its tasks, and where it looks."""

import hashlib
from collections.abc import Collection


def stages(tasks: Collection[str], looks: int) -> list[tuple[str, ...]]:
    """The tasks up to each look. The order follows from their names, so the registered plan fixes it.

    A later round has its tasks in the same order, so the runs that it reuses are the first that it needs.
    """
    order = sorted(tasks, key=lambda task: hashlib.sha256(task.encode(errors="surrogateescape")).digest())
    ends = sorted({-(-len(order) * look // looks) for look in range(1, looks + 1)})
    return [tuple(order[start:end]) for start, end in zip((0, *ends), ends, strict=False)]
