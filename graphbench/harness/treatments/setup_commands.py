"""Running a `setup` command of round.yaml."""

from collections.abc import Mapping, Sequence

from graphbench.harness.processes.environment import inherited_environment
from graphbench.harness.processes.programs import Places, resolve
from graphbench.harness.processes.scope import ProcessScope
from graphbench.harness.processes.scrubbing import hide_keys
from graphbench.model.errors import GraphbenchError

SETUP_SECONDS = 3600
_SHOWN_CHARS = 2000


class SetupError(GraphbenchError):
    def __init__(self, cause: str, *, interrupted: bool = False) -> None:
        super().__init__(cause)
        self.interrupted = interrupted


def run_setup(command: Sequence[str], env: Mapping[str, str], places: Places, scope: ProcessScope) -> float:
    """Gives the seconds that it took. An error holds the end of its output."""
    program = resolve(command, env, places)
    variables = {**inherited_environment(places.workspace), **program.env}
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
    said = "\n".join(hide_keys(text, variables)[-_SHOWN_CHARS:] for text in streams if text)
    cause = f"`setup` {how}" + (f", and printed:\n{said}" if said else "")
    raise SetupError(cause, interrupted=output.ending == "stopped")
