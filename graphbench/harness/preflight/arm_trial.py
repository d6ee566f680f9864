"""Trying an arm's programs and `setup`: that they start, and that what they give reaches that arm alone."""

import os
import shutil
from collections.abc import Iterator, Mapping

from graphbench.harness.execution.workspace import sample_workspace
from graphbench.harness.planning.clones import cache_folder
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.preflight.installers import furnish, refusing_settings
from graphbench.harness.processes.scope import ShouldStop
from graphbench.harness.providers.agent import Agent
from graphbench.harness.treatments.equipment import Equipment, equip, interpreter, is_installed, set_up_arm
from graphbench.harness.treatments.setup_commands import SetupError
from graphbench.model.errors import GraphbenchError
from graphbench.model.words import joined


def try_arm(
    name: str, agents: Mapping[str, Agent], inputs: SweepInputs, should_stop: ShouldStop
) -> tuple[str, list[str]]:
    """Gives its parts in words, and warnings."""
    # An installer would write to the user's own settings, so it first meets an empty home folder.
    if inputs.arms[name].setup and any(agent.home_settings for agent in agents.values()):
        try:
            _try(name, agents, inputs, should_stop, in_empty_home=True)
        except SetupError as error:  # it may only need something of the real one
            if error.interrupted:
                raise
    # Even after a clean trial: what it does may depend on what it finds there.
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
        home = None
        if in_empty_home:
            furnish(home := scope.folder / "home", agents.values())
            env = {"HOME": str(home), "XDG_CACHE_HOME": str(cache_folder().parent), **arm.env}
            arm = arm.model_copy(update={"env": env})
        with refusing_settings(agents if arm.setup else {}, workspace, home):
            seconds = set_up_arm(arm, equipment, inputs, workspace, scope)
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
