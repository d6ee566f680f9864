"""Something that a check found."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter
from pathlib import Path
from typing import Literal

from graphbench.model.grouping import group_by

Severity = Literal["error", "caveat"]


class Impact(IntEnum):
    """How much a finding could change the round's answer, as a weight for ranking."""

    NONE = 0
    """Not at all: it is the author's to fix."""
    MINOR = 1
    LIMITING = 3
    DECISIVE = 9


@dataclass(frozen=True, kw_only=True)
class Finding:
    """All texts are plain, for the caller to escape."""

    headline: str
    """What is wrong, in one short line. Findings of one kind and cause share it."""
    found: str
    why: str = ""
    """Why it matters, for readers."""
    advice: str = ""
    """What to do, for the author."""
    impact: Impact = Impact.DECISIVE
    path: Path | None = None
    """Absolute."""
    line: int | None = None
    runs: tuple[str, ...] = ()
    blocks_freeze: bool = False
    """For a caveat. Every error does."""

    # A check leaves the rest to whoever runs it.
    code: str = ""
    severity: Severity = "error"
    benchmark: str | None = None
    round: str | None = None
    """None outside the rounds."""
    correction: str | None = None
    """Its explanation in CORRECTIONS.md, which makes an error a caveat."""

    @property
    def is_author_note(self) -> bool:
        return self.impact is Impact.NONE

    @property
    def message(self) -> str:
        return f"{self.found} {self.closing}".strip()

    @property
    def closing(self) -> str:
        """Why it matters and what to do, or the explanation that has taken their place."""
        if self.correction is not None:
            return f"CORRECTIONS.md explains: {self.correction}"
        return f"{self.why} {self.advice}".strip()


def grouped(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that differ only in their place and in what was found there, so as to say the rest once."""
    alike = attrgetter("benchmark", "round", "code", "severity", "headline", "closing")
    return list(group_by(findings, alike).values())
