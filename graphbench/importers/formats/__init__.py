"""One module for each outside format. To add one, write its two functions and list it here."""

from collections.abc import Iterator
from typing import Any, Protocol

from graphbench.importers.formats import (
    harbor,
    inspect_logs,
    mcpbr,
    plugin_eval,
    promptfoo,
    skill_creator,
    swebench,
    table,
    terminal_bench,
)
from graphbench.importers.source import Source
from graphbench.importers.trial import Trial


class Format(Protocol):
    def recognises(self, data: Any, /) -> bool:
        """Whether only this format has such a JSON value: a whole file's, or a line's."""

    def read(self, source: Source, /) -> Iterator[Trial]:
        """Every run. One that cannot be read is named with `source.leave_out`."""


FORMATS: dict[str, Format] = {
    "harbor": harbor,
    "inspect": inspect_logs,
    "promptfoo": promptfoo,
    "swebench": swebench,
    "mcpbr": mcpbr,
    "skill-creator": skill_creator,
    "plugin-eval": plugin_eval,
    "terminal-bench": terminal_bench,
    "table": table,
}
