"""skill-creator's `evals/evals.json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphbench.importers.suites.case import Case
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import as_list
from graphbench.model.words import joined
from graphbench.store.files.jsonfile import read_json

# Its schema says `expectations`, and its guide `assertions`.
_STATEMENTS = ("expectations", "assertions")
_STATEMENT_KEYS = {"id", "name", "type", "text", "description"}
_READ = ("id", "name", "eval_name", "prompt", "files", *_STATEMENTS)


def read_cases(path: Path) -> Iterator[Case | GraphbenchError]:
    try:
        data = read_json(path)
    except GraphbenchError as error:  # its remedy is for a run's record
        remedy = "Give skill-creator's evals.json, or a folder of `claude plugin eval` cases."
        raise GraphbenchError(error.cause, path=path, line=error.line, remedy=remedy) from None
    evals = data.get("evals") if isinstance(data, dict) else data
    if not isinstance(evals, list) or not evals:
        remedy = "Give skill-creator's evals.json. For results, use `graphbench import`."
        raise GraphbenchError('the file has no list of "evals"', path=path, remedy=remedy)
    skill = path.parent.parent if path.parent.name == "evals" else path.parent
    for number, one in enumerate(evals, 1):
        if isinstance(one, dict) and isinstance(one.get("prompt"), str) and one["prompt"].strip():
            yield _case(one, number, path, skill)
        else:
            yield GraphbenchError(f"eval {number} has no prompt", path=path, remedy="Give it one.")


def _case(data: dict[str, Any], number: int, path: Path, skill: Path) -> Case:
    name = data.get("name") or data.get("eval_name") or f"eval-{data.get('id', number)}"
    notes = {key: value for key, value in data.items() if key not in _READ}
    case = Case(str(name), path, skill, data["prompt"], edits=True, notes=notes)
    # Some files list each statement under both keys.
    statements = {str(one): one for key in _STATEMENTS for one in as_list(data.get(key) or [])}
    for one in statements.values() or filter(None, [case.notes.pop("expected_output", None)]):
        keys = one if isinstance(one, dict) else {"text": one}
        label = keys.get("id") or keys.get("name")
        if text := keys.get("text") or keys.get("description"):
            case.add_check(str(label or text)[:60], {"name": label, "rubric": text})
            if others := sorted(keys.keys() - _STATEMENT_KEYS):
                case.left_out.append(f"the {joined(others)} of the assertion {label or text}")
        else:
            case.left_out.append(f"the assertion {one} (it has no `text` or `description`)")
    for written in as_list(data.get("files") or []):
        case.add_input(skill, written)
    if data.get("repo"):  # no key of skill-creator's, but the case means nothing without it
        case.left_out.append(f"the input {data['repo']} (set `corpus.path` to that repository)")
    return case
