"""order.json: what a sweep set out to do, written before its first run."""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.plan import SweepPlan
from graphbench.model.fields import FORMAT
from graphbench.store import layout
from graphbench.store.runs.writer import RunWriter


def shared_stamp(plan: SweepPlan, corpus: Snapshot) -> dict[str, Any]:
    """The fields that order.json and every record have alike."""
    return {"rule_hash": plan.stored.rule_hash, "corpus_commit": corpus.commit, "corpus_hash": corpus.digest}


def write_orders(plan: SweepPlan, corpus: Snapshot, writer: RunWriter) -> dict[str, Path]:
    """The sweep's folder for each provider with work to do. A resumed sweep keeps the one it has."""
    new_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    folders = {}
    for provider in dict.fromkeys(key.provider for key in plan.pending):
        order = _order(plan, corpus, provider)
        same = (
            sweep
            for sweep in plan.stored.sweeps
            if all(getattr(sweep.order, key, None) == value for key, value in order.items())
        )
        resumed = next(same, None)
        new = layout.sweep_path(plan.stored.runs_path, provider, new_id)
        folders[provider] = resumed.path.parent if resumed else new
        writer.begin(plan.stored, folders[provider], {"format": FORMAT, "sweep_id": new_id} | order)
    return folders


def _order(plan: SweepPlan, corpus: Snapshot, provider: str) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "provider": provider,
        "sweep_seed": plan.sweep_seed,
        **shared_stamp(plan, corpus),
        "requested_model": plan.providers[provider].model,
        "arms": list(plan.arms),
        "tasks": list(plan.tasks),
        "n": len(plan.seeds),
        "order": [
            {"provider": provider, "arm": key.arm, "task_id": key.task, "seed": key.seed}
            for key in plan.order
            if key.provider == provider
        ],
    }
