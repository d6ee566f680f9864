"""From a command line to the plan of a sweep."""

import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from graphbench.harness.planning.plan import SCRIPTED, SweepPlan
from graphbench.harness.providers import built_in
from graphbench.harness.providers.settings import resolve_provider
from graphbench.model.errors import GraphbenchError, WrongCallError, suggest
from graphbench.store.files.listing import normal_name
from graphbench.store.layout import folder_name
from graphbench.store.rounds import read_given_round
from graphbench.store.runs.writer import finish_interrupted
from graphbench.store.stored_round import StoredRound

_CONTROL = re.compile(r"[\x00-\x1f]")
_NAME_BYTES = 200


@dataclass(frozen=True)
class Choice:
    """What the command line narrows a round to. Empty means all."""

    providers: Sequence[str] = ()
    arms: Sequence[str] = ()
    tasks: Sequence[str] = ()
    seeds: Sequence[int] = ()
    sweep_seed: int | None = None
    retry_errors: bool = False
    again: bool = False


def open_round(given: str | None) -> StoredRound:
    """For a command that stores runs: first, finish storing any that a killed one left half stored."""
    stored = read_given_round(given)
    return read_given_round(given) if finish_interrupted(stored) else stored


def plan_sweep(stored: StoredRound, choice: Choice) -> SweepPlan:
    if stored.config_problem:
        raise stored.config_problem
    if not stored.tasks:
        raise next(iter(stored.problems), None) or GraphbenchError(
            "the round has no tasks",
            path=stored.path,
            remedy="Make some with `graphbench tasks mine`, or write one in tasks/<task>.yaml.",
        )
    listed = stored.config.providers
    if not choice.providers and not listed:
        raise stored.config_error(
            "the round names no provider", remedy="Add one, such as `providers: {scripted: {}}`."
        )
    names = _chosen("provider", choice.providers, list(listed), also=_guests(stored))
    plan = SweepPlan(
        stored=stored,
        providers={name: resolve_provider(stored, name) for name in names},
        arms=_chosen("arm", choice.arms, stored.plan.arms),
        tasks=_chosen("task", choice.tasks, list(stored.tasks), unread=stored.problems),
        seeds=tuple(choice.seeds or stored.plan.seeds),
        sweep_seed=_sweep_seed(stored) if choice.sweep_seed is None else choice.sweep_seed,
        retry_errors=choice.retry_errors,
        why_scratch=_why_scratch(stored, names) or ("You asked for --again" if choice.again else None),
    )
    _refuse_unsafe_names(plan)
    if not plan.order:
        raise WrongCallError(
            f"{', '.join(plan.tasks)} has `hybrid_eligible: false`, so no runs in {', '.join(plan.arms)}",
            remedy="Choose another arm or task.",
        )
    return plan


def default_provider(stored: StoredRound) -> str:
    """For a single run: the round's only provider, else claude."""
    names = list(stored.config.providers)
    if len(names) == 1 or "claude" in names:
        return "claude" if "claude" in names else names[0]
    raise stored.config_problem or WrongCallError(
        "--provider is needed", remedy=suggest("", names or _guests(stored))
    )


def _guests(stored: StoredRound) -> list[str]:
    """Providers that may run without being in round.yaml."""
    if stored.frozen or not stored.config.providers:
        return [kind for kind, agent in built_in().items() if agent.program]
    return [SCRIPTED]


def _chosen(
    what: str,
    asked: Sequence[str],
    known: Sequence[str],
    *,
    also: Sequence[str] = (),
    unread: Sequence[GraphbenchError] = (),
) -> tuple[str, ...]:
    valid = list(dict.fromkeys((*known, *also)))
    names = [normal_name(name) for name in asked]
    for name in names:
        if name not in valid:
            raise next(iter(unread), None) or WrongCallError(
                f"the round has no {what} '{name}'", remedy=suggest(name, valid)
            )
    return tuple(name for name in valid if name in names) if names else tuple(known)


def _sweep_seed(stored: StoredRound) -> int:
    """The round's latest, so that a resumed sweep and a second provider keep the order."""
    sweeps = sorted((sweep.order for sweep in stored.sweeps), key=lambda order: order.sweep_id or "")
    seeds = [order.sweep_seed for order in sweeps if order.sweep_seed is not None]
    return seeds[-1] if seeds else secrets.randbelow(2**31)


def _why_scratch(stored: StoredRound, providers: Sequence[str]) -> str | None:
    if stored.frozen:
        return f"{stored.name} is frozen"
    if SCRIPTED not in providers or SCRIPTED in stored.config.providers:
        return None
    if len(providers) > 1:
        raise WrongCallError(
            f"{SCRIPTED} is not one of the round's providers, so it can only do a dry run",
            remedy="Run it by itself.",
        )
    return f"{stored.name} does not list {SCRIPTED}, so this is a dry run"


def _refuse_unsafe_names(plan: SweepPlan) -> None:
    stored = plan.stored
    remedy = "Use a shorter name, without control characters."
    for group, names in (("providers", tuple(plan.providers)), ("arms", plan.arms), ("tasks", plan.tasks)):
        for name in names:
            if not _CONTROL.search(name) and len(os.fsencode(folder_name(name))) <= _NAME_BYTES:
                continue
            cause = f"{name!r} cannot be the name of a folder in runs/"
            if group == "tasks":
                raise stored.task_sources[name].error(cause, "task_id", remedy=remedy)
            raise stored.config_error(cause, group, name, remedy=remedy)
