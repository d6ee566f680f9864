"""What the page "Why" says. It describes the runs, so it uses none of the words that state a claim."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphbench.analysis.explaining.token_sources import (
    MORE_TURNS,
    OTHER_REPLIES,
    OUTPUT,
    PROMPT,
    REPLIES,
    UNTOLD,
    Use,
    in_order,
)

_MOST_TOOLS = 6
_LABELS = {
    PROMPT: "Prompt and tool descriptions",
    OUTPUT: "Output",
    MORE_TURNS: "More turns: earlier input, read again",
    UNTOLD: "Cannot be told",
}


class Source(NamedTuple):
    name: str
    tokens: tuple[int, ...]
    """For each arm."""

    @property
    def label(self) -> str:
        return _LABELS.get(self.name) or f"R{self.name[1:]}"

    @property
    def phrase(self) -> str:
        is_tool = self.name.startswith(REPLIES) and self.name != OTHER_REPLIES
        return f"what “{self.name.removeprefix(REPLIES)}” returned" if is_tool else f"the {self.name}"

    @property
    def gap(self) -> int:
        return self.tokens[-1] - self.tokens[0]


def sources(arms: Sequence[Use]) -> list[Source]:
    """With the tools that matter least taken together. Rounded so that the parts still add up."""

    def weight(name: str) -> tuple[float, str]:
        tokens = [arm.tokens.get(name, 0) for arm in arms]
        return -(max(tokens) - min(tokens) if len(arms) > 1 else tokens[0]), name

    names = {name for arm in arms for name in arm.tokens}
    tools = sorted((name for name in names if name.startswith(REPLIES)), key=weight)
    minor = set(tools[_MOST_TOOLS:] if len(tools) > _MOST_TOOLS + 1 else ())
    columns = [_rounded(arm.tokens, minor) for arm in arms]
    shown = in_order({name for column in columns for name in +column})
    return [Source(name, tuple(column[name] for column in columns)) for name in shown]


def _rounded(tokens: Mapping[str, float], minor: set[str]) -> Counter[str]:
    rounded, so_far = Counter[str](), 0.0
    for name in in_order(tokens):
        rounded[OTHER_REPLIES if name in minor else name] += round(so_far + tokens[name]) - round(so_far)
        so_far += tokens[name]
    return rounded


def gap_sentence(arm: str, against: str, parts: Sequence[Source], uses: Sequence[Use]) -> str:
    """`parts` and `uses` have `against` first."""
    gap = sum(part.gap for part in parts)
    if not gap:
        return f"A run of {arm} used as many tokens as one of {against}, on average."
    size = f"{abs(gap):,} {'more' if gap > 0 else 'fewer'}"
    said = f"A run of {arm} used {size} tokens than one of {against}, on average."
    largest = max(parts, key=lambda part: part.gap * gap)
    if largest.name == UNTOLD:
        return f"{said} The records do not tell where the largest part of that comes from."
    if largest.name != MORE_TURNS:
        return f"{said} The largest part of that is {largest.phrase}."
    said += " The largest part of that is input that later turns read again"
    other, own = uses
    for noun, counts in (
        ("requests to the model", (own.requests, other.requests)),
        ("tool calls", (own.tool_calls, other.tool_calls)),
    ):
        # Otherwise it is longer input that is read again, and not more turns.
        if (
            counts[0] is not None
            and counts[1] is not None
            and (counts[0] - counts[1]) * gap >= 0.5 * abs(gap)
        ):
            said += f": it made {counts[0]:,.1f} {noun}, against {counts[1]:,.1f}"
            break
    rest = max((part for part in parts if part is not largest), key=lambda part: part.gap * gap, default=None)
    is_told = rest is not None and rest.name != UNTOLD and rest.gap * gap > 0
    return f"{said}. The next is {rest.phrase}." if rest and is_told else f"{said}."
