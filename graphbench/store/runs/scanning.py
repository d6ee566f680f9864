"""What the checks need from whole files: read once, boiled down, and kept while the file stays the same."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.documents.escapes import without_word_escapes
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.secrets import Secret, find_secrets
from graphbench.model.tools import ToolNames
from graphbench.store.cache import Cache, file_cached, file_inputs
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, normal_name
from graphbench.store.files.reading import read_bytes
from graphbench.store.runs.transcripts import (
    DIGESTS,
    Digest,
    digest_of,
    graph_tools_of,
    parse_transcript,
)
from graphbench.text import decode
from graphbench.transcripts.neutral import Transcript

_SLASH = r"(?:/|\\{1,4}/?)"
_PART = r"[^/\\\n]{1,200}"
# Each starts with a literal, which the engine skips to.
_OWN_FILES = (
    re.compile(rf"tasks{_SLASH}({_PART}?)\.ya?ml\b"),
    re.compile(
        rf"runs{_SLASH}{_PART}+{_SLASH}{_PART}+{_SLASH}({_PART}+){_SLASH}\d{{1,9}}(?:\.transcript)?\.json"
    ),
)


@dataclass(frozen=True, slots=True)
class TranscriptScan:
    secrets: tuple[Secret, ...] = ()
    problem: GraphbenchError | None = None
    digest: Digest | None = None
    used: frozenset[str] = frozenset()
    """Tools with a call that went through."""
    refused: frozenset[str] = frozenset()
    """Tools that were called, and failed every time."""
    through_shell: frozenset[str] = frozenset()
    """The short names of graph tools that were run as shell commands."""
    files_seen: Mapping[str, int] = field(default_factory=dict)
    """What tool results named as a task's file or run, with the length of the longest such result."""


_scans: Cache[TranscriptScan] = Cache()


def scan_transcript(path: Path, dialect: str | None, names: ToolNames) -> TranscriptScan:
    inputs = file_inputs(path, dialect, names)
    return _scans.get(path, inputs, lambda: keep_scan(path, inputs, read_scan(path, dialect, names)))


def keep_scan(path: Path, inputs: object | None, scan: TranscriptScan) -> TranscriptScan:
    """For a scan made here or in a worker. It holds the digest too, so tables need not read the file."""
    if scan.digest is not None:
        DIGESTS.put(path, inputs, scan.digest)
    return _scans.put(path, inputs, scan)


def read_scan(path: Path, dialect: str | None, names: ToolNames) -> TranscriptScan:
    secrets: tuple[Secret, ...] = ()
    try:
        data = read_bytes(path, limits.TRANSCRIPT_BYTES)
        secrets = _secrets(data)
        transcript = parse_transcript(data, dialect, path=path)
    except GraphbenchError as error:
        # A copy: the original's traceback holds the whole file.
        problem = GraphbenchError(error.cause, path=error.path, line=error.line, remedy=error.remedy)
        return TranscriptScan(secrets, problem)
    calls = transcript.calls
    used = frozenset(call.tool for call in calls if not call.failed)
    return TranscriptScan(
        secrets=secrets,
        digest=digest_of(transcript, names),
        used=used,
        refused=frozenset(call.tool for call in calls) - used,
        through_shell=frozenset(
            tool for call in calls if call.command for tool in graph_tools_of(call, names)
        ),
        files_seen=_files_seen(transcript),
    )


@file_cached
def scan_for_secrets(path: Path) -> tuple[Secret, ...]:
    """Raises GraphbenchError for a file that cannot be read."""
    data = read_bytes(path, limits.TRANSCRIPT_BYTES)
    if path.suffix.lower() in MARKDOWN_SUFFIXES:
        return tuple(find_secrets(without_word_escapes(decode(data))))
    return _secrets(data)


def _secrets(data: bytes) -> tuple[Secret, ...]:
    # Keys are ASCII, so only UTF-16 and UTF-32 need real decoding, which is slower.
    text = decode(data) if b"\0" in data[:8] else data.decode("latin-1")
    return tuple(find_secrets(text))


def _files_seen(transcript: Transcript) -> dict[str, int]:
    seen: Counter[str] = Counter()
    for call in transcript.calls:
        output = call.output or ""
        for name in {name for pattern in _OWN_FILES for name in pattern.findall(output)}:
            seen[normal_name(name)] = max(seen[normal_name(name)], len(output))
    return dict(seen)
