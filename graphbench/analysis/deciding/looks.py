"""Judging a rule at its looks. Where a round stops follows from its records, and is stored nowhere."""

from dataclasses import dataclass
from itertools import accumulate
from statistics import NormalDist
from typing import Literal

from graphbench.analysis.counting import absent_runs
from graphbench.analysis.deciding.boundaries import boundaries
from graphbench.analysis.deciding.criteria import Evaluator
from graphbench.analysis.deciding.quantifiers import Status
from graphbench.analysis.deciding.rules import validate_rule
from graphbench.analysis.round_data import RoundData
from graphbench.model.errors import GraphbenchError
from graphbench.model.looks import stages
from graphbench.model.rule import Criterion, Rule
from graphbench.store.stored_round import StoredRound


@dataclass(frozen=True)
class Stop:
    tasks: int
    of: int
    reason: Literal["met", "futile"]


def take_looks(stored: StoredRound) -> tuple[RoundData, Stop | None]:
    """Judges the last look that has all its runs. The result lacks the tasks after a stop, and has the
    level at which intervals hold at 95% over all the looks.

    An earlier one may cross a boundary only after a retry, a regrade or an exclusion, when the round has gone
    on, and must not throw away what was done since. Passing over a look cannot raise the risk of a false
    verdict (Jennison and Turnbull, 1989).
    """
    rule, (order, counts) = stored.config.rule, _schedule(stored)
    if rule is None or not counts:
        return RoundData(stored), None
    waiting, limits = {key.task for key in absent_runs(stored)}, boundaries(counts)
    done, final = sum(waiting.isdisjoint(order[:count]) for count in counts), _level(limits[-1].success)
    if 0 < done < len(counts):
        count, limit = counts[done - 1], limits[done - 1]
        data = RoundData(stored.stopped_before(order[count:]))
        is_met = _status(data, rule, limit.success) == "met"
        if is_met or _status(data, rule, limit.futility) == "unmet":
            stop = Stop(count, len(order), "met" if is_met else "futile")
            return RoundData(data.stored, _level(limit.success), final), stop
    return RoundData(stored, final, final), None


def _schedule(stored: StoredRound) -> tuple[list[str], tuple[int, ...]]:
    """The tasks in their order, and how many are done at each look."""
    rule = stored.config.rule
    if rule is None or not rule.looks:
        return [], ()
    try:
        validate_rule(stored)
    except GraphbenchError:  # reported as the round's `rule_problem`
        return [], ()
    # An exclusion moves no task to another look.
    whole = stages(stored.full_plan.tasks, rule.looks)
    parts = [[task for task in part if task in stored.plan.classes] for part in whole]
    return [task for part in parts for task in part], tuple(accumulate(len(part) for part in parts if part))


def _level(z: float) -> float:
    return max(2 * NormalDist().cdf(abs(z)) - 1, 1e-6)


def _status(data: RoundData, rule: Rule, z: float) -> Status:
    """With each interval's end this many standard errors out. Below zero, that is its other end."""
    data.level = _level(z)
    criteria = {name: one if z >= 0 else _other_end(one) for name, one in rule.criteria.items()}
    return Evaluator(data).status(rule.model_copy(update={"criteria": criteria}))


def _other_end(criterion: Criterion) -> Criterion:
    effect, _, end = criterion.metric.rpartition("_")
    return criterion.model_copy(update={"metric": f"{effect}_{'low' if end == 'high' else 'high'}"})
