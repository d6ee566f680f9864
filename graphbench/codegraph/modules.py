"""From an import to the file that it names."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

_RUST_ROOTS = ("lib.rs", "main.rs")

Parts = tuple[str, ...]


class Modules:
    def __init__(self, paths: Collection[str], crates: Mapping[str, PurePosixPath]) -> None:
        """`crates` gives the `src` folder of each crate, by the name that code uses for it."""
        self._paths = paths
        self._crates = crates
        self._src_folders = sorted(
            {folder for path in paths for folder in PurePosixPath(path).parents if folder.name == "src"}
        )

    def resolve(self, importer: str, parts: Parts) -> tuple[str, Parts] | None:
        """The file and the names within it, or None for what lies outside the workspace."""
        path = PurePosixPath(importer)
        own_files: tuple[str, ...]
        if path.suffix == ".py":
            starts, own_files = self._python_starts(path, parts), ("__init__.py",)
        else:
            starts, own_files = self._rust_starts(path, parts), ("mod.rs", *_RUST_ROOTS)
        for folder, rest, fewest in starts:
            for length in range(len(rest), fewest - 1, -1):
                module = folder.joinpath(*rest[:length])
                for candidate in (f"{module}{path.suffix}", *(str(module / name) for name in own_files)):
                    if candidate in self._paths:
                        return candidate, rest[length:]
        return None

    # A start is a folder to look in, the parts to look for, and how many of them must name a module.
    def _python_starts(self, path: PurePosixPath, parts: Parts) -> Iterator[tuple[PurePosixPath, Parts, int]]:
        if parts[0].startswith("."):
            if len(parts[0]) <= len(path.parents):
                yield path.parents[len(parts[0]) - 1], parts[1:], 0
            return
        for folder in (*path.parents, *self._src_folders):
            if not folder.name or str(folder / "__init__.py") not in self._paths:
                yield folder, parts, 1

    def _rust_starts(self, path: PurePosixPath, parts: Parts) -> Iterator[tuple[PurePosixPath, Parts, int]]:
        module = path.parent if path.name in ("mod.rs", *_RUST_ROOTS) else path.with_suffix("")
        if parts[0] == "crate":
            roots = (up for up in path.parents if any(str(up / name) in self._paths for name in _RUST_ROOTS))
            yield next(roots, path.parent), parts[1:], 0
        elif parts[0] in ("self", "super"):
            while parts and parts[0] in ("self", "super"):
                module, parts = module.parent if parts[0] == "super" else module, parts[1:]
            yield module, parts, 0
        else:
            yield module, parts, 1
            if parts[0] in self._crates:
                yield self._crates[parts[0]], parts[1:], 0
