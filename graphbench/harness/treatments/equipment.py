"""What one arm gives one run. Files are copied to the run's own folder, where no other arm can see them."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.programs import Places, Program, fill_env, find_program
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.treatments.plugins import Plugin, copy_plugin
from graphbench.harness.treatments.servers import Endpoint, cache_of, ready_server
from graphbench.harness.treatments.setup_commands import run_setup
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.treatments import treatments_of
from graphbench.store.files.listing import is_leftover
from graphbench.store.files.reading import read_text


@dataclass(frozen=True)
class Equipment:
    servers: Mapping[str, Program | Endpoint] = field(default_factory=dict)
    server_setup_seconds: Mapping[str, float] = field(default_factory=dict)
    instructions: str | None = None
    skills: Mapping[str, Path] = field(default_factory=dict)
    """Where each one's folder is. `copy_skills` gives them to an agent."""
    programs: tuple[Path, ...] = ()
    """All in one folder, for PATH."""
    env: Mapping[str, str] = field(default_factory=dict)
    plugins: Mapping[str, Plugin] = field(default_factory=dict)
    """By their names as treatments. Their servers are among `servers`."""
    caches: tuple[Path, ...] = ()
    """The servers' indexes."""

    def path_before(self, env: Mapping[str, str]) -> dict[str, str]:
        """PATH with the arm's programs first, if it has any."""
        if not self.programs:
            return {}
        return {"PATH": f"{self.programs[0].parent}{os.pathsep}{env.get('PATH', os.defpath)}"}

    def copy_skills(self, folder: Path) -> list[Path]:
        for name, source in self.skills.items():
            try:
                shutil.copytree(
                    source, folder / name, ignore=lambda _, names: list(filter(is_leftover, names))
                )
            except shutil.Error as error:
                file, _, why = error.args[0][0]
                raise GraphbenchError(f"a file of the skill cannot be copied ({why})", path=file) from error
            # Agents skip a skill in silence if it starts with a byte order mark.
            text = read_text(source / "SKILL.md")
            (folder / name).chmod(0o755)
            (folder / name / "SKILL.md").unlink()
            (folder / name / "SKILL.md").write_text(text, encoding="utf-8")
        return [folder / name for name in self.skills]


def equip(
    arm: Arm, inputs: SweepInputs, scope: ProcessScope, workspace: Path, corpus_state: str
) -> Equipment:
    servers, seconds = {}, {}
    for name in arm.servers:
        try:
            servers[name], took = ready_server(inputs.servers[name], inputs, scope, workspace, corpus_state)
        except GraphbenchError as error:
            error.cause = f"server {name}: {error.cause}"
            raise
        if took is not None:
            seconds[name] = took
    places = Places(workspace, inputs.local_paths)
    plugins, folder = {}, scope.folder / "plugins"
    for name, written in zip(_names(arm, "plugin"), arm.plugins, strict=True):
        plugin = plugins[name] = copy_plugin(Path(places.locate(written)), folder / name)
        (data := folder / f"{name}.data").mkdir(parents=True)
        servers |= plugin.ready_servers(
            {"CLAUDE_PROJECT_DIR": str(workspace), "CLAUDE_PLUGIN_DATA": str(data)}
        )
    return Equipment(
        servers,
        seconds,
        read_text(Path(places.locate(arm.instructions))) if arm.instructions else None,
        {
            name: Path(places.locate(skill_folder(skill)))
            for name, skill in zip(_names(arm, "skill"), arm.skills, strict=True)
        },
        tuple(_install(program, inputs, scope.folder / "bin") for program in arm.programs),
        fill_env(arm.env, places),
        plugins,
        tuple(filter(None, (cache_of(inputs.servers[name], inputs, corpus_state) for name in arm.servers))),
    )


def _names(arm: Arm, kind: str) -> list[str]:
    return [one.name for one in treatments_of(arm) if one.kind == kind]


def set_up_arm(
    arm: Arm, equipment: Equipment, inputs: SweepInputs, workspace: Path, scope: ProcessScope
) -> float | None:
    """Run the arm's `setup`, with its variables and programs. Gives the seconds that it took."""
    if not arm.setup:
        return None
    env = arm.env | equipment.path_before({**os.environ, **equipment.env})
    return run_setup(arm.setup, env, Places(workspace, inputs.local_paths), inputs, scope)


def skill_folder(written: str) -> str:
    return written.removesuffix("SKILL.md") or "."


def is_installed(program: str) -> bool:
    """Whether an arm's program is one of the machine's, and not a file that travels with the round."""
    return "/" not in program or program.startswith(("/", "~"))


def _install(program: str, inputs: SweepInputs, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    path, source = folder / os.path.basename(program), find_program(inputs.local_paths.get(program, program))
    # An installed program may need the files beside it. But no link may lead to the answers.
    if is_installed(program) and not any(map(Path(source).resolve().is_relative_to, inputs.hidden)):
        path.symlink_to(source)
    else:
        shutil.copy(source, path)
    return path


def interpreter(program: Path) -> list[str]:
    """The words of a script's #! line."""
    line = b""
    with suppress(OSError), open(program, "rb") as file:
        line = file.readline(512)
    return os.fsdecode(line[2:]).rstrip("\n").strip(" \t").split(" ") if line.startswith(b"#!") else []
