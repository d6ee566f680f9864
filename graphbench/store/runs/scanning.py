"""What the checks need from whole files: read once, boiled down, and kept while the file stays the same."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from graphbench.documents.escapes import without_word_escapes
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.hashes import content_hash
from graphbench.model.record import TOKEN_COUNTS
from graphbench.model.secrets import Secret, find_secrets
from graphbench.model.tools import ToolNames
from graphbench.model.user_names import find_users
from graphbench.store.cache import context, file_cached, file_inputs, shared
from graphbench.store.files.jsonfile import parse_json
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, normal_name
from graphbench.store.files.reading import read_bytes
from graphbench.store.files.writing import json_bytes
from graphbench.store.runs.transcripts import CallDigest, Digest, digest_of, parse_transcript, server_tools_of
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


_SESSION_ID = re.compile(rb'"(?:session|thread)_id": ?"[0-9a-f]{8}-')


class Reading(NamedTuple):
    """What a transcript says of the things that its record repeats."""

    answer: str | None
    tokens: tuple[int | None, ...]
    """In the order of TOKEN_COUNTS."""
    cost_usd: float | None


class FileScan(NamedTuple):
    content_hash: str | None = None
    """None for a file that cannot be read."""
    secrets: tuple[Secret, ...] = ()
    users: frozenset[str] = frozenset()
    """The account names in its home paths."""


_UNREAD = FileScan()
_NO_FILES: Mapping[str, int] = {}


class TranscriptScan(NamedTuple):
    file: FileScan = _UNREAD
    problem: GraphbenchError | None = None
    reading: Reading | None = None
    has_session_id: bool = False
    digest: Digest | None = None
    used: frozenset[str] = frozenset()
    """Tools with a call that went through."""
    refused: frozenset[str] = frozenset()
    """Tools that were called, and failed every time."""
    through_shell: frozenset[str] = frozenset()
    """The short names of servers' tools that were run as shell commands."""
    files_seen: Mapping[str, int] = _NO_FILES
    """What tool results named as a task's file or run, with the length of the longest such result."""


def scan_transcript(path: Path, dialect: str | None, names: ToolNames) -> TranscriptScan:
    inputs = file_inputs(path, dialect, names)
    return context().get(
        TranscriptScan, path, inputs, lambda: keep_scan(path, inputs, read_scan(path, dialect, names))
    )


def keep_scan(path: Path, inputs: object | None, scan: TranscriptScan) -> TranscriptScan:
    """For a scan made here or in a worker. It holds the digest too, so tables need not read the file."""
    if digest := scan.digest:
        calls = tuple(CallDigest._make(map(shared, call)) for call in digest.calls)
        digest = digest._replace(tools_offered=shared(digest.tools_offered), calls=calls)
        context().caches[Digest].put(path, inputs, digest)
    sets = {name: shared(getattr(scan, name)) for name in ("used", "refused", "through_shell")}
    scan = scan._replace(**sets, digest=digest, files_seen=scan.files_seen or _NO_FILES)
    context().caches[TranscriptScan].put(path, inputs, scan)
    return scan


def read_scan(path: Path, dialect: str | None, names: ToolNames) -> TranscriptScan:
    whole = _UNREAD
    try:
        data = read_bytes(path, limits.TRANSCRIPT_BYTES)
        whole = _scanned(data)
        transcript = parse_transcript(data, dialect, path=path)
    except GraphbenchError as error:
        # A copy: the original's traceback holds the whole file.
        problem = GraphbenchError(error.cause, path=error.path, line=error.line, remedy=error.remedy)
        return TranscriptScan(whole, problem)
    calls = transcript.calls
    used = frozenset(call.tool for call in calls if not call.failed)
    usage = transcript.usage
    tokens = tuple(getattr(usage, name, None) for name in TOKEN_COUNTS)
    return TranscriptScan(
        file=whole,
        reading=Reading(transcript.answer, tokens, usage.cost_usd if usage else None)
        if transcript.finished
        else None,
        has_session_id=_SESSION_ID.search(data, 0, 4096) is not None,
        digest=digest_of(transcript, names),
        used=used,
        refused=frozenset(call.tool for call in calls) - used,
        through_shell=frozenset(
            tool for call in calls if call.command for tool in server_tools_of(call, names)
        ),
        files_seen=_files_seen(transcript),
    )


@file_cached
def scan_file(path: Path) -> FileScan:
    """Empty for a file that cannot be read, which is not published either."""
    try:
        data = read_bytes(path, limits.TRANSCRIPT_BYTES)
    except GraphbenchError:
        return _UNREAD
    is_markdown = path.name.lower().endswith(MARKDOWN_SUFFIXES)
    return _scanned(data, without_word_escapes(decode(data)) if is_markdown else None)


def resaved_hashes(path: Path) -> Iterator[str]:
    """The hashes that a file may have had before an editor or a formatter saved it with the same content."""
    with contextlib.suppress(GraphbenchError, ValueError):
        data = decode(read_bytes(path, limits.TRANSCRIPT_BYTES)).encode()
        yield from (content_hash(one) for one in (data, data.rstrip(), data.rstrip() + b"\n"))
        yield content_hash(json_bytes(parse_json(data)))


def _scanned(data: bytes, text: str | None = None) -> FileScan:
    if text is None:
        # Keys are ASCII, so only UTF-16 and UTF-32 need their encoding worked out, which is slower.
        text = decode(data) if b"\0" in data[:8] else data.decode(errors="replace")
    return FileScan(content_hash(data), tuple(find_secrets(text)), find_users(text) or _UNREAD.users)


def _files_seen(transcript: Transcript) -> dict[str, int]:
    seen: Counter[str] = Counter()
    for call in transcript.calls:
        output = call.output or ""
        for name in {name for pattern in _OWN_FILES for name in pattern.findall(output)}:
            seen[normal_name(name)] = max(seen[normal_name(name)], len(output))
    return dict(seen)
