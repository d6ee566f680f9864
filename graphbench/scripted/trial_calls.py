"""One harmless call of each set of tools, for when there is no question that the agent can follow."""

import re
from collections.abc import Mapping
from typing import Any

from graphbench.scripted.conversation import Conversation, Tool
from graphbench.scripted.mcp_client import Server

_READING_WORDS = {"search", "find", "list", "get", "read", "show", "lookup", "overview", "describe", "status"}
_WRITING_WORDS = {"create", "delete", "remove", "replace", "set", "update", "write", "edit", "run", "send"}
_PLACEHOLDERS: dict[str, object] = {"string": "main", "integer": 1, "number": 1, "boolean": False}
MAX_TRIES = 3


def try_files(talk: Conversation) -> str:
    talk.call("grep", {"pattern": r"\b(def|fn) main\b"})
    return "Called grep."


def try_server(talk: Conversation, server: Server) -> str:
    """Call a tool that only reads, and say what came of it."""
    count = len(server.tools)
    connected = f"Connected to '{server.name}', which lists {count} tool{'' if count == 1 else 's'}"
    calls = [
        (tool, _example({**tool.schema, "type": "object"})) for tool in server.tools if _only_reads(tool)
    ]
    calls.sort(key=lambda call: call[0].annotations.get("readOnlyHint") is not True)
    usable = [(tool.name, arguments) for tool, arguments in calls if isinstance(arguments, dict)][:MAX_TRIES]
    for name, arguments in usable:
        if talk.call(name, arguments) is not None:
            return f"{connected}, and called {name}."
    if usable:
        return f"{connected}. It refused made-up arguments for {', '.join(name for name, _ in usable)}."
    return (
        f"{connected}, but called none: none has readOnlyHint or a name such as search, and plain arguments."
    )


def _only_reads(tool: Tool) -> bool:
    if "readOnlyHint" in tool.annotations or tool.annotations.get("destructiveHint"):
        return tool.annotations.get("readOnlyHint") is True
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", tool.name.split("__", 2)[2])}
    return bool(words & _READING_WORDS) and not words & _WRITING_WORDS


def _example(schema: Any) -> object:
    """The least value that fits a JSON schema, or None if it is beyond guessing."""
    if not isinstance(schema, Mapping):
        return None
    if schema.get("default") is not None:
        return schema["default"]
    if isinstance(choices := schema.get("enum"), list) and choices:
        return choices[0]
    if isinstance(options := schema.get("anyOf") or schema.get("oneOf"), list):
        return next((value for value in map(_example, options) if value is not None), None)
    kind = schema.get("type")
    kind = kind[0] if isinstance(kind, list) and kind else kind
    if kind == "array":
        item = _example(schema.get("items"))
        return [] if item is None else [item]
    if kind == "object":
        properties, required = schema.get("properties") or {}, schema.get("required") or []
        if not isinstance(properties, Mapping) or not isinstance(required, list):
            return None
        values = {str(name): _example(properties.get(str(name))) for name in required}
        return None if None in values.values() else values
    return _PLACEHOLDERS.get(str(kind))
