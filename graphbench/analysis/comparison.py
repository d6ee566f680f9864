"""What changed between two rounds, and how the results moved."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from graphbench.analysis.counting import counted_only
from graphbench.analysis.metrics import Groups, get_metric, ratio
from graphbench.analysis.pairing import CELL, labels
from graphbench.analysis.round_data import RoundData
from graphbench.model.record import RunKey, RunRecord, Selection
from graphbench.store.rounds import StoredRound
from graphbench.store.settings import recorded_settings

COMPARED = (
    "pass_rate",
    "median_total_tokens",
    "p90_total_tokens",
    "tokens_per_success",
    "graph_call_rate",
    "median_tool_calls",
    "cost_per_success_usd",
    "median_wall_seconds",
)


@dataclass(frozen=True)
class Change:
    subject: str
    details: tuple[str, ...]
    is_variable: bool
    """Whether it changes what is measured on the providers that both rounds have."""


@dataclass(frozen=True)
class Move:
    """A metric of one provider and arm, on the tasks for which both rounds have counted runs."""

    provider: str
    arm: str
    metric: str
    tasks: tuple[str, ...]
    before: float | None
    after: float | None
    without_success: tuple[bool, ...]
    """For before and after: whether it is unknown only because no run passed."""

    @property
    def is_rate(self) -> bool:
        return get_metric(self.metric).share_of is not None

    @property
    def change(self) -> float | None:
        """A difference for a rate, else a ratio."""
        if not self.is_rate:
            return ratio(self.after, self.before)
        return None if self.before is None or self.after is None else self.after - self.before

    @property
    def selection(self) -> Selection:
        """Its runs, in either round."""
        return counted_only({"provider": (self.provider,), "arm": (self.arm,), "task": self.tasks})


@dataclass(frozen=True)
class Comparison:
    before: StoredRound
    after: StoredRound
    changes: tuple[Change, ...]
    tasks: tuple[str, ...]
    """In both rounds, and not known to have changed."""
    moves: tuple[Move, ...]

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
    settings, tools = _setting_changes(old, new), _tool_changes(old, new)
    server = _differences(_server, old, new)
    changes = (
        Change("providers", _membership(old.plan.providers, new.plan.providers), False),
        Change("models", _differences(_models, old, new), True),
        Change("agent versions", _differences(_versions, old, new), True),
        Change("provider settings", settings, True),
        Change("tasks", (*_membership(old.plan.tasks, new.plan.tasks), *rewritten), True),
        Change("arms", _membership(old.plan.arms, new.plan.arms), False),
        Change("tools offered", tools, True),
        Change("server", server, True),
        Change("corpus", _differences(_corpus, old, new), True),
        Change("graph tool names", _differences(_graph_tools, old, new), True),
        Change("baseline", _differences(_baseline, old, new), False),
        Change("seeds", _differences(_seeds, old, new), False),
        Change("rule", _rule_changes(old, new), False),
        Change("recorded setup", () if settings or tools or server else _setups(old, new), True),
    )
    found = tuple(change for change in changes if change.details)
    return Comparison(old, new, found, tasks, tuple(_moves(before, after, tasks)))


def _moves(before: RoundData, after: RoundData, tasks: tuple[str, ...]) -> Iterator[Move]:
    old, new = (side.cells.values("runs") for side in (before, after))
    paired: dict[tuple[str, str], list[str]] = {}
    for cell, runs in new.items():
        if runs and old.get(cell) and cell[2] in tasks:
            paired.setdefault((cell[0], cell[1]), []).append(cell[2])
    keep = {(*pair, task) for pair, common in paired.items() for task in common}
    if not keep:
        return
    frames = (side.frame.loc[[cell in keep for cell in labels(side.frame, CELL)]] for side in (before, after))
    sides = [Groups(frame, ("provider", "arm")) for frame in frames]
    for pair, common in paired.items():
        for metric in COMPARED:
            was, now = (side.values(metric)[pair] for side in sides)
            without_success = tuple(pair in side.without_success(metric) for side in sides)
            yield Move(*pair, metric, tuple(common), was, now, without_success)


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
        # Names only: a value may be a key.
        if changed := sorted({variable for variable, _ in before.items() ^ provider.env.items()}):
            lines.append(f"{name}: env differs in {', '.join(changed)}")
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


def _graph_tools(stored: StoredRound) -> dict[str, str]:
    if stored.config_source is None or stored.config_problem:
        return {}
    return {"patterns": ", ".join(sorted(stored.config.graph_tools)) or "the default"}


def _baseline(stored: StoredRound) -> dict[str, str]:
    return {"arm": stored.plan.baseline} if stored.plan.baseline else {}


def _server(stored: StoredRound) -> dict[str, str]:
    server = stored.config.server
    if server is None:
        return {}
    environment = " ".join(f"{name}={value}" for name, value in sorted(server.env.items()))
    return {"command": " ".join(server.command), "environment": environment or "none"}


def _corpus(stored: StoredRound) -> dict[str, str]:
    settings = [recorded_settings(run.record) for run in stored.runs]
    versions = {one.commit or one.corpus for one in settings} - {None}
    if not settings and stored.config.corpus and stored.config.corpus.commit:
        versions = {stored.config.corpus.commit}
    # As short as git abbreviates, so that a short and a full spelling of one commit are equal.
    return {"version": ", ".join(sorted(str(version)[:7] for version in versions))} if versions else {}


def _seeds(stored: StoredRound) -> dict[str, str]:
    return {"in each cell": str(len(stored.plan.seeds))}


def _arm_of(key: RunKey) -> tuple[str, str]:
    return key.provider, key.arm


def _offered(stored: StoredRound) -> dict[tuple[str, str], set[str]]:
    lists = stored.recorded(_arm_of, lambda record: record.allowed_tools)
    return {pair: set().union(*tools) for pair, tools in lists.items()}


def _tool_changes(old: StoredRound, new: StoredRound) -> tuple[str, ...]:
    before, after = _offered(old), _offered(new)
    lines = [
        f"{'/'.join(pair)} {line}"
        for pair in after
        if pair in before
        for line in _membership(tuple(sorted(before[pair])), tuple(sorted(after[pair])))
    ]
    return tuple(lines) or _differences(_tool_sets, old, new)


def _tool_sets(stored: StoredRound) -> dict[str, str]:
    return {name: " + ".join(arm.tool_sets) or "none" for name, arm in stored.plan.given.items()}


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
