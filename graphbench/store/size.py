"""The largest study that is accepted. A larger one is refused before any record is read."""

from collections.abc import Sequence
from glob import iglob
from itertools import chain, islice
from pathlib import Path

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.plan import Plan

_SPLIT = "Split it into several studies, each with a benchmarks/ folder of its own."


def refuse_too_large(path: Path, rounds: Sequence[Path]) -> None:
    if len(rounds) > limits.ROUNDS:
        cause = f"this has {len(rounds):,} rounds, over the limit of {limits.ROUNDS:,}"
        raise GraphbenchError(cause, path=path, remedy=_SPLIT)
    records = chain.from_iterable(iglob("runs/[!_]*/[!_]*/[!_]*/*[0-9].json", root_dir=one) for one in rounds)
    if next(islice(records, limits.RUNS, None), None):
        raise GraphbenchError(f"this has more than {limits.RUNS:,} runs, the limit", path=path, remedy=_SPLIT)


def refuse_large_plan(path: Path, plan: Plan) -> None:
    sizes = len(plan.providers), len(plan.arms), len(plan.tasks), len(plan.seeds)
    if (runs := sizes[0] * sizes[1] * sizes[2] * sizes[3]) > limits.PLANNED_RUNS:
        cause = "{:,} providers × {:,} arms × {:,} tasks × {:,} seeds".format(*sizes)
        raise GraphbenchError(
            f"{cause} make {runs:,} runs, over the limit of {limits.PLANNED_RUNS:,} for a round",
            path=path,
            remedy="Split it into several rounds. A seed is a run's number in its cell: 1, 2, 3.",
        )
