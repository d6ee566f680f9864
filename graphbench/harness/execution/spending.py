"""What a sweep has spent, held against its ceilings."""

from dataclasses import dataclass

from graphbench.harness.planning.estimate import all_tokens
from graphbench.model.errors import GraphbenchError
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
    _unwatched: str | None = None
    """A provider that finished a run and reported nothing that a ceiling counts."""

    def add(self, record: RunRecord) -> None:
        tokens = all_tokens(record)
        self.attempts += 1
        self.tokens += tokens or 0
        if record.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + record.cost_usd
        elif tokens and not record.scripted:
            self.unpriced += 1
        measures = ((self.budget_ceiling_usd, record.cost_usd), (self.token_ceiling, tokens))
        watched = [spent is not None for ceiling, spent in measures if ceiling is not None]
        if watched and not any(watched) and record.outcome != "error" and not record.scripted:
            self._unwatched = record.provider

    def reason_to_stop(self, running: int = 0) -> GraphbenchError | None:
        """Why no job may start, once `running` more attempts have spent the mean so far."""
        if self._unwatched:
            return GraphbenchError(
                f"{self._unwatched} reports nothing that the ceiling counts, so it would never be reached",
                remedy="Give --budget-ceiling for cost and --token-ceiling for tokens, or go without.",
            )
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
            f"the {ceiling} is reached", remedy="Run the command again to spend as much more."
        )
