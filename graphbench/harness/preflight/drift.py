"""What has moved: a task's paths against the corpus, and the round's settings against its records."""

import os
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.plan import SweepPlan
from graphbench.model import hashes
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunRecord
from graphbench.model.task import Task
from graphbench.model.words import counted
from graphbench.store.settings import had_other_setup

_PATH = re.compile(r"(?:\./)?([\w@+.-]+(?:/[\w@+.-]*)*)(?:[:#].*)?", re.DOTALL)
_NEW_ROUND = "Put it back, start a round with `graphbench new`, or move those runs out of runs/."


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


def mixing_errors(plan: SweepPlan, corpus: Snapshot) -> list[GraphbenchError]:
    """Why new runs would not be comparable with those that count already."""
    changes: dict[str, list[str]] = {}
    for run in plan.stored.runs:
        if run.record.outcome != "error":
            for change in _changes(plan, corpus, run.record):
                changes.setdefault(change, []).append(str(run.key))
    return [
        GraphbenchError(
            f"{change} since {runs[0]}{f' and {len(runs) - 1} more' if runs[1:] else ''} ran",
            remedy=_NEW_ROUND,
        )
        for change, runs in changes.items()
    ]


def launch_warnings(plan: SweepPlan) -> Iterator[str]:
    """Not errors: a moved program or another key is the same agent, and only the user can tell."""
    for name, provider in plan.providers.items():
        runs = [
            run.key
            for run in plan.stored.runs
            if run.key.provider == name
            and run.record.outcome != "error"
            and run.record.launch_hash not in (None, hashes.launch_hash(provider))
        ]
        if runs:
            yield (
                f"{name}: its command or env has changed since {counted(len(runs), 'run')}, "
                f"such as {runs[0]}. If that makes it another agent, start a round with `graphbench new`"
            )


def _changes(plan: SweepPlan, corpus: Snapshot, record: RunRecord) -> Iterator[str]:
    """A record that does not say is taken to agree."""
    if record.corpus_commit and corpus.commit and not corpus.commit.startswith(record.corpus_commit):
        yield f"the corpus commit has changed from {record.corpus_commit[:12]} to {corpus.commit[:12]}"
    elif record.corpus_hash not in (None, corpus.digest):
        yield "the corpus's files have changed" + ("" if corpus.commit else " (it has no pinned commit)")
    if record.task_id in plan.tasks and record.task_hash not in (
        None,
        plan.stored.task_hashes[record.task_id],
    ):
        yield f"the task {record.task_id} has changed"
    provider = plan.providers.get(record.provider)
    if provider and record.requested_model not in (None, provider.model):
        yield f"the model of {record.provider} has changed from {record.requested_model} to {provider.model}"
    # Arms and providers outside this sweep count too: its runs will be compared with theirs.
    if had_other_setup(plan.stored, record, provider):
        yield f"the tools, server, effort or options of {record.provider}/{record.arm} have changed"
