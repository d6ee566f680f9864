"""What changed between two rounds, and how the results moved."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from graphbench.analysis.comparing.arm_changes import arm_changes, server_changes, setting_changes
from graphbench.analysis.comparing.moves import Move, moves
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import RunKey, RunRecord
from graphbench.store.settings import recorded_settings
from graphbench.store.stored_round import StoredRound


@dataclass(frozen=True)
class Change:
    subject: str
    details: tuple[str, ...]
    is_variable: bool
    """Whether it changes what is measured on the providers that both rounds have."""


@dataclass(frozen=True)
class Comparison:
    before: StoredRound
    after: StoredRound
    changes: tuple[Change, ...]
    tasks: tuple[str, ...]
    """In both rounds, and not known to have changed."""
    moves: tuple[Move, ...]
    level: float
    """Of the moves' intervals: the stricter of the two rounds'."""

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(change.subject for change in self.changes if change.is_variable)

    @property
    def shares_a_provider(self) -> bool:
        return not set(self.before.plan.providers).isdisjoint(self.after.plan.providers)


def compare(before: RoundData, after: RoundData) -> Comparison:
    old, new = before.stored, after.stored
    edited = new.tasks_edited_since(old)
    tasks = tuple(task for task in new.plan.tasks if task in old.plan.tasks and task not in edited)
    rewritten = [f"rewritten, so left out of the comparison: {', '.join(edited)}"] if edited else []
    settings, tools = _setting_changes(old, new), _tool_changes(before, after)
    treatment, baseline, swapped = _treatment_changes(before, after)
    on_timeout = _differences(lambda one: {"on_timeout": one.config.on_timeout}, old, new)
    is_explained = settings or tools or swapped
    changes = (
        Change("providers", _membership(old.plan.providers, new.plan.providers), False),
        Change("models", _differences(_models, old, new), True),
        Change("agent versions", _differences(_versions, old, new), True),
        Change("provider settings", settings, True),
        # Results are compared on the tasks in common, so other tasks cannot have moved them.
        Change("tasks", (*_membership(_planned(old), _planned(new)), *rewritten), False),
        Change("arms", _membership(old.plan.arms, new.plan.arms), False),
        treatment,
        baseline,
        # Another treatment brings other tools, under other names. That is not a second change.
        Change("tools offered", sum(tools.values(), ()), not tools.keys() <= swapped),
        Change("corpus", _differences(_corpus, old, new), True),
        Change("graph tool names", _differences(_tool_patterns, old, new), not swapped),
        Change("judge", _differences(_judge, old, new), True),
        Change("grading at the time limit", on_timeout, True),
        Change("list prices", _price_changes(before, after), True),
        Change("baseline", _differences(_baseline, old, new), False),
        Change(
            "seeds", _differences(lambda one: {"in each cell": str(len(one.plan.seeds))}, old, new), False
        ),
        Change("rule", _rule_changes(old, new), False),
        Change("recorded setup", () if is_explained else _setups(old, new), True),
    )
    found = tuple(change for change in changes if change.details)
    level = max(before.level, after.level)
    return Comparison(old, new, found, tasks, tuple(moves(before, after, tasks, level)), level)


def _planned(stored: StoredRound) -> tuple[str, ...]:
    """A stop removes no task."""
    return tuple(sorted((*stored.plan.tasks, *stored.unreached)))


def _membership(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    sides = {"added": [name for name in new if name not in old], "removed": [n for n in old if n not in new]}
    return tuple(f"{verb}: {', '.join(names)}" for verb, names in sides.items() if names)


def _differences(facts: Callable[[StoredRound], Mapping[str, str]], *rounds: StoredRound) -> tuple[str, ...]:
    """Only where both rounds say: what one of them does not record is not known to have changed."""
    old, new = map(facts, rounds)
    return tuple(f"{key}: {old[key]} → {new[key]}" for key in new if key in old and old[key] != new[key])


def _recorded(stored: StoredRound, value: Callable[[RunRecord], str | None]) -> dict[str, str]:
    seen = stored.recorded(lambda key: key.provider, value)
    return {provider: ", ".join(sorted(values)) for provider, values in seen.items()}


def _models(stored: StoredRound) -> dict[str, str]:
    planned = {name: provider.model for name, provider in stored.config.providers.items() if provider.model}
    return planned | _recorded(stored, lambda record: record.model)


def _versions(stored: StoredRound) -> dict[str, str]:
    return _recorded(stored, lambda record: record.cli_version)


def _settings(stored: StoredRound) -> dict[str, str]:
    return {
        name: provider.model_dump_json(exclude_defaults=True, exclude={"model", "env"})
        for name, provider in stored.config.providers.items()
    }


def _setting_changes(old: StoredRound, new: StoredRound) -> tuple[str, ...]:
    lines = list(_differences(_settings, old, new))
    for name, provider in new.config.providers.items():
        before = old.config.providers.get(name, provider).env
        lines += (f"{name}: {line}" for line in setting_changes({"env": before}, {"env": provider.env}))
    return tuple(lines)


def _setups(old: StoredRound, new: StoredRound) -> tuple[str, ...]:
    """For when the records differ and the two round.yaml do not."""
    before, after = (
        one.recorded(_arm_of, lambda record: recorded_settings(record).setup) for one in (old, new)
    )
    return tuple(
        f"{'/'.join(pair)} had other tools, or another server, effort or options"
        for pair, hashes in after.items()
        if before.get(pair, hashes) != hashes
    )


def _tool_patterns(stored: StoredRound) -> dict[str, str]:
    if stored.config_source is None or stored.config_problem:
        return {}
    return {"patterns": ", ".join(sorted(stored.config.graph_tools)) or "the default"}


def _baseline(stored: StoredRound) -> dict[str, str]:
    return {"arm": stored.plan.baseline} if stored.plan.baseline else {}


def _treatment_changes(before: RoundData, after: RoundData) -> tuple[Change, Change, set[str]]:
    """The treatments' changes are one variable, and the baseline's own another. Also the arms they touch."""
    plan, arms, servers = (
        after.stored.plan,
        arm_changes(before, after),
        server_changes(before.stored, after.stored),
    )
    shared = arms.get(plan.baseline or "", [])
    own = [f"{arm} {line}" for arm, lines in arms.items() for line in lines if line not in shared]
    of_servers = [f"server {name} {line}" for name, lines in servers.items() for line in lines]
    return (
        Change("treatment" if own else "server", (*own, *of_servers), True),
        Change("baseline's setup", tuple(shared), True),
        {*arms, *(name for name, arm in plan.given.items() if servers.keys() & arm.servers)},
    )


def _judge(stored: StoredRound) -> dict[str, str]:
    judge, keys = stored.config.judge, {"kind", "model", "effort", "options"}
    return {"settings": judge.model_dump_json(include=keys, exclude_defaults=True)} if judge else {}


def _price_changes(before: RoundData, after: RoundData) -> tuple[str, ...]:
    """Only where they set a cost in both rounds."""
    if not before.list_priced & after.list_priced:
        return ()
    old, new = before.stored.config.prices, after.stored.config.prices
    return tuple(f"of {model}" for model, price in new.items() if old.get(model, price) != price)


def _corpus(stored: StoredRound) -> dict[str, str]:
    settings = [recorded_settings(run.record) for run in stored.runs]
    versions = {one.commit or one.corpus for one in settings} - {None}
    if not settings and stored.config.corpus and stored.config.corpus.commit:
        versions = {stored.config.corpus.commit}
    # As short as git abbreviates, so that a short and a full spelling of one commit are equal.
    return {"version": ", ".join(sorted(str(version)[:7] for version in versions))} if versions else {}


def _arm_of(key: RunKey) -> tuple[str, str]:
    return key.provider, key.arm


def _offered(stored: StoredRound) -> dict[tuple[str, str], set[str]]:
    lists = stored.recorded(_arm_of, lambda record: record.allowed_tools)
    return {pair: set().union(*tools) for pair, tools in lists.items()}


def _tool_changes(before: RoundData, after: RoundData) -> dict[str, tuple[str, ...]]:
    """By arm, from the records."""
    old, new = _offered(before.stored), _offered(after.stored)
    found: dict[str, tuple[str, ...]] = {}
    for pair in (pair for pair in new if pair in old):
        for line in _membership(tuple(sorted(old[pair])), tuple(sorted(new[pair]))):
            found[pair[1]] = (*found.get(pair[1], ()), f"{'/'.join(pair)} {line}")
    return found


def _rule_changes(old: StoredRound, new: StoredRound) -> tuple[str, ...]:
    before, after = old.config.rule, new.config.rule
    if old.config_problem or new.config_problem or before == after:
        return ()
    if before is None or after is None:
        return ("added" if after else "removed",)
    edited = [name for name, item in after.criteria.items() if before.criteria.get(name, item) != item]
    lines = [f"criteria {line}" for line in _membership(tuple(before.criteria), tuple(after.criteria))]
    lines += [f"criteria changed: {', '.join(edited)}"] if edited else []
    return tuple(lines) or ("its wording or readings changed, and its criteria did not",)
