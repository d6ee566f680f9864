"""What a sweep has spent, and whether it has reached a ceiling."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from graphbench.harness.execution.budget import Budget
from graphbench.harness.execution.job import Attempt
from graphbench.model.errors import GraphbenchError
from graphbench.model.prices import Price, list_price, tokens_used
from graphbench.model.record import is_graded


@dataclass
class Spending:
    """Every attempt of this command counts, probes and retries too."""

    budget_ceiling_usd: float | None = None
    token_ceiling: int | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)
    budget: Budget | None = None
    """The round's, which counts earlier commands too."""
    cost_usd: float | None = None
    """Of agents and judges, at list prices where they report none. None until one is known."""
    tokens: int = 0
    attempts: int = 0
    unpriced: int = 0
    """Attempts that spent tokens and gave no cost."""
    uncounted: int = 0
    """Attempts whose agent started and gave no token counts."""
    _unwatched: GraphbenchError | None = None
    """Set once an agent or a judge has finished and reported nothing that a limit counts."""

    def add(self, attempt: Attempt, *, is_probe: bool = False) -> None:
        record = attempt.record
        self._count(record.judge_cost_usd, record.judge_tokens)
        if record.judge_tokens:
            self._watch("the judge", record.judge_cost_usd, record.judge_tokens)
        if attempt.graded_only:
            if self.budget:
                self.budget.add("grading", record.judge_cost_usd)
            return
        tokens = tokens_used(record)
        cost = list_price(record, self.prices) if record.cost_usd is None else record.cost_usd
        self.attempts += 1
        self.uncounted += tokens is None and record.started_at is not None
        self._count(cost, tokens, is_free=record.scripted)
        if is_graded(record) and not record.scripted and not record.cut_short:
            self._watch(record.provider, cost, tokens)
        if self.budget:
            self.budget.add_attempt(record, "probe" if is_probe else "run")

    def _watch(self, payer: str, cost_usd: float | None, tokens: int | None) -> None:
        measures = ((self.budget_ceiling_usd, cost_usd), (self.token_ceiling, tokens))
        watched = [spent is not None for ceiling, spent in measures if ceiling is not None]
        if cost_usd is None and self.budget and self.budget.limit_usd is not None:
            self._unwatched = GraphbenchError(
                f"{payer} reports no cost, so `budget_usd` would never be reached",
                remedy="Give its model `prices` in round.yaml, or remove `budget_usd`.",
            )
        elif watched and not any(watched):
            self._unwatched = GraphbenchError(
                f"{payer} reports nothing that the ceiling counts, so it would never be reached",
                remedy="Give its model `prices` in round.yaml, add --token-ceiling, or go without a ceiling.",
            )

    def _count(self, cost_usd: float | None, tokens: int | None, *, is_free: bool = False) -> None:
        self.tokens += tokens or 0
        if cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + cost_usd
        elif tokens and not is_free:
            self.unpriced += 1

    def reason_to_stop(self, running: int = 0) -> GraphbenchError | None:
        """Why no job may start, once `running` more attempts have spent the mean so far."""
        if reason := self._unwatched or (self.budget and self.budget.reason_to_stop(running)):
            return reason
        factor = 1 + running / self.attempts if self.attempts else 1
        # Rounded, or ten runs at $0.10 would fall short of $1.
        cost = round((self.cost_usd or 0) * factor, 9)
        if self.budget_ceiling_usd is not None and cost >= self.budget_ceiling_usd:
            ceiling = f"budget ceiling of ${self.budget_ceiling_usd:g}"
        elif self.token_ceiling is not None and self.tokens * factor >= self.token_ceiling:
            ceiling = f"token ceiling of {self.token_ceiling:,}"
        else:
            return None
        return GraphbenchError(
            f"the {ceiling} is reached",
            remedy="It counts this command alone, so each resume may spend as much again. "
            "`budget_usd` in round.yaml limits the round's total.",
        )
