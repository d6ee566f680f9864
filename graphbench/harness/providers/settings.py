"""A provider or judge of round.yaml, with the defaults of its kind filled in."""

import os
from collections.abc import Iterable

from graphbench.harness.providers import find_agent, presets
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.settings import Provider
from graphbench.store.stored_round import StoredRound


def resolve_judge(stored: StoredRound, tasks: Iterable[str]) -> Provider | None:
    """With its kind, model and effort filled in. None if none of these tasks needs one."""
    judged = [name for name in tasks if (oracle := stored.tasks[name].oracle) and oracle.judged]
    judge = stored.config.judge
    if not judged:
        return None
    if judge is None:
        remedy = "Add one to round.yaml, such as `judge: {kind: claude, model: MODEL}`."
        raise stored.task_sources[judged[0]].error(
            "a rubric needs a judge", "oracle", "rubric", remedy=remedy
        )
    if not judge.kind and not judge.command:
        raise stored.config_error("the judge has no `kind`", "judge", remedy=suggest("", presets()))
    return _with_defaults(stored, judge, judge.kind or "command", "judge")


def resolve_provider(stored: StoredRound, name: str) -> Provider:
    written = stored.config.providers.get(name) or Provider()
    provider = _with_defaults(stored, written, written.kind or name, "providers", name)
    variable = find_agent(provider).model_variable
    override = os.environ.get(variable, "").strip() if variable else None
    return provider.model_copy(update={"model": override or provider.model})


def _with_defaults(stored: StoredRound, settings: Provider, kind: str, *at: str) -> Provider:
    try:
        agent = find_agent(settings.model_copy(update={"kind": kind}))
    except GraphbenchError as error:
        remedy = error.remedy if settings.kind else f"Give it a `kind`. {error.remedy}"
        raise stored.config_error(error.cause, *at, "kind", remedy=remedy) from error
    if not settings.command and not agent.program:
        remedy = "Add one, such as `command: [python3, ./agent.py]`."
        raise stored.config_error(f"'{at[-1]}' has no command", *at, remedy=remedy)
    for key in agent.unused_keys:
        if getattr(settings, key):
            raise stored.config_error(
                f"a {kind} provider has no use for `{key}`", *at, key, remedy="Remove it."
            )
    model, effort = settings.model or agent.default_model, settings.effort or agent.default_effort
    return settings.model_copy(update={"kind": kind, "model": model, "effort": effort})
