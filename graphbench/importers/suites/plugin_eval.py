"""The cases of `claude plugin eval`: folders with a `prompt.md`, a `case.yaml`, or both."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphbench.importers.suites.case import Case
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import as_list
from graphbench.store.files.listing import is_leftover
from graphbench.store.files.reading import read_text
from graphbench.store.files.yamlfile import parse_yaml, read_yaml

_CASE_FILES = ("case.yaml", "prompt.md")
_FRONT_MATTER = re.compile(r"\s*?^---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_EDITING_TOOLS = re.compile(r"\b(Write|Edit|MultiEdit|NotebookEdit|Bash)\b")
_KEYS = {
    "regex": {"pattern", "flags", "match", "target"},
    "tool_used": {"tool", "input_match", "min", "max"},
    "tool_order": {"before", "after"},
    "file_exists": {"path", "exists"},
    "llm": {"criteria", "focus"},
}


class _NoSuchCheckError(Exception):
    """The message says what no check can do."""


def read_cases(folder: Path) -> Iterator[Case | GraphbenchError]:
    """`folder` is a plugin, its `evals`, or one case."""
    plugins = (one for one in (folder, *folder.parents) if (one / ".claude-plugin").is_dir())
    root = next(plugins, folder)
    for parent, folders, files in os.walk(folder / "evals" if (folder / "evals").is_dir() else folder):
        folders[:] = sorted(name for name in folders if not is_leftover(name))
        if not set(files).isdisjoint(_CASE_FILES):
            folders.clear()
            try:
                yield _case(Path(parent), root)
            except GraphbenchError as problem:
                yield problem


def _case(folder: Path, root: Path) -> Case:
    settings, prompt = (folder / name for name in _CASE_FILES)
    path = settings if settings.exists() else prompt
    for file in (settings, prompt, *folder.glob("graders/*.md")):
        if not file.resolve().is_relative_to(root):
            raise GraphbenchError("this link leads out of the suite", path=file, remedy="Copy the file in.")
    keys = _mapping(read_yaml(path).data, path) if settings.exists() else {}
    for group in ("context", "execution"):
        keys |= _mapping(keys.pop(group, None), path)
    if prompt.exists():
        keys |= _markdown(prompt, "prompt")
    if not isinstance(text := keys.pop("prompt", None), str) or not text.strip():
        raise GraphbenchError("the case has no prompt", path=path, remedy="Give it one.")
    edits = bool(_EDITING_TOOLS.search(str(keys.get("allowed_tools"))))
    case = Case(str(keys.pop("name", None) or folder.name), path, root, text, edits)
    graders = [_mapping(one, path) for one in as_list(keys.pop("graders", None) or [])]
    graders += [{"name": file.stem} | _markdown(file, "body") for file in sorted(folder.glob("graders/*.md"))]
    for number, grader in enumerate(graders, 1):
        name = str(grader.get("name") or number)
        try:
            case.add_check(name, _check(grader) | {"name": grader.get("name"), "weight": _weight(grader)})
        except _NoSuchCheckError as error:
            case.left_out.append(f"the grader {name} ({error})")
        case.edits |= isinstance(grader.get("focus"), dict)
    if not case.left_out and not any(check.get("weight", 1) for check in case.checks):
        for check in case.checks:  # as that tool does, when no other grader is left to score
            del check["weight"]
    if script := keys.pop("scaffold_script", None):
        case.setup = case.find(folder, script, "scaffold script")
    for written in as_list(keys.pop("add_dirs", None) or []):
        case.add_input(folder, written)
    if history := keys.pop("history_file", None):
        case.left_out.append(f"the earlier conversation {history} (a task has one prompt)")
    case.notes = {key: value for key, value in keys.items() if key != "schema_version"}
    return case


def _weight(grader: dict[str, Any]) -> Any:
    """What only the arm with the plugin can do is not scored, or that arm would win by having it."""
    is_skill = grader.get("type") == "tool_used" and grader.get("tool") == "Skill"
    arm = grader.get("arm") or ("with-only" if is_skill else "both")
    return 0 if arm == "with-only" else grader.get("weight")


def _check(grader: dict[str, Any]) -> dict[str, Any]:
    kind = str(grader.get("type"))
    if kind not in _KEYS:
        raise _NoSuchCheckError(f"no check is like its type, {kind}")
    for key in sorted(grader.keys() - _KEYS[kind] - {"type", "name", "weight", "arm", "body", "description"}):
        raise _NoSuchCheckError(f"no check is like its key `{key}`")
    if kind == "tool_order":
        return {"tool_order": [grader.get("before"), grader.get("after")]}
    if kind == "file_exists":
        absent = str(grader.get("exists")).lower() == "false"
        return {"file": grader.get("path"), "created": True, "absent": absent}
    if kind == "tool_used":
        # Its `min` is 1 unless it says otherwise, also beside a `max`.
        least = grader.get("min", None if grader.get("max") in (None, 0) else 1)
        pattern = _regex(grader.get("input_match"))
        return {"tool_used": grader.get("tool"), "input": pattern, "min": least, "max": grader.get("max")}
    if kind == "llm":
        file, criteria = _file(grader.get("focus")), grader.get("criteria") or grader.get("body")
        return {"rubric": f"In {file}: {criteria}" if file and criteria else criteria}
    match = str(grader.get("match") or "contains")
    if not (how := re.fullmatch(r"contains|(not_contains)|count: ?(\d+)", match)):
        raise _NoSuchCheckError(f"no check is like `match: {match}`")
    pattern = _regex(grader.get("pattern", grader.get("body")), str(grader.get("flags") or ""))
    bounds = {"absent": bool(how[1]), "min": how[2], "max": how[2]}
    return {"regex": pattern or "", "file": _file(grader.get("target"))} | bounds


def _file(target: Any) -> Any:
    """The file that a grader reads, or None for the final message."""
    if isinstance(target, dict) and target.get("source") == "file" and target.get("path"):
        return target["path"]
    if target not in (None, "last_message"):
        raise _NoSuchCheckError(f"no check reads `{target}`")
    return None


def _regex(pattern: Any, flags: str = "") -> str | None:
    """JavaScript's, as Python's."""
    if pattern is None:
        return None
    if unknown := set(flags) - set("imsgud"):
        raise _NoSuchCheckError(f"no check is like the flag {min(unknown)}")

    def translated(token: re.Match[str]) -> str:
        if name := token[1]:
            return f"(?P={name})"
        return {"(?<": "(?P<", "[^]": r"[\s\S]"}.get(token[0], token[0])

    text = re.sub(r"\\k<(\w+)>|\\.|\[\^\]|\(\?<(?![=!])", translated, str(pattern))
    kept = "".join(sorted(set(flags) & set("ims")))
    return f"(?{kept}){text}" if kept else text


def _markdown(path: Path, body_key: str) -> dict[str, Any]:
    text = read_text(path)
    head = _FRONT_MATTER.match(text)
    keys = _mapping(parse_yaml(f"\n{head[1]}", path).data, path) if head else {}
    body = text[head.end() if head else 0 :].strip()
    return keys | ({body_key: body} if body else {})


def _mapping(data: Any, path: Path) -> dict[str, Any]:
    if not isinstance(data, dict | None):
        raise GraphbenchError(f"expected keys and values, and found {str(data)[:60]!r}", path=path)
    return dict(data or {})
