"""What a sweep has spent, held against its ceilings."""

from dataclasses import dataclass

from graphbench.harness.estimate import all_tokens
from graphbench.model.record import RunRecord


@dataclass
class Spending:
    """Every attempt of this command counts, probes and retries too."""

    budget_ceiling_usd: float | None = None
    token_ceiling: int | None = None
    cost_usd: float | None = None
    """None until an attempt reports a cost."""
    tokens: int = 0
    attempts: int = 0
    unpriced: int = 0
    """Attempts that spent tokens and gave no cost."""

    def add(self, record: RunRecord) -> None:
        tokens = all_tokens(record) or 0
        self.attempts += 1
        self.tokens += tokens
        if record.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + record.cost_usd
        elif tokens and not record.scripted:
            self.unpriced += 1

    def ceiling_reached(self, running: int = 0) -> str | None:
        """Which ceiling is reached, once `running` more attempts have spent the mean so far."""
        factor = 1 + running / self.attempts if self.attempts else 1
        # Rounded, or ten runs at $0.10 would fall short of $1.
        cost = round((self.cost_usd or 0) * factor, 9)
        if self.budget_ceiling_usd is not None and cost >= self.budget_ceiling_usd:
            return f"the budget ceiling of ${self.budget_ceiling_usd:g} is reached"
        if self.token_ceiling is not None and self.tokens * factor >= self.token_ceiling:
            return f"the token ceiling of {self.token_ceiling:,} is reached"
        return None
