"""The errors a user can fix."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class GraphbenchError(Exception):
    """Something wrong with the input or the set-up: where it is, what was found, and what to do."""

    def __init__(
        self, cause: str, *, path: Path | str | None = None, line: int | None = None, remedy: str = ""
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = None if path is None else Path(path)
        self.line = line
        self.remedy = remedy

    @property
    def message(self) -> str:
        """The cause and the remedy, without the place."""
        return f"{self.cause.rstrip('.')}. {self.remedy}" if self.remedy else self.cause

    def __str__(self) -> str:
        if self.path is None:
            return self.message
        line = f":{self.line}" if self.line else ""
        return f"{display_path(self.path)}{line}: {self.message}"


class WrongCallError(GraphbenchError):
    """The command's arguments are at fault, not the files. Exits 2."""


def display_path(path: Path) -> str:
    """A path as a terminal can open it: relative to the working folder when it lies inside."""
    try:
        return path.relative_to(Path.cwd()).as_posix()
    except (ValueError, OSError):
        return path.as_posix()


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest valid one, and the rest."""
    names = list(known)
    if not names:
        return "There are none to choose from."
    nearest = difflib.get_close_matches(name[:100], names, n=1)
    listing = f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."
    return f"Did you mean '{nearest[0]}'? {listing}" if nearest else listing
