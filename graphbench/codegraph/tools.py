"""The tools as callers see them: one table for the MCP server and the command line.

Every word here is sent to a model on every run and counts against the graph arms, so it is kept short.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, get_args

from graphbench.codegraph.facts import QueryError, Role

if TYPE_CHECKING:
    from graphbench.codegraph.queries import Queries

# Claude Code and Codex both cut a tool's reply at about 50,000 characters.
MAX_REPLY_CHARS = 16_000
MAX_LIST_ITEMS = 200


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Literal["array", "string", "integer"]
    description: str
    choices: tuple[str, ...] = ()
    bounds: tuple[int, int] = (0, 10**9)
    required: bool = False

    def schema(self) -> dict[str, Any]:
        word: dict[str, Any] = {"type": "string"} | ({"enum": list(self.choices)} if self.choices else {})
        shape = {"array": {"type": "array", "items": word}, "string": word, "integer": {"type": "integer"}}
        return shape[self.type] | {"description": self.description}

    def read(self, value: object) -> object:
        """Accepts what models send: one value for a list, and a number as a string."""
        if self.type == "integer":
            low, high = self.bounds
            if not (str(value).isdecimal() and len(str(value)) < 12 and low <= int(str(value)) <= high):
                raise QueryError(f"'{self.name}' must be a whole number from {low} to {high}.")
            return int(str(value))
        words = list(value) if self.type == "array" and isinstance(value, list | tuple) else [value]
        if len(words) > MAX_LIST_ITEMS:
            raise QueryError(f"'{self.name}' takes at most {MAX_LIST_ITEMS} values.")
        for word in words:
            if self.choices and word not in self.choices:
                raise QueryError(f"'{self.name}' must be one of: {', '.join(self.choices)}.")
            if not isinstance(word, str) or not word.strip():
                raise QueryError(f"'{self.name}' takes text that is not empty.")
        return words if self.type == "array" else value


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    own_parameters: tuple[Parameter, ...]
    """The first is the subject, which the command line takes as arguments."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.own_parameters, Parameter("offset", "integer", "Entries to skip."))

    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {parameter.name: parameter.schema() for parameter in self.parameters},
            "required": [parameter.name for parameter in self.parameters if parameter.required],
        }

    def answer(self, queries: "Queries", arguments: Mapping[str, object]) -> str:
        known = {parameter.name: parameter for parameter in self.parameters}
        given = {name: value for name, value in arguments.items() if value not in (None, "", [], ())}
        if unknown := [name for name in given if name not in known]:
            raise QueryError(f"{self.name} has no '{unknown[0][:80]}'. It takes: {', '.join(known)}.")
        if missing := [name for name in known if known[name].required and name not in given]:
            raise QueryError(f"{self.name} needs '{missing[0]}'.")
        values: dict[str, Any] = {name: known[name].read(value) for name, value in given.items()}
        offset = values.pop("offset", 0)
        return _page(getattr(queries, self.name)(**values), offset)


def _page(entries: Iterator[str], offset: int) -> str:
    kept: list[str] = []
    size = 0
    for index, entry in enumerate(entries):
        if index < offset:
            continue
        size += len(entry) + 1
        if size > MAX_REPLY_CHARS and kept:
            kept.append(f"({1 + sum(1 for _ in entries)} more: repeat with offset={index})")
            break
        kept.append(entry[:MAX_REPLY_CHARS])
    return "\n".join(kept) or "Nothing found."


_KINDS = ("function", "method", "class", "struct", "enum", "variant", "trait", "type")
_NAMES = Parameter("names", "array", "Each as name, Owner.name or path:name.", required=True)
_UNDER = Parameter("under", "array", "Only these files or folders.")
_DEPTH = Parameter("depth", "integer", "Hops to follow, 1 to 3.", bounds=(1, 3))
_KIND = Parameter("kind", "array", "Only these.", (*_KINDS, "variable", "constant", "macro", "module"))
_ROLE = Parameter("role", "array", "Only these.", get_args(Role))
_DIRECTION = Parameter("direction", "string", "Default: both.", ("imports", "importers", "both"))

TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "search",
            "Find Python and Rust definitions by name, part of a name, or a pattern such as Owner.*",
            (_NAMES, _KIND, _UNDER),
        ),
        Tool("show", "Show whole definitions.", (_NAMES,)),
        Tool(
            "callers", "List calls, matched by name, and the function each is in.", (_NAMES, _DEPTH, _UNDER)
        ),
        Tool("implementors", "List subclasses of a class, or impls of a trait.", (_NAMES, _DEPTH, _UNDER)),
        Tool("refs", "List references in code, matched by name, with their roles.", (_NAMES, _ROLE, _UNDER)),
        Tool(
            "overview",
            "List files with their top-level names, or all definitions of one file.",
            (Parameter("paths", "array", "Files or folders. Default: all."),),
        ),
        Tool(
            "deps",
            "List what files import, and which files import them.",
            (Parameter("paths", "array", "Files or folders.", required=True), _DIRECTION),
        ),
        Tool("pack", "Show definitions together with what they call and what uses them.", (_NAMES,)),
    )
}
