"""Reading transcript files."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunRecord
from graphbench.model.tools import ToolNames
from graphbench.model.treatments import Treatment
from graphbench.store.cache import context, file_inputs
from graphbench.store.files.jsonfile import TooDeepError, parse_json
from graphbench.store.files.reading import as_utf8, read_bytes, refuse_conflict
from graphbench.store.runs.call_texts import pack_texts
from graphbench.store.runs.records import StoredRun
from graphbench.text import decode
from graphbench.transcripts.dialects import read_events
from graphbench.transcripts.events import Event
from graphbench.transcripts.neutral import Call, Transcript
from graphbench.transcripts.signs import error_line, found_nothing, is_looping
from graphbench.transcripts.token_use import Added, new_input, request_sizes, tokens_added, within

_OPENS_MORE = re.compile(r"\s*(?:\{\s*$|\[\s*(?:\{|$))")
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\]]|\[(?=\s*\{))*+")


def read_transcript(path: Path, dialect: str | None = None) -> Transcript:
    """The whole transcript. It can be large, so it is not cached: use it and let it go."""
    return parse_transcript(read_bytes(path, limits.TRANSCRIPT_BYTES), dialect, path=path)


def parse_transcript(data: bytes, dialect: str | None = None, *, path: Path | None = None) -> Transcript:
    """JSON Lines, one JSON array, or indented objects. Cut-off and stray lines are kept as raw text."""
    data = as_utf8(data)
    if data[:200].lstrip().startswith(b"[") and (events := _whole(data, path)) is not None:
        return read_events(events, dialect)
    events = _lines(data, path)
    strays = [event for event in events if isinstance(event, str)]
    if any(line.startswith("<<<<<<<") for line in strays):
        refuse_conflict(decode(data), path)
    if any(_OPENS_MORE.match(line) for line in strays):
        events = max(events, _objects(decode(data), path), key=_count_events)
    return read_events(events, dialect)


def _whole(data: bytes, path: Path | None) -> list[Event | str] | None:
    if len(data) > limits.TRANSCRIPT_LINE_BYTES and b"\n" not in data.strip():
        return None  # one line, and over the limit for one
    try:
        items = parse_json(data, path)
    except ValueError:
        return None
    return [item if isinstance(item, dict) else str(item) for item in items]


def _count_events(events: list[Event | str]) -> int:
    return sum(isinstance(event, dict) and "type" in event for event in events)


def _objects(text: str, path: Path | None) -> list[Event | str]:
    """Events that do not keep to a line each: as `jq` prints them, or in an array that is not whole."""
    events: list[Event | str] = []
    decoder, end = json.JSONDecoder(), 0
    while (gap := _BETWEEN_OBJECTS.match(text, end)) and (start := gap.end()) < len(text):
        if text[start] != "{":
            end = text.find("\n", start) + 1 or len(text)
            events.append(text[start:end].rstrip())
            continue
        try:
            end = decoder.raw_decode(text, start)[1]
            events.append(parse_json(text[start:end].encode()))
        except ValueError:
            return [*events, text[start:].rstrip()]
        except (RecursionError, TooDeepError):
            raise TooDeepError(path, text.count("\n", 0, start) + 1) from None
    return events


def _lines(data: bytes, path: Path | None) -> list[Event | str]:
    events: list[Event | str] = []
    lines = data.splitlines() if b"\r" in data else data.split(b"\n")  # the second is much faster
    for number, line in enumerate(lines, 1):
        if len(line) > limits.TRANSCRIPT_LINE_BYTES:
            raise GraphbenchError(
                f"the line has {len(line):,} bytes, over the limit of "
                f"{limits.TRANSCRIPT_LINE_BYTES // limits.MIB} MiB",
                path=path,
                line=number,
                remedy="Start the file's name with _ to leave this transcript out; its record still counts.",
            )
        if not line or line.isspace():
            continue
        try:
            value = parse_json(line, path, number)
        except ValueError:
            value = None
        events.append(value if isinstance(value, dict) else decode(line).rstrip("\n"))
    return events


class CallDigest(NamedTuple):
    tool: str
    server_tools: tuple[str, ...]
    """Short names: one for a server's call, any number for a shell command that runs some, else none."""
    failed: bool
    output_chars: int | None
    """None when no result came."""
    uses: tuple[Treatment, ...]
    tokens: int
    """What it and its result added to the model's input, before the record limits that."""
    is_measured: bool
    error: str | None
    """In one line. None unless it failed, and for a search that found nothing."""

    @property
    def name(self) -> str:
        """The server's tool, program or skill that it used, or else its own tool."""
        return self.server_tools[0] if self.server_tools else self.uses[0].name if self.uses else self.tool


class Digest(NamedTuple):
    """The little of a transcript that tables and checks need, small enough to keep for every run."""

    dialect: str | None
    answer: str | None
    tools_offered: tuple[str, ...] | None
    calls: tuple[CallDigest, ...]
    requests: int
    """To the model. 0, like the next two, where the stream does not give their sizes."""
    opening_tokens: int
    reread_tokens: int
    """The input that each request shared with the one before it."""
    is_looping: bool
    call_texts: bytes

    def added(self, record: RunRecord) -> Sequence[Added]:
        """By each call to the model's input, within what the record allows."""
        return within([Added(call.tokens, call.is_measured) for call in self.calls], new_input(record))


def server_tools_of(call: Call, names: ToolNames) -> tuple[str, ...]:
    if (tool := names.server_tool(call.tool)) is not None:
        return (tool,)
    return names.in_command(call.command) if call.command else ()


def read_digest(run: StoredRun, names: ToolNames) -> Digest | None:
    """None for a run without a transcript. Raises GraphbenchError for one that cannot be read."""
    path, dialect = run.transcript_path, run.record.dialect
    if path is None:
        return None
    inputs = file_inputs(path, dialect, names)
    return context().get(Digest, path, inputs, lambda: digest_of(read_transcript(path, dialect), names))


def digest_of(transcript: Transcript, names: ToolNames) -> Digest:
    made = transcript.calls
    calls = tuple(
        CallDigest(
            call.tool,
            server_tools_of(call, names),
            call.failed,
            None if call.output is None else len(call.output),
            names.uses(call.tool, call.input, call.command),
            *added,
            error_line(call.output or "") if call.failed and not found_nothing(call) else None,
        )
        for call, added in zip(made, tokens_added(transcript), strict=True)
    )
    sizes = request_sizes(transcript)
    return Digest(
        transcript.dialect,
        transcript.answer,
        transcript.tools_offered,
        calls,
        requests=len(sizes),
        opening_tokens=sizes[0] if sizes else 0,
        reread_tokens=sum(map(min, sizes, sizes[1:])),
        is_looping=is_looping(made),
        call_texts=pack_texts(made),
    )
