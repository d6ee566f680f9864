"""What a sweep writes down before its first run: order.json."""

from pydantic import Field

from graphbench.model.fields import Count, Text, Value


class SweepOrder(Value):
    """The keys that readers use. The order itself and the rest stay in `model_extra`."""

    format: Count = Field(0, description="1 from this harness; absent in format 0.")
    provider: Text | None = Field(None, description="The provider swept.")
    sweep_id: Text | None = Field(None, description="`YYYYMMDD-HHMMSS-` and a random suffix.")
    sweep_seed: int | None = Field(None, description="The seed of the shuffle.")
    rule_hash: Text | None = Field(None, description="Hash of the rule when the sweep began, if it had one.")
