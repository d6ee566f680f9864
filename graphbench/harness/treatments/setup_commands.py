"""Running a `setup` command of round.yaml."""

from collections.abc import Mapping, Sequence

from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.environment import known_environment, missing_variable
from graphbench.harness.processes.programs import Places, resolve
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.processes.scrubbing import hide_keys, with_keys
from graphbench.model.errors import GraphbenchError

SETUP_SECONDS = 3600
_SHOWN_CHARS = 2000


class SetupError(GraphbenchError):
    def __init__(self, cause: str, *, interrupted: bool = False) -> None:
        super().__init__(cause)
        self.interrupted = interrupted


def run_setup(
    command: Sequence[str], env: Mapping[str, str], places: Places, inputs: SweepInputs, scope: ProcessScope
) -> float:
    """Gives the seconds that it took. An error holds the end of its output."""
    program = resolve(command, {**inputs.env, **env}, places)
    variables = {**known_environment(places.workspace), **program.env}
    output = scope.run(program.command, cwd=places.workspace, env=variables, timeout=SETUP_SECONDS)
    if output.ending == "exited" and not output.exit_code:
        return round(output.seconds, 3)
    how = {
        "exited": f"exited {output.exit_code}",
        "timeout": f"did not finish in {SETUP_SECONDS // 60} minutes",
        "flooded": "printed without end",
        "stopped": "was interrupted",
    }[output.ending]
    streams = (output.stdout[-8 * _SHOWN_CHARS :].decode(errors="replace").strip(), output.stderr)
    said = "\n".join(
        hide_keys(text, with_keys(inputs.key_names) | variables)[-_SHOWN_CHARS:] for text in streams if text
    )
    cause = f"`setup` {how}" + (f", and printed:\n{said}" if said else "")
    if hint := missing_variable(f"{said} {' '.join(command)}", variables):
        cause += f"\n{hint}"
    raise SetupError(cause, interrupted=output.ending == "stopped")
