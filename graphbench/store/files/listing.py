"""Listing a study's folders: what counts as part of it, and what may not be followed."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.model.errors import GraphbenchError

_LEFTOVER = re.compile(
    r"^\.|^#.*#$|~$|^~\$|\.(swp|swo|bak|orig|rej|tmp|pyc)$|:zone\.identifier$"
    r"|^(thumbs\.db|desktop\.ini|__pycache__|__macosx|node_modules)$",
    re.IGNORECASE,
)
MARKDOWN_SUFFIXES = (".md", ".markdown")
YAML_SUFFIXES = (".yaml", ".yml")


def is_leftover(name: str) -> bool:
    """Whether an editor, an operating system or a tool left this behind."""
    return _LEFTOVER.search(name) is not None


def is_included(name: str) -> bool:
    return not name.startswith("_") and not is_leftover(name)


def normal_name(name: str) -> str:
    return unicodedata.normalize("NFC", name)


@dataclass
class Lister:
    """Lists folders in name order, noting in `problems` whatever it must pass over."""

    root: Path
    """Resolved. Symbolic links may not lead out of it."""
    problems: list[GraphbenchError] = field(default_factory=list)
    _reported: set[Path] = field(default_factory=set, init=False)

    def entries(self, folder: Path, *, underscored: bool = False) -> list[os.DirEntry[str]]:
        """The evidence in a folder; nothing if it is absent."""
        try:
            with os.scandir(folder) as scan:
                found = sorted(scan, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.report(folder, f"the folder cannot be read ({error.strerror})", "Check its permissions.")
            return []
        wanted = (
            entry
            for entry in found
            if not is_leftover(entry.name) and (underscored or not entry.name.startswith("_"))
        )
        return [entry for entry in wanted if self._usable(entry)]

    def files(self, folder: Path, *, underscored: bool = False) -> Iterator[Path]:
        """Every file below a folder."""
        pending = [(folder, iter(self.entries(folder, underscored=underscored)))]
        while pending:
            parent, entries = pending[-1]
            entry = next(entries, None)
            if entry is None:
                pending.pop()
            elif not entry.is_dir():
                yield parent / entry.name
            elif entry.is_symlink() and any(above.is_symlink() for above, _ in pending[1:]):
                self.report(Path(entry.path), "this link lies in a linked folder", "Replace it with a copy.")
            else:
                below = parent / entry.name
                pending.append((below, iter(self.entries(below, underscored=underscored))))

    def pick(self, entries: list[os.DirEntry[str]], *names: str) -> Path | None:
        """The entry with one of these lower-case names, in any letter case."""
        found = [Path(entry.path) for entry in entries if entry.name.lower() in names]
        for other in found[1:]:
            self.report(
                other, f"{found[0].name} is beside it, and only that one is read", "Keep one of the two."
            )
        return found[0] if found else None

    def report(self, path: Path, cause: str, remedy: str) -> None:
        if path not in self._reported:
            self._reported.add(path)
            self.problems.append(GraphbenchError(cause, path=path, remedy=remedy))

    def _usable(self, entry: os.DirEntry[str]) -> bool:
        if not entry.name.isascii() and re.search("[\ud800-\udfff]", entry.name):
            shown = os.fsencode(entry.path).decode(errors="replace")
            self.report(Path(shown), "the name is not valid UTF-8", "Rename it.")
            return False
        if not entry.is_symlink():
            return True
        path, target = Path(entry.path), Path(os.path.realpath(entry.path))
        if not os.path.exists(path):
            cause = "this symbolic link leads nowhere"
        elif not target.is_relative_to(self.root):
            cause = "this symbolic link leads out of the study, so it is not followed"
        elif path.parent.resolve().is_relative_to(target):
            cause = "this symbolic link leads to a folder above itself"
        else:
            return True
        self.report(path, cause, "Replace it with a copy, or remove it.")
        return False
