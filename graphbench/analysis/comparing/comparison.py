"""What changed between two rounds, and how the results moved."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse
from operator import attrgetter

from graphbench.analysis.comparing.arm_changes import arm_changes, server_changes, setting_changes
from graphbench.analysis.comparing.moves import Move, moves
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import RunRecord
from graphbench.store.settings import recorded_settings
from graphbench.store.stored_round import StoredRound

_ARM = attrgetter("provider", "arm")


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
    tasks = tuple(sorted(set(new.plan.tasks).intersection(old.plan.tasks).difference(edited)))
    rewritten = [f"rewritten, so left out of the comparison: {', '.join(edited)}"] if edited else []
    # A stop removes no task.
    planned = (sorted((*one.plan.tasks, *one.unreached)) for one in (old, new))
    was, now = _facts(old), _facts(new)

    def changed(subject: str, is_variable: bool = True) -> Change:
        """Only where both rounds say: what one of them does not record is not known to have changed."""
        both = ((key, was[subject].get(key), fact) for key, fact in now[subject].items())
        return Change(
            subject, tuple(f"{key}: {a} → {b}" for key, a, b in both if a and b and a != b), is_variable
        )

    settings = (*changed("provider settings").details, *_env_changes(old, new))
    tools = _tool_changes(old, new)
    treatment, baseline, swapped = _treatment_changes(old, new)
    changes = (
        Change("providers", _membership(old.plan.providers, new.plan.providers), False),
        changed("models"),
        changed("agent versions"),
        Change("provider settings", settings, True),
        # Results are compared on the tasks in common, so other tasks cannot have moved them.
        Change("tasks", (*_membership(*planned), *rewritten), False),
        Change("arms", _membership(old.plan.arms, new.plan.arms), False),
        treatment,
        baseline,
        # Another treatment brings other tools, under other names. That is not a second change.
        Change("tools offered", sum(tools.values(), ()), not tools.keys() <= swapped),
        changed("corpus"),
        changed("graph tool names", not swapped),
        changed("judge"),
        changed("grading at the time limit"),
        Change("list prices", _price_changes(before, after), True),
        changed("baseline", False),
        changed("seeds", False),
        Change("rule", _rule_changes(old, new), False),
        Change("recorded setup", () if settings or tools or swapped else _setups(old, new), True),
    )
    found = tuple(change for change in changes if change.details)
    level = max(before.level, after.level)
    return Comparison(old, new, found, tasks, tuple(moves(before, after, tasks, level)), level)


def _facts(stored: StoredRound) -> dict[str, Mapping[str, str | None]]:
    """By subject. None is unknown."""
    config, judged_by = stored.config, {"kind", "model", "effort", "options"}
    judge = config.judge.model_dump_json(include=judged_by, exclude_defaults=True) if config.judge else None
    is_read = stored.config_source and not stored.config_problem
    planned = {name: provider.model for name, provider in config.providers.items() if provider.model}
    return {
        "models": planned | _recorded(stored, lambda record: record.model),
        "agent versions": _recorded(stored, lambda record: record.cli_version),
        "provider settings": {
            name: provider.model_dump_json(exclude_defaults=True, exclude={"model", "env"})
            for name, provider in config.providers.items()
        },
        "corpus": {"version": _corpus(stored)},
        "graph tool names": {"patterns": ", ".join(sorted(config.graph_tools)) or "the default"}
        if is_read
        else {},
        "judge": {"settings": judge},
        "grading at the time limit": {"on_timeout": config.on_timeout},
        "baseline": {"arm": stored.plan.baseline},
        "seeds": {"in each cell": str(len(stored.plan.seeds))},
    }


def _membership(old: Collection[str], new: Collection[str]) -> tuple[str, ...]:
    sides = {
        "added": filterfalse(set(old).__contains__, new),
        "removed": filterfalse(set(new).__contains__, old),
    }
    return tuple(f"{verb}: {listed}" for verb, names in sides.items() if (listed := ", ".join(names)))


def _recorded(stored: StoredRound, value: Callable[[RunRecord], str | None]) -> dict[str, str]:
    seen = stored.recorded(lambda key: key.provider, value)
    return {provider: ", ".join(sorted(values)) for provider, values in seen.items()}


def _env_changes(old: StoredRound, new: StoredRound) -> Iterator[str]:
    for name, provider in new.config.providers.items():
        before = old.config.providers.get(name, provider).env
        yield from (f"{name}: {line}" for line in setting_changes({"env": before}, {"env": provider.env}))


def _setups(old: StoredRound, new: StoredRound) -> tuple[str, ...]:
    """For when the records differ and the two round.yaml do not."""
    before, after = (one.recorded(_ARM, lambda record: record.setup_hash) for one in (old, new))
    return tuple(
        f"{'/'.join(pair)} had other tools, or another server, effort or options"
        for pair, hashes in after.items()
        if before.get(pair, hashes) != hashes
    )


def _treatment_changes(old: StoredRound, new: StoredRound) -> tuple[Change, Change, set[str]]:
    """The treatments' changes are one variable, and the baseline's own another. Also the arms they touch."""
    plan, arms, servers = new.plan, arm_changes(old, new), server_changes(old, new)
    shared = arms.get(plan.baseline or "", [])
    own = [f"{arm} {line}" for arm, lines in arms.items() for line in lines if line not in shared]
    of_servers = [f"server {name} {line}" for name, lines in servers.items() for line in lines]
    return (
        Change("treatment" if own else "server", (*own, *of_servers), True),
        Change("baseline's setup", tuple(shared), True),
        {*arms, *(name for name, arm in plan.given.items() if servers.keys() & arm.servers)},
    )


def _price_changes(before: RoundData, after: RoundData) -> tuple[str, ...]:
    """Only where they set a cost in both rounds."""
    if not before.list_priced & after.list_priced:
        return ()
    old, new = before.stored.config.prices, after.stored.config.prices
    return tuple(f"of {model}" for model, price in new.items() if old.get(model, price) != price)


def _corpus(stored: StoredRound) -> str:
    settings = [recorded_settings(run.record) for run in stored.runs]
    versions = {one.commit or one.corpus for one in settings} - {None}
    if not settings and stored.config.corpus and stored.config.corpus.commit:
        versions = {stored.config.corpus.commit}
    # As short as git abbreviates, so that a short and a full spelling of one commit are equal.
    return ", ".join(sorted(str(version)[:7] for version in versions))


def _tool_changes(*rounds: StoredRound) -> dict[str, tuple[str, ...]]:
    """By arm, from the records."""
    old, new = (one.recorded(_ARM, lambda record: record.allowed_tools) for one in rounds)
    found: dict[str, tuple[str, ...]] = {}
    for pair in (pair for pair in new if pair in old):
        for line in _membership(*(sorted(set[str]().union(*side[pair])) for side in (old, new))):
            found[pair[1]] = (*found.get(pair[1], ()), f"{'/'.join(pair)} {line}")
    return found


def _rule_changes(old: StoredRound, new: StoredRound) -> tuple[str, ...]:
    before, after = old.config.rule, new.config.rule
    if old.config_problem or new.config_problem or before == after:
        return ()
    if before is None or after is None:
        return ("added" if after else "removed",)
    edited = [name for name, item in after.criteria.items() if before.criteria.get(name, item) != item]
    lines = [f"criteria {line}" for line in _membership(before.criteria, after.criteria)]
    lines += [f"criteria changed: {', '.join(edited)}"] if edited else []
    return tuple(lines) or ("its wording or readings changed, and its criteria did not",)
