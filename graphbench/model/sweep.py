"""What a sweep writes down before its first run: order.json."""

from pydantic import Field

from graphbench.model.fields import Count, Number, Text, Value
from graphbench.model.registration import RegisteredPlan


class SourceMismatch(Value):
    """A figure in an imported file's own summary that its runs do not give."""

    file: Text
    arm: Text | None = None
    what: Text
    stated: Number
    computed: Number
    stated_is_used: bool = False
    """Whether it is a run's own score, which its checks do not give."""


class LeftOut(Value):
    file: Text
    reason: Text
    no_result: bool = False
    """Whether it is a run that was invalidated or never graded."""


class SweepOrder(Value):
    """The keys that readers use. The order itself and the rest stay in `model_extra`."""

    later_keys = frozenset({"journal", "mismatches", "left_out", "plan"})

    format: Count = Field(0, description="1 from this harness; absent in format 0.")
    provider: Text | None = Field(None, description="The provider swept.")
    sweep_id: Text | None = Field(None, description="`YYYYMMDD-HHMMSS-` and a random suffix.")
    sweep_seed: int | None = Field(None, description="The seed of the shuffle.")
    rule_hash: Text | None = Field(None, description="Hash of the rule when the sweep began, if it had one.")
    plan: RegisteredPlan | None = Field(
        None, description="The plan when it began. The first graded run registers it."
    )
    journal: bool = Field(False, description="Whether the sweep keeps a journal.jsonl beside this file.")
    mismatches: tuple[SourceMismatch, ...] = Field((), description="Where an import's summary is wrong.")
    left_out: tuple[LeftOut, ...] = Field((), description="What an import did not take, and why.")
