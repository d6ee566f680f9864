"""Hiding a run's keys in what is stored as evidence, which must still be read and applied afterwards.

Only the harness knows these values. Later, a key of no known shape cannot be told from other text.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from graphbench.harness.processes.scrubbing import PLAIN_VALUE, SHORTEST_SECRET, secrets_in
from graphbench.harness.processes.spelling import SHORTEST_PART, present, replaced, spellings

_SHORTEST_IN_A_NAME = 4  # `100` or `dev` is a part of too many names
_JSON_TOKEN = re.compile(
    r'(?P<start>(?:"(?P<key>\w+)"\s*:\s*)?")(?P<text>(?:[^"\\]++|\\.)*+)(?P<end>"?)(?P<colon>\s*:)?'
    r"|(?P<number>[\d.-]++)"
)
_NAME_KEYS = ("tool", "name", "server", "model")
_SHAPE_KEYS = ("type", "subtype", "role", "kind", "status", "method", "sessionUpdate")


class Keys:
    """`public` holds the round's own names. A value that is one of them is hidden only in what is said."""

    def __init__(self, env: Mapping[str, str], public: str = "") -> None:
        self._env, self._all = env, secrets_in(env, is_evidence=True)
        self._plain = {
            value: mark
            for value, mark in self._all.items()
            if len(value) < SHORTEST_SECRET or PLAIN_VALUE.fullmatch(value) or value in public
        }
        """Those that could be any word."""
        self._distinct = {value: mark for value, mark in self._all.items() if value not in self._plain}
        self._in_names = {
            value: mark
            for value, mark in self._all.items()
            if len(value) >= _SHORTEST_IN_A_NAME and value not in public
        }

    def in_names(self, names: Any) -> Any:
        """Of models, tools, metrics or files: a text, or the items and keys of a collection."""
        if isinstance(names, str):
            return replaced(names, self._in_names)
        if isinstance(names, Mapping):
            return {self.in_names(key): self.in_names(value) for key, value in names.items()}
        return tuple(map(self.in_names, names)) if isinstance(names, tuple) else names

    def in_stream(self, stream: bytes, read: Callable[[bytes], object]) -> bytes:
        """A value such as `text` stays in JSON's keys and numbers if `read` would change without it."""
        text = replaced(_decoded(stream), self._distinct)
        text = _in_events(text, present(text, self._plain), self._in_names)
        for value, mark in present(text, self._in_names).items():
            if (tried := _in_events(text, secret := {value: mark})) != text:
                # A number that is hidden gains quotes.
                before, after = (repr(read(_encoded(one))).replace("'", "") for one in (text, tried))
                text = tried if replaced(before, secret) == replaced(after, secret) else text
        return _encoded(text)

    def in_file(self, data: bytes, original: bytes = b"") -> bytes | None:
        """For a diff. A word stays in the lines of the `original`. None for a binary file with a key."""
        text = _decoded(data)
        if not (found := present(text, self._all)):
            return data
        distinct = present(text, self._distinct)
        if b"\0" in data:  # git encodes it, so a mark could not be taken out again
            new = (one for one in found if one in distinct or _encoded(one) not in original)
            return None if any(len(value) >= SHORTEST_PART for value in new) else data
        marks = self._marks(found)
        distinct = {value: mark for value, mark in marks.items() if value in distinct}
        known = set(_decoded(original).split("\n"))
        lines = (replaced(line, distinct if line in known else marks) for line in text.split("\n"))
        return _encoded("\n".join(lines))

    def filled_in(self, diff: bytes, only_of: str | None = None) -> bytes:
        """The agent's code as it was written. With `only_of`, just the values which that text has too."""
        for value, mark in self._marks(self._all).items():
            if only_of is None or value in only_of:
                diff = diff.replace(_encoded(mark), _encoded(value))
        return diff

    def _marks(self, found: Mapping[str, str]) -> dict[str, str]:
        """Code is full of `$NAME`, so a diff has `$NAME[hidden]`, numbered for a part or another spelling.

        A spelling that cannot be worked out again has the number 0.
        """
        marks = {}
        for value, name in found.items():
            whole = self._env.get(name) or self._env.get(name[1:], "")
            others = sorted(spellings(whole) - {whole})
            number = others.index(value) + 1 if value in others else 0
            marks[value] = f"{name}[hidden]" if value == whole else f"{name}[hidden {number}]"
        return {value: mark for value, mark in marks.items() if "\n" not in value}


def _in_events(text: str, secrets: Mapping[str, str], in_names: Mapping[str, str] | None = None) -> str:
    """With `in_names`, only what is said loses the `secrets`, and not what gives an event its shape."""

    def hidden(match: re.Match[str]) -> str:
        if number := match["number"]:
            return f'"{secrets[number]}"' if in_names is None and number in secrets else number
        if in_names is None:
            return replaced(match[0], secrets)
        if match["colon"] or match["key"] in _SHAPE_KEYS:
            return match[0]
        said = replaced(match["text"], in_names if match["key"] in _NAME_KEYS else secrets)
        return f"{match['start']}{said}{match['end']}"

    def in_line(line: str) -> str:
        if not any(value in line for value in secrets):
            return line
        return _JSON_TOKEN.sub(hidden, line) if line.lstrip().startswith("{") else replaced(line, secrets)

    return "\n".join(map(in_line, text.split("\n"))) if secrets else text


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
