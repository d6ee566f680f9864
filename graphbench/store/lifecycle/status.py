"""What a round's README says of its state, in its title or its status line."""

import re
from collections.abc import Iterator
from pathlib import Path

from graphbench.model.errors import GraphbenchError
from graphbench.store.files.editing import Edit
from graphbench.store.files.reading import read_text

_TITLE = r"# [^\n]{0,200}[—–(:-] ?[*_]{0,2}"
_STATUS_LINE = r"[>*_ -]{0,6}status[*_: ]{1,8}"
_FLAGS = re.IGNORECASE | re.MULTILINE

_STATUS = re.compile(rf"^{_STATUS_LINE}(living|frozen)\b", _FLAGS)
_FROZEN_TITLE = re.compile(rf"^{_TITLE}frozen\b", _FLAGS)
_SAYS_LIVING = re.compile(rf"(?:{_TITLE}|{_STATUS_LINE})(living)\b", _FLAGS)


def says_frozen(path: Path | None) -> bool:
    """A round without freeze.json is frozen if its README says so."""
    try:
        readme = read_text(path) if path else ""
    except GraphbenchError:
        return False  # named by whatever reads the documents
    status = _STATUS.search(readme)
    return status[1].lower() == "frozen" if status else _FROZEN_TITLE.search(readme) is not None


def freezing_edits(readme: str) -> Iterator[Edit]:
    """Turn "living" into "frozen", for those who read the source."""
    for number, line in enumerate(readme.split("\n"), 1):
        if match := _SAYS_LIVING.match(line):
            word = "FROZEN" if match[1].isupper() else "Frozen" if match[1].istitle() else "frozen"
            yield Edit(number, match.start(1), number, match.end(1), word)
