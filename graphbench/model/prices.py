"""List prices, for runs whose agent reports no cost."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from graphbench.model.fields import Amount, StrictValue
from graphbench.model.record import RunRecord, Usage


def _without_sign(value: Any) -> Any:
    return value.strip().removeprefix("$") if isinstance(value, str) else value


_Dollars = Annotated[Amount, BeforeValidator(_without_sign)]


class Price(StrictValue):
    """US dollars for a million tokens."""

    input: _Dollars = Field(description="Input neither read from nor written to a cache.")
    cache_read: _Dollars | None = Field(None, description="Input read from the cache.")
    cache_creation: _Dollars | None = Field(None, description="Input written to the cache.")
    output: _Dollars = Field(description="Output.")

    def cost(self, usage: Usage | RunRecord) -> float | None:
        """None when a count is unknown, or tokens were spent that have no price."""
        total = 0.0
        for count, price in (
            (usage.input_tokens, self.input),
            (usage.cache_read_tokens, self.cache_read),
            (usage.cache_creation_tokens, self.cache_creation),
            (usage.output_tokens, self.output),
        ):
            if count is None or (count and price is None):
                return None
            total += count * (price or 0)
        return total / 1_000_000


def list_price(record: RunRecord, prices: Mapping[str, Price]) -> float | None:
    """What a run's tokens cost at these prices. None unless all of them can be priced."""
    if len(record.model_usage) > 1:
        costs = [
            prices[name].cost(used) if name in prices else None for name, used in record.model_usage.items()
        ]
    else:
        price = prices.get(record.model or "") or prices.get(record.requested_model or "")
        costs = [price.cost(record) if price else None]
    known = [cost for cost in costs if cost is not None]
    if len(known) < len(costs) or (record.outcome == "error" and not any(known)):
        return None  # an error run may hold zeros for what was never reported
    return sum(known)


def tokens_used(used: RunRecord | Usage) -> int | None:
    """All four kinds, for ceilings and estimates."""
    if used.input_tokens is None or used.output_tokens is None:
        return None
    cached = (used.cache_read_tokens or 0) + (used.cache_creation_tokens or 0)
    return used.input_tokens + used.output_tokens + cached


def run_cost(record: RunRecord, prices: Mapping[str, Price]) -> float | None:
    """As reported or at list prices, with its judge's, since a budget counts both."""
    cost = list_price(record, prices) if record.cost_usd is None else record.cost_usd
    return None if cost is None else cost + (record.judge_cost_usd or 0)
