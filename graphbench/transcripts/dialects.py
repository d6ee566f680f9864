"""Choosing the reader for a stream."""

from collections.abc import Sequence
from typing import Protocol

from graphbench.transcripts.claude import ClaudeReader
from graphbench.transcripts.codex import CodexReader
from graphbench.transcripts.command import CommandReader
from graphbench.transcripts.events import Event, as_text
from graphbench.transcripts.neutral import Message, Transcript


class Reader(Protocol):
    """Fills a transcript from one dialect's events."""

    def __init__(self, transcript: Transcript) -> None: ...

    @staticmethod
    def recognises(event: Event) -> bool:
        """Whether only this dialect has such an event."""

    def read(self, event: Event) -> bool:
        """Take the next event. False when it is of a kind that the reader does not know."""


DIALECTS: dict[str, type[Reader]] = {"claude": ClaudeReader, "codex": CodexReader, "command": CommandReader}


def read_events(stream: Sequence[Event | str], dialect: str | None = None) -> Transcript:
    """Read events, and the lines between them that were none. What is not understood stays as raw text."""
    if dialect not in DIALECTS:
        dialect = _detect(stream)
    transcript = Transcript(dialect)
    reader = DIALECTS[dialect](transcript) if dialect else None
    for event in stream:
        if isinstance(event, str) or reader is None or not reader.read(event):
            transcript.steps.append(Message(as_text(event), "raw"))
    return transcript


def _detect(stream: Sequence[Event | str]) -> str | None:
    recognised = (
        name
        for event in stream
        if isinstance(event, dict)
        for name, reader in DIALECTS.items()
        if reader.recognises(event)
    )
    return next(recognised, None)
