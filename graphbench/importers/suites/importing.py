"""Finding a suite's cases, and adding each to a round."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from graphbench.importers.suites import plugin_eval, skill_creator
from graphbench.importers.suites.case import Case
from graphbench.model.errors import GraphbenchError, WrongCallError
from graphbench.store.stored_round import StoredRound
from graphbench.store.task_writing import is_taken, require_open, write_task


@dataclass(frozen=True)
class Imported:
    case: Case
    is_new: bool
    """False when the round has it already. It is then left as it is, with any edits."""


def import_suite(stored: StoredRound, path: Path) -> Iterator[Imported | GraphbenchError]:
    require_open(stored)
    names: set[str] = set()
    for case in _read_cases(path.resolve()):
        try:
            if isinstance(case, GraphbenchError):
                raise case
            name = case.task_id
            is_there = (
                name in stored.tasks and (stored.tasks[name].prompt or "").strip() == case.prompt.strip()
            )
            if name.lower() in names or (is_taken(stored, name) and not is_there):
                cause = f"the round has another task called {name}"
                raise GraphbenchError(cause, path=case.path, remedy="Rename or delete one of them.")
            names.add(name.lower())
            if not is_there:
                write_task(stored, *case.as_task(name))
            yield Imported(case, not is_there)
        except GraphbenchError as problem:
            yield problem


def _read_cases(path: Path) -> list[Case | GraphbenchError]:
    if path.is_file() and path.name not in ("case.yaml", "prompt.md"):
        return list(skill_creator.read_cases(path))
    folder = path.parent if path.is_file() else path
    lists = (one for one in (folder / "evals.json", folder / "evals/evals.json") if one.is_file())
    cases = [
        *(case for one in lists for case in skill_creator.read_cases(one)),
        *plugin_eval.read_cases(folder),
    ]
    if not cases:
        remedy = "Give skill-creator's evals.json, or a folder of `claude plugin eval` cases."
        raise WrongCallError("there is no evals.json, case.yaml or prompt.md here", path=path, remedy=remedy)
    return cases
