"""The files that the user named, the options for reading them, and what a reader has to report."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from graphbench.importers.outcomes import graded
from graphbench.importers.trial import Fields, SourceFile, metrics
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError, WrongCallError, suggest
from graphbench.model.hashes import content_hash
from graphbench.model.words import counted, joined
from graphbench.store.files.jsonfile import TooDeepError, parse_json
from graphbench.store.files.reading import read_bytes
from graphbench.store.runs.transcripts import parse_transcript
from graphbench.text import decode
from graphbench.transcripts.neutral import Transcript

T = TypeVar("T")

FILE_BYTES = 1024 * limits.MIB
_MOST_FILES = 5_000_000


class UnreadableError(GraphbenchError):
    """One file or run cannot be read. It is named, and the others are still imported."""


@dataclass(frozen=True, kw_only=True)
class Options:
    format: str | None = None
    baseline: str | None = None
    provider: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    scorer: str | None = None
    max_score: float | None = None
    strip_task_prefix: bool = False


@dataclass
class Remarks:
    """All that the user must hear besides the counts."""

    left_out: list[dict[str, Any]] = field(default_factory=list)
    mismatches: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass
class Source:
    """Files of one format, with the arm that the user gave them."""

    files: dict[str, str]
    """Each file's path, and its name for messages and records. Paths are text because there are many."""
    arm: str | None
    options: Options
    remarks: Remarks

    def named(self, *suffixes: str) -> list[str]:
        return [path for path in self.files if path.lower().endswith(suffixes)]

    def read(self, path: str) -> tuple[SourceFile, bytes]:
        data = self.content(path)
        return SourceFile(Path(path), self.files[path], content_hash(data)), data

    def content(self, path: str) -> bytes:
        try:
            return read_bytes(Path(path), FILE_BYTES)
        except GraphbenchError as error:
            raise UnreadableError(error.cause, path=path) from None

    def attached(self, path: str | None, parse: Callable[[bytes], T]) -> T | None:
        """A file that a run may have beside it, such as a patch. None if it has none, or a damaged one."""
        if path is None or path not in self.files:
            return None
        try:
            return parse(self.content(path))
        except GraphbenchError as error:
            self.do_without(path, error.cause)
            return None

    def text(self, path: str) -> str:
        return self.attached(path, decode) or ""

    def stream(self, path: str) -> Transcript | None:
        """An agent's own stream of events, if it is in a dialect that we read."""
        found = self.attached(path, parse_transcript)
        return found if found and found.dialect else None

    def beside(self, path: str | Path, name: str) -> str | None:
        """The path of a file that a tool writes next to its results, also if only those were named."""
        found = os.path.join(os.path.dirname(path), name)
        if found not in self.files and os.path.isfile(found) and not os.path.islink(found):
            self.files[found] = os.path.basename(name)
        return found if found in self.files else None

    def do_without(self, path: str, cause: str) -> None:
        self.leave_out(self.files[path], f"{cause}; its run is imported without it")

    def each(
        self, paths: Iterable[str], parse: Callable[[bytes], T], fits: Callable[[T], object] = lambda _: True
    ) -> Iterator[tuple[SourceFile, T]]:
        """The files that can be parsed, and that fit the format. The others are named."""
        others = []
        for path in paths:
            with self.leaving_out(self.files[path]), located(path):
                file, data = self.read(path)
                if fits(found := parse(data)):
                    yield file, found
                else:
                    others.append(file.name)
        self.pass_over(others)

    def documents(self, recognises: Callable[[Any], bool], *names: str) -> Iterator[tuple[SourceFile, Any]]:
        """The JSON files of one kind: those with one of these endings, else any."""
        return self.each(self.named(*names) or self.named(".json") or list(self.files), parsed, recognises)

    def pass_over(self, names: list[str]) -> None:
        if names:
            self.remarks.note(f"Found no runs in {counted(len(names), 'file')}: {joined(names, most=5)}.")

    def leave_out(self, where: str, reason: str) -> None:
        self.remarks.left_out.append({"file": where, "reason": reason})

    @contextmanager
    def leaving_out(self, where: str) -> Iterator[None]:
        """What cannot be read in this block is named, and the import goes on after it."""
        try:
            yield
        except UnreadableError as error:
            self.leave_out(where, error.cause)

    def compare(
        self,
        file: SourceFile,
        arm: str | None,
        what: str,
        stated: float | None,
        computed: float,
        tolerance: float = 0.0005,
        **more: bool,
    ) -> None:
        """Check a figure of the source's own summary against its runs."""
        if stated is not None and not math.isclose(stated, computed, abs_tol=tolerance):
            self.remarks.mismatches.append(
                {"file": file.name, "arm": arm, "what": what, "stated": stated, "computed": computed, **more}
            )

    def given_arm(self, file: SourceFile, own: Iterable[str]) -> str | None:
        """The user's name for the file's arm, unless the file compares several."""
        if self.arm and len(names := list(dict.fromkeys(own))) > 1:
            self.remarks.note(
                f"{file.name} compares {joined(names, most=5)}, so they keep those names "
                f"and '{self.arm}' is not used."
            )
            return None
        return self.arm

    def scored(self, scores: Mapping[str, float], deciding: str, file: SourceFile, place: str = "") -> Fields:
        """The outcome and score that one scorer gives, with the other scores as metrics."""
        if deciding not in scores:
            cause = f"{place or 'this run'} has no score '{deciding}'"
            raise WrongCallError(cause, path=file.path, remedy=suggest(deciding, scores))
        top = self.options.max_score or 1
        if not 0 <= scores[deciding] <= top:
            raise GraphbenchError(
                f"{place or 'this run'} has {deciding} {scores[deciding]:g}, which is not from 0 to {top:g}",
                path=file.path,
                remedy="Give the top of the scale with --max-score, or choose another score with --scorer.",
            )
        score = scores[deciding] / top
        others = metrics({name: value for name, value in scores.items() if name != deciding})
        return graded(score == 1, f"{deciding}: {scores[deciding]:g}", score=score) | {"metrics": others}


@contextmanager
def located(path: str | Path) -> Iterator[None]:
    """What goes wrong in this block is about that file."""
    try:
        yield
    except GraphbenchError as error:
        error.path = error.path or Path(path)
        raise


def parsed(data: bytes, line: int | None = None) -> Any:
    try:
        return parse_json(data)
    except TooDeepError as error:
        cause = error.named(None).cause
    except ValueError as error:
        cause = (
            f"this is not valid JSON ({getattr(error, 'msg', error)})" if data.strip() else "this is empty"
        )
        line = line or getattr(error, "lineno", None)
    raise UnreadableError(cause, line=line, remedy="Export or copy the file again.")


def json_rows(data: bytes) -> list[tuple[int, Any]]:
    """JSON Lines with their line numbers, or the items of a file that is one JSON value."""
    text = decode(data)
    try:
        whole = parse_json(text.encode())
    except (ValueError, TooDeepError):
        if text.lstrip().partition("\n")[0].strip() in ("{", "["):  # one value over many lines
            parsed(text.encode())  # raises, with the line of the damage
        lines = enumerate(text.split("\n"), 1)
        return [(number, parsed(line.encode(), number)) for number, line in lines if line.strip()]
    return list(enumerate(whole if isinstance(whole, list) else [whole], 1))


def json_items(data: bytes) -> list[Any]:
    return [item for _, item in json_rows(data)]


def list_files(given: Path, remarks: Remarks, ours: Iterable[Path]) -> dict[str, str]:
    """The file, or the files under the folder, in order. Links inside a folder are named and not followed.

    `ours` are folders that the import itself writes, and that may lie inside the one given.
    """
    root = os.path.abspath(given)
    if not os.path.exists(root):
        raise WrongCallError("there is no such file or folder", path=given, remedy="Check the path.")
    own = {os.path.join(root, os.path.relpath(folder, given.resolve())) for folder in ours}
    start = len(os.path.dirname(root).rstrip(os.sep)) + 1
    files, folders = ([], [root]) if os.path.isdir(root) else ([root], [])
    while folders:
        folder = folders.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            remarks.left_out.append({"file": folder[start:], "reason": f"cannot be read ({error.strerror})"})
            continue
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name == "__MACOSX" or entry.path in own:
                continue
            if entry.is_symlink():
                remarks.left_out.append({"file": entry.path[start:], "reason": "links are not followed"})
            else:
                (folders if entry.is_dir() else files).append(entry.path)
        if len(files) > _MOST_FILES:
            raise WrongCallError(
                f"the folder holds over {_MOST_FILES:,} files",
                path=given,
                remedy="Name the results' own folder.",
            )
    return {path: path[start:].replace(os.sep, "/") for path in sorted(files)}
