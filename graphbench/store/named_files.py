"""The files that tasks and arms name. Their content is in the task's or the arm's hash."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from graphbench.model import limits
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, is_leftover
from graphbench.store.files.reading import hash_if_readable, read_bytes
from graphbench.store.layout import STUDY_FOLDER, repository_root
from graphbench.store.tasks import StoredTask


def read_task_file(stored: StoredTask, written: str, study: Path) -> bytes:
    """A hidden file or a solution. An error names the task's line."""
    at = next(location for location, name in stored.task.named_files.items() if name == written)
    path = stored.file(written)
    if not Path(os.path.realpath(path)).is_relative_to(study):
        remedy = f"Keep a task's files in tasks/{stored.task.task_id}/."
        raise stored.error(f"{written} lies outside the study", *at, remedy=remedy)
    if not os.path.exists(path):
        raise stored.error(f"there is no file {written}", *at, remedy="Give its path from the task's file.")
    if os.path.getsize(path) > limits.TASK_FILE_BYTES:
        cause = f"{written} is over the limit of {limits.TASK_FILE_BYTES // limits.MIB} MiB"
        raise stored.error(cause, *at, remedy="Leave large and generated files out of it.")
    try:
        return read_bytes(path, limits.TASK_FILE_BYTES)
    except GraphbenchError as error:
        raise stored.error(f"{written}: {error.cause}", *at, remedy=error.remedy) from error


def file_hashes(files: Mapping[str, Path], study: Path) -> dict[str, str]:
    """A file that cannot be read or lies outside the study is left out, and `doctor` names it."""
    inside = {
        name: path for name, path in files.items() if Path(os.path.realpath(path)).is_relative_to(study)
    }
    return {name: digest for name, path in inside.items() if (digest := hash_if_readable(path))}


PLUGIN_MANIFEST = ".claude-plugin/plugin.json"
ArmKey = Literal["instructions", "skills", "plugins", "programs", "setup"]
# A plugin is often a whole repository, with its own study, tests and their answers.
_BESIDE_A_PLUGIN = (STUDY_FOLDER, "evals", "site")


@dataclass(frozen=True, slots=True)
class ArmFile:
    key: ArmKey
    name: str
    """As written, and for a skill or plugin with its path inside the folder."""
    path: Path
    may_show: bool
    """Whether the site may publish it: a file of the study, or Markdown elsewhere in its repository."""


def arm_files(arm: Arm, round_path: Path, study: Path) -> Iterator[ArmFile]:
    """They need not exist. A program without a folder is looked up on PATH, and is not among them."""
    repository = repository_root(study)

    def entry(key: ArmKey, name: str) -> ArmFile:
        path = Path(os.path.normpath(round_path / os.path.expanduser(name)))
        real = Path(os.path.realpath(path))
        is_text = real.suffix.lower() in MARKDOWN_SUFFIXES and real.is_relative_to(repository)
        return ArmFile(key, name, path, (real.is_relative_to(study) or is_text) and real.name[:1] != ".")

    if arm.instructions:
        yield entry("instructions", arm.instructions)
    for skill in arm.skills:
        folder = skill.removesuffix("SKILL.md")
        names = _files_in(entry("skills", folder).path)
        yield from (entry("skills", posixpath.join(folder, name)) for name in names)
    for plugin in arm.plugins:
        names = plugin_files(entry("plugins", plugin).path) or [PLUGIN_MANIFEST]
        yield from (entry("plugins", posixpath.join(plugin, name)) for name in names)
    yield from (entry("programs", name) for name in arm.programs if "/" in name)
    scripts = (entry("setup", word) for word in arm.setup if word.startswith(("./", "../")))
    yield from (script for script in scripts if not os.path.isdir(script.path))


def _files_in(skill: Path) -> list[str]:
    names = ["SKILL.md"]
    if os.path.isfile(skill / "SKILL.md"):  # any other folder could be a whole disk
        for folder, folders, files in os.walk(skill):
            folders[:] = sorted(name for name in folders if not is_leftover(name))
            paths = (Path(folder, name).relative_to(skill) for name in sorted(files) if not is_leftover(name))
            names += (path.as_posix() for path in paths)
    return list(dict.fromkeys(names))


def plugin_files(plugin: Path, *, with_packages: bool = False) -> list[str]:
    """By their paths in its folder. Installed packages go to a run, but not into the arm's hash."""
    kept = {".claude-plugin", ".mcp.json", ".lsp.json"}
    names: list[str] = []
    if os.path.isfile(plugin / PLUGIN_MANIFEST):  # any other folder could be a whole disk
        for folder, folders, files in os.walk(plugin):
            inside = Path(folder).relative_to(plugin)
            if "node_modules" not in inside.parts:
                packages = {"node_modules"} if with_packages else set()
                beside = () if inside.parts else _BESIDE_A_PLUGIN
                folders[:] = sorted(
                    name
                    for name in folders
                    if name in kept | packages or not (is_leftover(name) or name in beside)
                )
                files = [name for name in files if name in kept or not is_leftover(name)]
            names += ((inside / name).as_posix() for name in sorted(files))
    return names


def arm_file_hashes(files: tuple[ArmFile, ...]) -> dict[str, str] | None:
    """None when one is not on this machine, as a program that has not been built."""
    found = {file.name: digest for file in files if (digest := hash_if_readable(file.path))}
    return found if all(file.name in found for file in files) else None


def script_hashes(command: Iterable[str], round_path: Path) -> dict[str, str]:
    words = (word for word in command if word.startswith(("./", "../")) and os.path.isfile(round_path / word))
    return {word: digest[:16] for word in words if (digest := hash_if_readable(round_path / word))}
