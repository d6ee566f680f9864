"""The plan that a sweep writes down, and how a later plan differs from it."""

from collections.abc import Collection, Iterator

from graphbench.model.fields import Count, Name, Value
from graphbench.model.hashes import rule_hash
from graphbench.model.prices import Price
from graphbench.model.rule import Rule
from graphbench.model.words import joined


class RegisteredPlan(Value):
    """Every choice that can move a verdict and leave the runs as they are. What is empty was left open."""

    rule: Rule | None = None
    baseline: Name | None = None
    comparisons: tuple[tuple[Name, Name], ...] = ()
    prices: dict[Name, Price] = {}  # noqa: RUF012
    reuse: dict[Name, Name] = {}  # noqa: RUF012
    seeds: Count | None = None
    providers: tuple[Name, ...] = ()
    arms: tuple[Name, ...] = ()
    tasks: dict[Name, Name] = {}  # noqa: RUF012
    """Each with its class."""

    def changes(self, now: "RegisteredPlan", excluded: Collection[str] = ()) -> Iterator[str]:
        """A phrase for each. An `excluded` task may be gone: its amendment says so."""
        if (self.rule and rule_hash(self.rule)) != (now.rule and rule_hash(now.rule)):
            yield f"the rule was {'added' if not self.rule else 'changed' if now.rule else 'removed'}"
        if self.baseline and self.baseline != now.baseline:
            yield f"the baseline went from {self.baseline} to {now.baseline or 'none'}"
        if self.seeds and self.seeds != now.seeds:
            yield f"the seeds went from {self.seeds} to {now.seeds or 'any number'}"
        if set(self.comparisons) != set(now.comparisons):
            yield "the comparisons changed"
        if self.reuse != now.reuse:
            yield "the reused arms changed"
        before, after = ({name: one.model_dump() for name, one in x.prices.items()} for x in (self, now))
        if repriced := sorted(name for name in before | after if before.get(name) != after.get(name)):
            yield f"the prices of {joined(repriced, most=3)} changed"
        yield from _members("provider", self.providers, now.providers)
        yield from _members("arm", self.arms, now.arms)
        yield from _members("task", self.tasks, {*now.tasks, *self.tasks.keys() & excluded})
        if moved := [name for name, was in self.tasks.items() if now.tasks.get(name, was) != was]:
            yield f"the class of {joined(moved, most=3)} changed"


def _members(noun: str, before: Collection[str], after: Collection[str]) -> Iterator[str]:
    for names, verb in ((set(after) - set(before), "added"), (set(before) - set(after), "removed")):
        if before and names:
            listed = joined(sorted(names), most=3)
            yield f"the {noun}s {listed} were {verb}" if len(names) > 1 else f"the {noun} {listed} was {verb}"
