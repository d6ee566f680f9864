"""order.json: what a sweep set out to do, written before its first run."""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.planning.task_inputs import TaskReader
from graphbench.model.fields import FORMAT
from graphbench.store import layout
from graphbench.store.registration import current_plan, plan_data
from graphbench.store.runs.writer import RunWriter


def shared_stamp(plan: SweepPlan, reader: TaskReader, task: str | None = None) -> dict[str, Any]:
    """The fields that order.json and records have alike. Without a task, the corpus is the round's."""
    is_used = task is not None or reader.uses_round_corpus
    return {
        "rule_hash": plan.stored.rule_hash,
        "corpus_commit": reader.corpora.source(task).commit if is_used else None,
        "corpus_hash": reader.corpora.digest(task) if is_used else None,
    }


def write_orders(plan: SweepPlan, reader: TaskReader, writer: RunWriter) -> dict[str, Path]:
    """The sweep's folder for each provider with work to do. A resumed sweep keeps the one it has."""
    new_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
    folders = {}
    # To resume a sweep whose journal was deleted would give it a new one, and hide the loss from `check`.
    kept = {journal.path.parent for journal in plan.stored.journals}
    now, head = (
        current_plan(plan.stored),
        {"format": FORMAT, "sweep_id": new_id, "plan": plan_data(plan.stored)},
    )
    resumable = [
        sweep
        for sweep in plan.stored.sweeps
        if sweep.path.parent in kept and sweep.order.plan and not any(sweep.order.plan.changes(now))
    ]
    for provider in dict.fromkeys(key.provider for key in plan.pending):
        order = _order(plan, reader, provider)
        same = (
            sweep
            for sweep in resumable
            if all(getattr(sweep.order, key, None) == value for key, value in order.items())
        )
        resumed = next(same, None)
        new = layout.sweep_path(plan.stored.runs_path, provider, new_id)
        folders[provider] = resumed.path.parent if resumed else new
        writer.begin(plan.stored, folders[provider], head | order)
    return folders


def _order(plan: SweepPlan, reader: TaskReader, provider: str) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "provider": provider,
        "sweep_seed": plan.sweep_seed,
        **shared_stamp(plan, reader),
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
