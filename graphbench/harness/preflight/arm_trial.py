"""Trying an arm's programs and `setup`: that they start, and that what they give reaches that arm alone."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from graphbench.harness.execution.workspace import sample_workspace
from graphbench.harness.planning.clones import cache_folder
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.scope import ShouldStop
from graphbench.harness.providers.agent import Agent
from graphbench.harness.treatments.equipment import Equipment, equip, interpreter, is_installed, set_up_arm
from graphbench.harness.treatments.setup_commands import SetupError
from graphbench.model.errors import GraphbenchError
from graphbench.model.words import joined

_EXTENSIONS = ("hooks", "skills", "commands", "agents")
_PACKAGES = frozenset({"node_modules", "site-packages"})


class _Ignored(NamedTuple):
    """A file of settings that a provider's runs do not read."""

    provider: str
    content: bytes


def try_arm(
    name: str, agents: Mapping[str, Agent], inputs: SweepInputs, should_stop: ShouldStop
) -> tuple[str, list[str]]:
    """Gives its parts in words, and warnings."""
    # An installer would write to the user's own settings, so it first meets an empty home folder.
    if inputs.arms[name].setup and any(agent.home_settings for agent in agents.values()):
        try:
            return _try(name, agents, inputs, should_stop, in_empty_home=True)
        except SetupError as error:  # it may only need something of the real one
            if error.interrupted:
                raise
    return _try(name, agents, inputs, should_stop, in_empty_home=False)


def _try(
    name: str,
    agents: Mapping[str, Agent],
    inputs: SweepInputs,
    should_stop: ShouldStop,
    *,
    in_empty_home: bool,
) -> tuple[str, list[str]]:
    arm = inputs.arms[name]
    parts = [key.replace("_", " ") for key in arm.extras if key != "setup"]
    with sample_workspace(inputs, should_stop) as (scope, workspace, *_):
        equipment = equip(arm.model_copy(update={"servers": ()}), inputs, scope, workspace, "")
        equipment.copy_skills(scope.folder / "skills")
        warnings = list(_check_programs(name, equipment, agents, inputs))
        home = Path.home()
        if in_empty_home:
            _furnish(home := scope.folder / "home", agents.values())
            env = {"HOME": str(home), "XDG_CACHE_HOME": str(cache_folder().parent), **arm.env}
            arm = arm.model_copy(update={"env": env})
        before = dict(_ignored_files(agents, workspace, home))
        try:
            seconds = set_up_arm(arm, equipment, inputs, workspace, scope)
        finally:
            after = dict(_ignored_files(agents, workspace, home))
            if not in_empty_home:
                _put_back(before, after, workspace)
            _refuse_ignored(before, after, workspace, home)
    return joined(parts + ([] if seconds is None else [f"a setup that took {seconds:.1f} s"])), warnings


def _check_programs(
    name: str, equipment: Equipment, agents: Mapping[str, Agent], inputs: SweepInputs
) -> Iterator[str]:
    """Gives warnings."""
    path = {**os.environ, **equipment.env}.get("PATH")
    for written, program in zip(inputs.arms[name].programs, equipment.programs, strict=True):
        _check_interpreter(written, interpreter(program), path)
        others = [
            other
            for other, given in inputs.arms.items()
            if program.name not in map(os.path.basename, given.programs)
            and any(agent.runs_commands(given) for agent in agents.values())
        ]
        if others and (namesake := shutil.which(program.name)):
            cause = f"{namesake} is on PATH, so {joined(others)} could run it too"
            if is_installed(written) and os.path.samefile(namesake, program):
                raise GraphbenchError(
                    cause, remedy="Install it in a folder that is not on PATH, and give its path."
                )
            yield f"arm {name}: another {program.name}: {cause}"


def _furnish(home: Path, agents: Iterable[Agent]) -> None:
    """An installer looks for an agent's folder and settings before it adds to them."""
    for path, names in {
        (home / one, agent.settings_files) for agent in agents for one in agent.home_settings
    }:
        for file in [path] if path.suffix == ".json" else (path / one for one in names):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("{}" if file.suffix == ".json" else "")


def _ignored_files(
    agents: Mapping[str, Agent], workspace: Path, home: Path
) -> Iterator[tuple[Path, _Ignored]]:
    for name, agent in agents.items():
        # In the real home, an agent at work beside us writes its history and logs.
        patterns = (*agent.settings_files, *_EXTENSIONS) if home == Path.home() else (".",)
        in_project = agent.project_paths(workspace) if agent.ignores_project_files else ()
        for path in (*in_project, *(home / one / part for one in agent.home_settings for part in patterns)):
            for file in filter(os.path.isfile, (path, *path.rglob("*"))):
                parts = _shown(file, workspace, home).split("/")
                if _PACKAGES.isdisjoint(parts) and os.access(file, os.R_OK):
                    yield file, _Ignored(name, file.read_bytes())


def _put_back(before: Mapping[Path, _Ignored], after: Mapping[Path, _Ignored], workspace: Path) -> None:
    """The user's own settings. The new version is kept, since the user may have saved it meanwhile."""
    for file in {*before, *after}:
        if before.get(file) == after.get(file) or file.is_relative_to(workspace):
            continue
        if file in after:
            shutil.copy2(file, f"{file}.from-setup")
        if file in before:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(before[file].content)
        else:
            file.unlink(missing_ok=True)


def _refuse_ignored(
    before: Mapping[Path, _Ignored], after: Mapping[Path, _Ignored], workspace: Path, home: Path
) -> None:
    at_home = {file: one for file, one in before.items() if not file.is_relative_to(workspace)}
    for file, (provider, _) in sorted({**at_home, **after}.items()):
        if before.get(file) != after.get(file):
            raise GraphbenchError(
                f"its `setup` writes {_shown(file, workspace, home)}, "
                f"but {provider} takes no hooks, instructions or settings from there",
                remedy="Give them as the arm's `plugins`, `instructions`, `skills` or `servers`.",
            )


def _shown(file: Path, workspace: Path, home: Path) -> str:
    return str(file).removeprefix(f"{workspace}/").replace(str(home), "~")


def _check_interpreter(program: str, words: list[str], path: str | None) -> None:
    if words and words[-1].endswith("\r"):
        raise GraphbenchError(
            f"{program} has Windows line ends, so it cannot start", remedy="Save it with LF."
        )
    needed = words[:1]
    if needed and os.path.basename(words[0]) == "env":
        needed += [word for word in words[1:] if word and word[0] != "-" and "=" not in word][:1]
    for word in needed:
        if not shutil.which(word, path=path):
            raise GraphbenchError(
                f"{program} needs {word}, which was not found", remedy="Correct its #! line."
            )
