"""Settings that a provider would pass over without a word, so that one pays to compare identical arms."""

from collections.abc import Iterator
from itertools import permutations

from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.providers import find_agent
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError


def provider_errors(plan: SweepPlan) -> Iterator[GraphbenchError]:
    stored = plan.stored
    for name, provider in plan.providers.items():
        agent = find_agent(provider)
        for arm_name, arm in plan.given.items():
            for key, cause, remedy in agent.without_effect(arm.applied_to(name, provider)):
                at = ("arms", arm_name) if key in arm.overrides(name) else ("providers", name)
                yield stored.config_error(f"{name}: {cause}", *at, key, remedy=remedy)
        if name in stored.config.providers:
            yield from _twins(plan, name)
        if not agent.reports_calls:
            yield from _in_need_of_calls(plan, name)
    if (judge := stored.config.judge) and judge.kind and judge.model:
        for key, cause, remedy in find_agent(judge).without_effect(judge):
            yield stored.config_error(f"the judge: {cause}", "judge", key, remedy=remedy)


def _twins(plan: SweepPlan, provider: str) -> Iterator[GraphbenchError]:
    """Arms that are written differently and come to the same. Those written alike are meant as a control."""
    settings = plan.providers[provider]

    def in_effect(arm: Arm) -> object:
        return (
            arm.applied_to(provider, settings),
            find_agent(settings).heeds_tools and set(arm.tools),
            set(arm.servers),
            arm.extras | {"env": settings.env | arm.env},
        )

    for (name, arm), (other, its) in permutations(plan.stored.plan.given.items(), 2):
        keys = [
            key
            for key in ("model", "effort", "env")
            if getattr(arm, key) not in (None, {}, getattr(its, key))
        ]
        keys += ["tools"] * bool(set(arm.tools) - set(its.tools))
        if keys and name in plan.arms and in_effect(arm) == in_effect(its):
            cause = f"for {provider}, this {keys[0]} leaves the arm '{name}' the same as '{other}'"
            remedy = f"Give it another {keys[0]} for {provider}."
            if keys[0] == "tools":
                cause = f"{provider} keeps its own tools, so the arm '{name}' is the same as '{other}'"
                remedy = "Configure them with the arm's `env` or `setup`."
            yield plan.stored.config_error(cause, "arms", name, keys[0], remedy=remedy)


def _in_need_of_calls(plan: SweepPlan, provider: str) -> Iterator[GraphbenchError]:
    stored = plan.stored
    if stored.config.max_calls:
        cause = f"{provider} does not report its calls, so nothing could hold it to `max_calls`"
        yield stored.config_error(cause, "max_calls", remedy="Remove it, and use --timeout.")
    for name in plan.tasks_in_use:
        if (oracle := stored.tasks[name].oracle) and oracle.scores_calls:
            cause = f"a check scores tool calls, which {provider} does not report"
            yield stored.task_sources[name].error(cause, "oracle", remedy="Give it `weight: 0`.")
