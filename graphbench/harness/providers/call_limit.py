"""`max_calls`, for an agent that only prints."""

from contextlib import suppress

import orjson

from graphbench.harness.processes.scope import Ending
from graphbench.transcripts.dialects import DIALECTS
from graphbench.transcripts.neutral import Transcript


class CallLimit:
    """A listener that ends the agent at the first call too many."""

    replies = False

    def __init__(self, dialect: str, calls: int) -> None:
        self.ending: Ending | None = None
        self._calls_left, self._transcript = calls, Transcript()
        self._reader = DIALECTS[dialect](self._transcript)

    def hear(self, line: bytes) -> bytes:
        with suppress(ValueError):
            if isinstance(event := orjson.loads(line), dict):
                self._reader.read(event)
        self._calls_left -= len(self._transcript.calls)
        self._transcript.steps.clear()
        if self._calls_left < 0:
            self.ending = "limit"
        return b""
