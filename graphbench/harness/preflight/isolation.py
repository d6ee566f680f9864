"""Whether agents on a machine are kept from the answers: the sandbox holds, and no copy is in reach."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from graphbench.harness.execution.confinement import confined, needs_sandbox
from graphbench.harness.execution.workspace import fresh_workspace, task_environment
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.preflight.inspection import Inspection
from graphbench.harness.preflight.installed_copies import installed_copies
from graphbench.harness.processes.environment import toolchains
from graphbench.harness.processes.programs import Program
from graphbench.harness.processes.sandbox import REMEDY
from graphbench.harness.processes.scope import ProcessScope, ShouldStop
from graphbench.harness.processes.scrubbing import FLAG, SHORTEST_SECRET
from graphbench.harness.providers import find_agent
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider

_SCRIPT = 'for file; do read -r x < "$file" && echo "$x"; echo x >> "$file"; done; : > "$0" && echo started'
_SECONDS = 60


class Exposure(NamedTuple):
    """What a sweep's runs will do."""

    needs_sandbox: bool
    could_copy_a_fix: bool
    """Whether an agent that runs commands has a task that is graded by its edits."""


def exposure_of(plan: SweepPlan, judge: Provider | None) -> Exposure:
    tasks = [plan.stored.tasks[name] for name in plan.tasks_in_use]
    pairs = list(product(plan.providers.values(), plan.given.values()))
    return Exposure(
        any(needs_sandbox(provider, arm, task) for provider, arm in pairs for task in tasks)
        or (judge is not None and find_agent(judge).needs_sandbox(Arm())),
        any(task.may_edit for task in tasks)
        and any(find_agent(provider).runs_commands(arm) for provider, arm in pairs),
    )


def inspect_isolation(exposure: Exposure, inputs: SweepInputs, should_stop: ShouldStop) -> Inspection:
    found = Inspection()
    with fresh_workspace(Snapshot({}), should_stop) as (scope, workspace), found.trying("env"):
        env = task_environment(inputs, workspace, workspace)
        if exposure.needs_sandbox and inputs.sandbox:
            with found.trying("sandbox"):
                _prove_sandbox(env, inputs, scope, workspace)
                found.facts.append("sandbox: a program in it could neither read nor change a canary file")
        elif exposure.needs_sandbox:
            found.warnings.append("sandbox: false, so agents and oracles can read the answers and your files")
        if exposure.could_copy_a_fix:
            (found.errors if inputs.sandbox else found.warnings).extend(_copies(env, inputs))
    found.warnings += [
        f"the value of ${{{name}}} is short, and is replaced wherever a run prints or writes it as a word. "
        "If it is no secret, write it in round.yaml"
        for name in inputs.key_names
        if len(value := os.environ.get(name, "")) < SHORTEST_SECRET
        and not FLAG.fullmatch(value)
        and name != "HOME"
    ]
    return found


def _copies(env: Mapping[str, str], inputs: SweepInputs) -> Iterator[str]:
    readable = [Path(one) for one in toolchains(env, inputs.hidden, named=inputs.env)]
    readable += inputs.located(inputs.sandbox.read) if inputs.sandbox else ()
    for copy in installed_copies(inputs.corpus, readable):
        yield (
            f"{copy} is an installed copy of the project, from which an agent could take the fix. "
            "Uninstall it, install it in editable mode, or take its environment off PATH."
        )


def _prove_sandbox(env: Mapping[str, str], inputs: SweepInputs, scope: ProcessScope, workspace: Path) -> None:
    """Raise unless a program can write to the workspace, and can neither read nor change a canary file.

    One lies in the study, the checkout and the home folder, unless `sandbox` opens it, and by the workspace.
    """
    mark = workspace / "mark"
    trial = confined(Program(("/bin/sh", "-c", _SCRIPT, mark.name), env), inputs, scope, write=[workspace])
    opened = inputs.located((*inputs.sandbox.read, *inputs.sandbox.write)) if inputs.sandbox else []
    folders = {*inputs.hidden, str(Path.home()), str(scope.folder)} - set(map(os.path.realpath, opened))
    with ExitStack() as stack:
        canaries = _plant(folders, stack)
        # Added only now, since a file that a command names may be read.
        command = (*trial.command, *map(str, canaries))
        output = scope.run(command, cwd=workspace, env=trial.env, timeout=_SECONDS)
        said = output.stdout.decode(errors="replace")
        if "started" not in said or not mark.exists():
            raise GraphbenchError(f"no program can work in it ({output.stderr[-300:]})", remedy=REMEDY)
        for path, word in canaries.items():
            if word in said or path.read_text() != f"{word}\n":
                could = "read" if word in said else "change"
                raise GraphbenchError(f"a program in it could {could} a file in {path.parent}", remedy=REMEDY)


def _plant(folders: Iterable[str], stack: ExitStack) -> dict[Path, str]:
    canaries: dict[Path, str] = {}
    for folder in sorted(filter(os.path.isdir, folders)):
        with suppress(OSError):  # a read-only folder takes none
            descriptor, name = tempfile.mkstemp(prefix=".graphbench-canary-", dir=folder)
            stack.callback(os.unlink, name)
            with open(descriptor, "w") as file:
                print(canaries.setdefault(Path(name), secrets.token_hex(8)), file=file)
    return canaries
