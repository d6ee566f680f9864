"""What has moved: a task's paths against the corpus, and the round's settings against its records."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import PurePosixPath

from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.plan import SweepPlan
from graphbench.harness.planning.task_inputs import TaskReader
from graphbench.model import hashes
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey, is_graded
from graphbench.model.settings import Provider
from graphbench.model.task import Task
from graphbench.model.words import counted, joined
from graphbench.store.layout import record_path
from graphbench.store.registration import first_programs, plan_changes
from graphbench.store.settings import Setting, planned_settings, recorded_settings

_PATH = re.compile(r"(?:\./)?([\w@+.-]+(?:/[\w@+.-]*)*)(?:[:#].*)?", re.DOTALL)
_UNDO = "Undo the change, or start the next round with `graphbench new`."
_REGRADE = (
    "If only the grading was corrected, run `graphbench regrade --apply --reason TEXT`. "
    "Otherwise undo the change, or start the next round with `graphbench new`."
)
_CHANGES: dict[Setting, str] = {
    "commit": "the corpus commit has changed from {old:.12} to {new:.12}",
    "corpus": "the corpus's files have changed{unpinned}",
    "task": "the task {key.task} has changed",
    "model": "the model of {key.provider} has changed from {old} to {new}",
    "setup": "the tools, server, effort or options of {key.provider}/{key.arm} have changed",
    "judge": "the judge has changed",
    "launch": "{key.provider}: its command or env has changed",
}


def missing_paths(task: Task, corpus: Snapshot) -> list[str]:
    """The paths that a task's oracle expects, alone or as `path:name`, and the corpus lacks."""
    oracle = task.oracle
    expected: tuple[str, ...] = ()
    if oracle and oracle.grep:
        expected = oracle.grep.must_include
    elif oracle and oracle.structured:
        expected = oracle.structured.ground_truth.answer
    listing = "\n".join(corpus.files).casefold()
    paths = (match[1] for item in expected if (match := _PATH.fullmatch(item.strip())))
    is_exact = bool(oracle and oracle.structured)
    words = {"", *re.findall(r"[\w@+-]+(?:\.[\w@+-]+)*", (task.prompt or "").casefold())}

    def is_there(path: str) -> bool:
        if not is_exact or "/" not in path.rstrip("/"):
            return path in listing
        # A right answer must equal it, so it starts at the root, or in a folder that the prompt names.
        folders = (f"/{name}".casefold().partition(f"/{path}") for name in corpus.files)
        return any(found and above.rpartition("/")[2] in words for above, found, _ in folders)

    return [path for path in dict.fromkeys(paths) if not is_there(path.casefold()) and _is_path(path, corpus)]


def _is_path(text: str, corpus: Snapshot) -> bool:
    suffix = PurePosixPath(text).suffix
    known_suffix = bool(suffix) and any(name.endswith(suffix) for name in corpus.files)
    if "/" in text and (known_suffix or text.endswith("/")):
        return True
    known_folder = "/" in text and any(name.startswith(text.split("/")[0] + "/") for name in corpus.files)
    # `response.json` and `net/http` look like paths too, but they are written somewhere in the code.
    return (known_suffix or known_folder) and not any(
        os.fsencode(text) in file.data for file in corpus.files.values()
    )


def changed_settings(
    plan: SweepPlan, reader: TaskReader, judge: Provider | None
) -> tuple[list[GraphbenchError], list[str]]:
    """Errors and warnings on why new runs would not be comparable with those that count already."""
    errors, warnings = [], _plan_warnings(plan)
    for (setting, change), runs in _changes(plan, reader, judge).items():
        if setting == "launch":  # a moved program or another key is the same agent; only the user can tell
            warnings.append(
                f"{change} since {counted(len(runs), 'run')}, such as {runs[0]}. "
                "If that makes it another agent, start a round with `graphbench new`"
            )
        else:
            more = f" and {len(runs) - 1} more" if runs[1:] else ""
            remedy = _REGRADE if setting in ("task", "judge") else _UNDO
            errors.append(GraphbenchError(f"{change} since {runs[0]}{more} ran", remedy=remedy))
    return errors, warnings


def _plan_warnings(plan: SweepPlan) -> list[str]:
    stored = plan.stored
    first = first_programs(stored)
    cells = {key[:2]: key for key in plan.pending}.values()
    now = {name: digest for key in cells for name, digest in stored.program_hashes(key).items()}
    edited = [f"{name} has changed" for name, digest in now.items() if first.get(name, digest) != digest]
    if changes := [*plan_changes(stored), *edited]:
        return [f"since the first graded run, {'; '.join(changes)}. That gives `plan-changed`. {_UNDO}"]
    return []


def repeat_warnings(plan: SweepPlan) -> list[str]:
    """Of the runs still to do that had passed or failed once, and whose record has been removed since."""
    lines = plan.stored.journalled
    again = [
        str(key)
        for key in plan.pending
        if any(one.entry.outcome != "error" for one in lines.get(key, ()))
        and not record_path(plan.stored.runs_path, key).exists()  # one that cannot be read stops the sweep
    ]
    if not again:
        return []
    return [
        f"{counted(len(again), 'run')} had been stored and will be done again: {joined(again, most=3)}. "
        "`graphbench check` reports that as `rerun`. Restore the files from version control instead, or "
        f"leave each one out, as with `graphbench exclude --run {shlex.quote(again[0])} --reason TEXT`"
    ]


def _changes(
    plan: SweepPlan, reader: TaskReader, judge: Provider | None
) -> dict[tuple[Setting, str], list[RunKey]]:
    """Each change, with the runs from before it."""
    changes: dict[tuple[Setting, str], list[RunKey]] = {}
    for record in filter(is_graded, plan.recorded.values()):
        provider = plan.providers.get(record.provider)
        now = planned_settings(plan.stored, record, provider)
        now = replace(now, judge=hashes.judge_hash(judge) if judge else None)
        task = record.task_id if reader.has_own_corpus(record.task_id) else None
        if task in plan.tasks_in_use if task else reader.uses_round_corpus:
            now = replace(now, commit=reader.corpora.source(task).commit, corpus=reader.corpora.digest(task))
        # Arms and providers outside this sweep count too: its runs will be compared with theirs.
        if provider is None:
            now = replace(now, model=None, launch=None)
        if record.task_id not in plan.tasks:
            now = replace(now, task=None)
        found = {setting: (old, new) for setting, old, new in recorded_settings(record).differences(now)}
        if "commit" in found:
            found.pop("corpus", None)
        for setting, (old, new) in found.items():
            unpinned = "" if now.commit else " (it has no pinned commit)"
            change = _CHANGES[setting].format(key=record.key, old=old, new=new, unpinned=unpinned)
            changes.setdefault((setting, change), []).append(record.key)
    return changes
