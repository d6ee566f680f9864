"""Finding an installed copy of the project under test, from which an agent could take a later version."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from graphbench.harness.planning.corpus import File, Snapshot

_SYSTEM = ("/usr/lib", "/usr/local/lib", "/opt/homebrew/lib")
_PYTHON_FOLDERS = ("*-packages", "python*/*-packages", "lib*/python*/*-packages", "*/lib/python*/*-packages")
_PYTHON_MODULE = re.compile(r"((?:[^/]+/){0,2}?(?:src|lib|python)/|)(\w+\.py|\w+(?=/.*\.py))(?:\Z|/)")
_NOT_THE_PROJECT = ("tests", "test", "docs", "examples", "scripts", "setup.py", "conftest.py")
_FILES_COMPARED = 5
_WORDS_COMPARED = 400
_ALIKE = 0.6


def installed_copies(corpus: Snapshot, readable: Sequence[Path]) -> list[Path]:
    """Of its Python, Node and Rust packages, in these folders or the system's."""
    roots = [*readable, *map(Path, _SYSTEM)]
    found = {*_python_copies(corpus.files, roots)}
    for name, file in corpus.files.items():
        if name == "package.json" and (package := _package_name(file)):
            places = (place for root in roots for place in (root, root / "node_modules"))
            found |= {one / package for one in places if one.name == "node_modules"}
        elif name == "Cargo.toml" and (
            crate := re.search(rb'\[package\][^[]*?\bname *= *"([\w-]+)"', file.data)
        ):
            found |= {
                one for root in roots for one in root.glob(f"registry/src/*/{crate[1].decode()}-[0-9]*")
            }
    # A link leads to the checkout, which is hidden.
    return sorted({path.resolve() for path in found if os.path.exists(path) and not path.is_symlink()})


def _python_copies(files: Mapping[str, File], roots: Sequence[Path]) -> Iterator[Path]:
    """By content too, since `utils.py` may be anyone's."""
    modules: dict[str, dict[str, bytes]] = {}
    for name, file in files.items():
        match = _PYTHON_MODULE.match(name) if name.endswith(".py") and file.data.strip() else None
        if match and match[2] not in _NOT_THE_PROJECT:
            modules.setdefault(match[2], {})[name.removeprefix(match[1])] = file.data
    folders = {*roots, *(one for root in roots for pattern in _PYTHON_FOLDERS for one in root.glob(pattern))}
    for module, sources in modules.items():
        for folder in (one for one in folders if os.path.exists(one / module)):
            shared = [name for name in sources if os.access(folder / name, os.R_OK)][:_FILES_COMPARED]
            if any(_is_alike(sources[name], (folder / name).read_bytes()) for name in shared):
                yield folder / module


def _is_alike(ours: bytes, theirs: bytes) -> bool:
    one, other = (text.split()[:_WORDS_COMPARED] for text in (ours, theirs))
    return SequenceMatcher(None, one, other, autojunk=False).ratio() >= _ALIKE


def _package_name(file: File) -> str | None:
    try:
        return str(json.loads(file.data)["name"]).strip("/.")
    except (ValueError, LookupError, TypeError):
        return None
