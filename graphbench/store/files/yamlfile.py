"""YAML files, read without YAML 1.1's guesses and with the line of every key.

PyYAML's loaders turn `no` into False and `0123456` into an octal number, and let a repeated key win in
silence. So values are built here from its events, and a scalar gets a type only when nothing is lost.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import Location
from graphbench.store.files.reading import read_text, refuse_conflict

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CONSTANTS = {"true": True, "false": False} | dict.fromkeys(("", "~", "null", "Null", "NULL"))
_SLIPS = {
    r"^ *\t": "a tab is used to indent",
    r"(?:^[ -]*|:)\u00a0": "a no-break space stands for a space",
    r"^```": "a Markdown code fence was copied with it",
}
_NUMBER = re.compile(r"-?\d{1,15}(\.\d{1,15})?", re.ASCII)


@dataclass(frozen=True)
class YamlFile:
    path: Path
    data: Any
    lines: dict[Location, int]

    def line(self, *location: str | int) -> int | None:
        """The line of a key, or of the nearest key above it that is written."""
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location)


def read_yaml(path: Path) -> YamlFile:
    return parse_yaml(read_text(path, limits.YAML_BYTES), path)


def parse_yaml(text: str, path: Path) -> YamlFile:
    builder = _Builder(path, yaml.parse(text, Loader=_LOADER))
    try:
        return YamlFile(path, builder.document(), builder.lines)
    except yaml.YAMLError as error:
        refuse_conflict(text, path)
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", None)
        if "nesting depth" in str(problem):  # newer libyaml looks ahead, and meets its own limit first
            raise builder.too_deep(None) from None
        # The parser's own words do not name these.
        near = text.split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
        slips = [name for pattern, name in _SLIPS.items() if any(re.search(pattern, line) for line in near)]
        raise GraphbenchError(
            f"this is not valid YAML ({'; '.join((str(problem), *slips))})",
            path=path,
            line=mark.line + 1 if mark else None,
            remedy="Indent with spaces, and quote values that hold ': ', ' #' or start with a bracket.",
        ) from None


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag:
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match[1] else int(text)
        return number if str(number) == text else text
    return text


class _Builder:
    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self.lines: dict[Location, int] = {}
        self._path = path
        self._events = events
        self._anchors: dict[str | None, tuple[Any, int]] = {}
        self._size = 0

    def document(self) -> Any:
        data = None
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            value = self._value(event, ())
            if value is not None and data is not None:
                raise self._error(event, "a second YAML document starts here", "Keep one in each file.")
            data = data if value is None else value
        if limits.too_deep(data):  # through aliases
            raise self.too_deep(None)
        return data

    def _value(self, event: yaml.Event, at: Location) -> Any:
        assert isinstance(event, yaml.NodeEvent)
        if len(at) > limits.NESTING:
            raise self.too_deep(event)
        self.lines.setdefault(at, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(
                    event, f"*{event.anchor} names no earlier anchor", "Quote it if it is text."
                )
            value, size = self._anchors[event.anchor]
            self._grow(event, size)
            return value
        before = self._size
        if isinstance(event, yaml.ScalarEvent):
            # Long text weighs more, or aliases could repeat it into gigabytes.
            self._grow(event, 1 + len(event.value) // 256)
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            self._grow(event, 1)
            value = [self._value(item, (*at, index)) for index, item in enumerate(self._children())]
        else:
            self._grow(event, 1)
            value = self._mapping(at)
        self._anchors[event.anchor] = value, self._size - before
        return value

    def _mapping(self, at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be plain text", "Quote a value that starts with { or [.")
            key = event.value
            if key in own:
                cause = f"duplicate key '{key}', first given on line {self.lines[(*at, key)]}"
                raise self._error(event, cause, "Keep one of the two.")
            self.lines[(*at, key)] = _line(event)
            own[key] = self._value(next(self._events), (*at, key))
        merged = own.get("<<", [])
        sources = merged if isinstance(merged, list) else [merged]
        if all(isinstance(source, dict) for source in sources):
            own.pop("<<", None)
            return {key: value for source in reversed(sources) for key, value in source.items()} | own
        return own

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _grow(self, event: yaml.Event, size: int) -> None:
        self._size += size
        if self._size > limits.YAML_VALUES:
            cause = f"with its aliases expanded the file is over the limit of {limits.YAML_VALUES:,} values"
            raise self._error(event, cause, "Use fewer aliases.")

    def too_deep(self, event: yaml.Event | None) -> GraphbenchError:
        return self._error(event, f"the YAML nests more than {limits.NESTING} levels deep", "Flatten it.")

    def _error(self, event: yaml.Event | None, cause: str, remedy: str) -> GraphbenchError:
        return GraphbenchError(cause, path=self._path, line=_line(event) if event else None, remedy=remedy)


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
