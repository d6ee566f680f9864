"""A round's settings, held against what its records say of them."""

from graphbench.model.fields import fingerprint
from graphbench.model.record import RunRecord
from graphbench.model.setup import Provider
from graphbench.store.rounds import StoredRound


def setup_hash(stored: StoredRound, settings: Provider, arm: str) -> str:
    """What decides a run besides its task, model and corpus. Stored in records: never change it."""
    server, tool_sets = stored.config.server, sorted(stored.plan.tool_sets.get(arm, ()))
    return fingerprint(
        {
            "tools": tool_sets,
            "server": [server.name, server.command, server.env] if server and "graph" in tool_sets else None,
            "kind": settings.kind,
            "effort": settings.effort,
            **({"options": settings.options} if settings.options else {}),
        }
    )


def had_other_setup(stored: StoredRound, record: RunRecord, settings: Provider | None = None) -> bool:
    """`settings` are round.yaml's unless given. A record that does not say is taken to agree."""
    if record.setup_hash is None or record.arm not in stored.plan.tool_sets:
        return False
    if settings is None:
        written = stored.config.providers.get(record.provider) or Provider()
        # Only the harness knows the defaults, and the record has them.
        filled = {"kind": written.kind or record.provider_kind, "effort": written.effort or record.effort}
        settings = written.model_copy(update=filled)
    return record.setup_hash != setup_hash(stored, settings, record.arm)
