"""Which files of a workspace are in the graph, and their text."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from graphbench.text import decode

IGNORE_FILES = (".gitignore", ".codegraphignore")
MAX_FILE_BYTES = 2_000_000

# The rules of each enclosing folder, outermost first, with the folder's path.
_Rules = list[tuple[str, GitIgnoreSpec]]


def list_files(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Sources and Cargo manifests. Hidden names, symlinks and virtual environments are passed over."""
    stack: list[tuple[str, _Rules]] = [("", [])]
    while stack:
        folder, rules = stack.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(root / folder) if not entry.is_symlink()}
        except OSError:
            continue
        if "pyvenv.cfg" in entries:
            continue
        rules = rules + [(folder, _read_rules(entries[name])) for name in IGNORE_FILES if name in entries]
        for name, entry in entries.items():
            path = folder + name
            if name.startswith(".") or not name.isprintable():
                continue
            if entry.is_dir():
                if not _is_ignored(f"{path}/", rules):
                    stack.append((f"{path}/", rules))
            elif (name.endswith((".py", ".rs")) or name == "Cargo.toml") and not _is_ignored(path, rules):
                yield path, entry


def read_lines(entry: os.DirEntry[str]) -> list[str]:
    """Raises `OSError` for what is unreadable, too large or not text."""
    if not entry.is_file():
        raise OSError(0, "not a regular file")
    if entry.stat().st_size > MAX_FILE_BYTES:
        raise OSError(0, f"over {MAX_FILE_BYTES:,} bytes")
    if "\0" in (text := decode(Path(entry).read_bytes())):
        raise OSError(0, "not text")
    return text.removesuffix("\n").split("\n")


def _read_rules(entry: os.DirEntry[str]) -> GitIgnoreSpec:
    try:
        lines = read_lines(entry)
    except OSError:
        lines = []
    return GitIgnoreSpec.from_lines(filter(_is_pattern, lines))


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed pattern, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _is_ignored(path: str, rules: _Rules) -> bool:
    for folder, spec in reversed(rules):
        ignored = spec.check_file(path.removeprefix(folder)).include
        if ignored is not None:
            return ignored
    return False
