"""Instructions, skills, plugins and programs that an agent would pass over without a word."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from graphbench.harness.treatments.equipment import is_installed, skill_folder
from graphbench.harness.treatments.plugins import read_plugin
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.store.files.reading import read_text

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_SKILL_FORM = "Start it with the lines ---, `name: {name}`, `description: When to use it`, and ---."


def file_errors(arm: Arm, round_path: Path) -> Iterator[tuple[str, str, str]]:
    """Cause, key and remedy. A file that is not there is reported with the round's other paths."""
    named = [("instructions", word) for word in filter(None, [arm.instructions])]
    named += [("skills", skill_folder(word)) for word in arm.skills]
    named += [("plugins", word) for word in arm.plugins]
    named += [("programs", word) for word in arm.programs if not is_installed(word)]
    for key, word in named:
        path = Path(os.path.normpath(round_path / os.path.expanduser(word)))
        try:
            if os.path.exists(path):
                _CHECKS[key](path)
        except GraphbenchError as error:
            yield f"{word}: {error.cause}", key, error.remedy


def _check_instructions(path: Path) -> None:
    if not path.is_file():
        raise GraphbenchError("this is not a file", remedy="Name one file, such as ./AGENTS.md.")
    if not read_text(path).strip():
        raise GraphbenchError("the file is empty", remedy="Write the instructions, or remove the key.")


def _check_skill(folder: Path) -> None:
    if not (folder / "SKILL.md").is_file():
        raise GraphbenchError("there is no SKILL.md in it", remedy="Name the folder of each skill.")
    form = _SKILL_FORM.format(name=folder.name)
    match = _FRONT_MATTER.match(read_text(folder / "SKILL.md"))
    try:
        head = yaml.safe_load(match[1]) if match else None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        line = f", line {mark.line + 2}" if (mark := getattr(error, "problem_mark", None)) else ""
        cause = f"the front matter of its SKILL.md is not valid YAML ({problem}{line})"
        raise GraphbenchError(cause, remedy="Write `key: value`, in quotes if it has a colon.") from None
    if not isinstance(head, dict) or not str(head.get("description") or "").strip():
        raise GraphbenchError("its SKILL.md has no description, so no agent would use it", remedy=form)
    if str(head.get("name", folder.name)) != folder.name:
        cause = f"its SKILL.md calls it {head['name']!r}, and agents differ in which name they use"
        raise GraphbenchError(cause, remedy="Give the folder and the skill one name.")
    if head.get("disable-model-invocation"):
        raise GraphbenchError("the model may not use this skill", remedy="Remove `disable-model-invocation`.")


def _check_program(path: Path) -> None:
    if not path.is_file():
        raise GraphbenchError("this is not a file", remedy="Name each program, not its folder.")
    if not os.access(path, os.X_OK):
        raise GraphbenchError("it is not executable", remedy="Run `chmod +x` on it.")


_CHECKS: dict[str, Callable[[Path], object]] = {
    "instructions": _check_instructions,
    "skills": _check_skill,
    "plugins": read_plugin,
    "programs": _check_program,
}
