"""The pre-registered rule, as written in round.yaml."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from graphbench.model.fields import (
    Count,
    InvalidValueError,
    Name,
    StrictValue,
    Text,
    Threshold,
    as_list,
    refuse_unknown,
)

Dimension = Literal["provider", "task", "task_class"]

UNDETERMINED = "undetermined"
MOST_LOOKS = 20

_SHARE = re.compile(r"(\d{1,3}(?:\.\d{1,9})?)\s?%")


class Where(StrictValue):
    """Narrows the runs that a criterion looks at."""

    provider: Name | None = None
    arm: Name | None = None
    task: Name | None = None
    task_class: Name | None = None

    def as_dict(self) -> dict[str, str]:
        return {key: value for key, value in self if value is not None}


class Quantifier(StrictValue):
    """`{all: D}`, `{any: D}` or `{at_least: N, of: D}`."""

    all: Dimension | None = None
    any: Dimension | None = None
    at_least: Text | None = None
    of: Dimension | None = None

    @field_validator("at_least")
    @classmethod
    def _one_spelling(cls, text: str | None) -> str | None:
        """`80.0 %` is `80%`, also to the rule's hash."""
        share = _SHARE.fullmatch(text or "")
        return f"{Decimal(share[1]).normalize():f}%" if share else text

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if self.model_fields_set not in ({"all"}, {"any"}, {"at_least", "of"}):
            raise ValueError("write {all: D}, {any: D} or {at_least: N, of: D}")
        if self.at_least is None:
            return self
        if not (re.fullmatch(r"\d{1,9}", self.at_least) or _SHARE.fullmatch(self.at_least)):
            raise InvalidValueError(
                f"'{self.at_least}' could be a count or a share. Write a whole number or a percentage",
                "at_least",
            )
        needed = self.needed(100)
        if needed == 0 or (self.at_least.endswith("%") and needed > 100):
            raise InvalidValueError(
                f"at least {self.at_least} cannot come out both ways. Ask for more than 0 and at most 100%",
                "at_least",
            )
        return self

    @property
    def dimension(self) -> Dimension:
        dimension = self.all or self.any or self.of
        assert dimension is not None
        return dimension

    def needed(self, total: int) -> int:
        """How many of `total` groups must hold."""
        if self.at_least is None:
            return total if self.all else 1
        if self.at_least.endswith("%"):
            return math.ceil(Fraction(self.at_least[:-1]) * total / 100)
        return int(self.at_least)


def _distinct(value: Any) -> Any:
    items = as_list(value)
    named = [
        item[key] for item in items if isinstance(item, dict) for key in ("all", "any", "of") if key in item
    ]
    for dimension in ("provider", "task", "task_class"):
        if named.count(dimension) > 1:
            raise ValueError(f"'{dimension}' is named twice. Name each dimension once")
    return items


Require = Annotated[tuple[Quantifier, ...], BeforeValidator(_distinct)]


class Criterion(StrictValue):
    metric: Text = Field(description="A metric's name.")
    where: Where = Field(Where(), description="The runs measured: `arm`, `provider`, `task`, `task_class`.")
    relative_to: Where | None = Field(None, description="Divide by the same metric on these runs.")
    at_least: Threshold | None = Field(None, description="The lowest value that holds; `20%` is 0.20.")
    at_most: Threshold | None = Field(None, description="The highest value that holds.")
    require: Require = Field(description="In which groups it must hold, outermost first. The rest is pooled.")

    @model_validator(mode="before")
    @classmethod
    def _says_where_it_must_hold(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("require") is None and set(data) <= set(cls.model_fields):
            raise ValueError(
                "'require' is missing, so the rule can be read several ways. Say where it must hold, "
                "such as require: [{all: provider}, {all: task}], or [] to pool every run"
            )
        return data

    @model_validator(mode="after")
    def _has_a_threshold(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("there is no threshold. Add at_least or at_most")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        """The values that hold, ends included."""
        return (
            -math.inf if self.at_least is None else self.at_least,
            math.inf if self.at_most is None else self.at_most,
        )


class Rule(StrictValue):
    question: Text | None = Field(None, description="What the round is to decide.")
    if_met: Name = Field("met", description="The verdict when the rule is met.")
    otherwise: Name = Field("unmet", description="The verdict when it is not.")
    criteria: dict[Name, Criterion] = Field(min_length=1, description="The criteria, by name.")
    met_when: tuple[Annotated[tuple[Name, ...], Field(min_length=1)], ...] = Field(
        (),
        description="Lists of criteria: the rule is met when all of any one list are. Default: all of them.",
    )
    looks: Annotated[Count, Field(ge=1, le=MOST_LOOKS)] | None = Field(
        None,
        description="Judge it this many times, evenly spaced over the tasks, and stop once it is decided.",
    )
    readings: dict[Name, dict[Name, Require]] = Field(
        {}, description="Other `require` lists, by reading and criterion. Shown, and never deciding."
    )

    @property
    def ways(self) -> tuple[tuple[str, ...], ...]:
        """Each list of criteria that meets it."""
        return self.met_when or (tuple(self.criteria),)

    @field_validator("met_when", mode="before")
    @classmethod
    def _is_lists(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple) or not all(isinstance(one, list | tuple) for one in value):
            raise ValueError("write a list of lists: [[a, b]] for a and b, or [[a], [b]] for a or b")
        return value

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        listed = [name for names in self.ways for name in names]
        refuse_unknown("criterion", listed, self.criteria, "met_when")
        for name in self.criteria:
            if name not in listed:
                raise InvalidValueError(
                    f"'{name}' is in no list, so it would decide nothing. Add it to one", "met_when"
                )
        if self.if_met.casefold() == self.otherwise.casefold():
            raise InvalidValueError(
                "it equals if_met, so the rule cannot come out both ways. Name two verdicts", "otherwise"
            )
        for key in ("if_met", "otherwise"):
            if getattr(self, key) == UNDETERMINED:
                raise InvalidValueError(f"'{UNDETERMINED}' is kept for missing data. Use another word", key)
        for reading, changes in self.readings.items():
            for name in changes:
                refuse_unknown("criterion", [name], self.criteria, "readings", reading, name)
        return self


class Decision(StrictValue):
    outcome: Name = Field(description="What people decided, in the rule's words.")
    reason: Text | None = Field(None, description="Why.")
