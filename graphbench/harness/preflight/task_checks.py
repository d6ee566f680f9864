"""What can be found wrong with a task without running anything that it names."""

import difflib
import re
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from graphbench.grading.oracles import ORACLES, TEXT_ORACLES, grade
from graphbench.harness.planning.plan import SCRIPTED
from graphbench.harness.planning.task_inputs import TaskReader, workspace_path
from graphbench.harness.preflight.drift import missing_paths
from graphbench.harness.providers import built_in
from graphbench.model.errors import GraphbenchError, display_path
from graphbench.model.fields import Location, as_list
from graphbench.model.settings import TaskCorpus
from graphbench.model.task import NOT_IMPORTED, Task, near_misses
from graphbench.model.words import counted, joined
from graphbench.store.stored_round import StoredRound
from graphbench.store.upgrade import misfits

_OTHER_TOOLS_KEYS = {
    "`corpus: {setup: [COMMAND]}`": "setup setup_script setup_command setup_commands install before",
    "`corpus: {path: FOLDER}`": "repo repository repo_path repo_url workspace",
    "`corpus: {commit: COMMIT}`": "base_commit commit base_sha revision",
    "`corpus: {exclude: [PATH]}`": "exclude",
    "`oracle: {cmd: {shell: COMMAND}}`": "test test_cmd test_command grader verify fail_to_pass",
    "`oracle: {cmd: {files: {PATH: SOURCE}}}`": "files hidden_files hidden_tests test_files test_patch",
    "`oracle: {rubric: {criteria: {NAME: TEXT}}}`": "rubric criteria",
    "`solution: FILE.diff`": "patch gold_patch solution_patch",
    "`prompt`": "problem_statement instruction",
    "`graphbench sweep --timeout`": "timeout timeout_seconds",
}
_MEANT = {key: ours for ours, keys in _OTHER_TOOLS_KEYS.items() for key in keys.split()}


def task_errors(
    stored: StoredRound, name: str, reader: TaskReader, kinds: Collection[str | None]
) -> list[GraphbenchError]:
    """`kinds` are those of the providers that will do it."""
    task, error = stored.tasks[name], stored.task_sources[name].error
    found = [
        error(f"{_dotted(at)}: unknown key", *at, remedy=f"Did you mean '{meant}'?")
        for at, meant in near_misses(task)
        if at[-1] != meant
    ]
    found += [error(f"{_dotted(at)}: {why}", *at) for at, why in misfits(task) if _is_meant_for_us(task, at)]
    if not (task.prompt or "").strip():
        found.append(error("the task has no prompt", "prompt", remedy="Write one."))
    if task.oracle is None or task.oracle.kind not in ORACLES:
        remedy = f"Give it one of {', '.join(ORACLES)}."
        found.append(error("the task has no oracle that can grade it", "oracle", remedy=remedy))
    cwd = task.oracle and task.oracle.cmd and task.oracle.cmd.cwd
    if cwd and not cwd.startswith("/") and workspace_path(cwd.replace("{sandbox}", ".")) is None:
        remedy = "Name a folder of the corpus."
        found.append(error(f"{cwd} is not in the workspace", "oracle", "cmd", "cwd", remedy=remedy))
    try:
        reader.files(name)
    except GraphbenchError as problem:
        found.append(problem)
    try:
        found += _against_corpus(stored, name, reader, kinds)
    except GraphbenchError as problem:
        found.append(problem)
    return found


def _against_corpus(
    stored: StoredRound, name: str, reader: TaskReader, kinds: Collection[str | None]
) -> Iterator[GraphbenchError]:
    task, source, corpus = stored.tasks[name], stored.task_sources[name], reader.corpora.of(name)
    if missing := missing_paths(task, corpus):
        where = f"commit {corpus.commit[:12]}" if corpus.commit else "the corpus"
        remedy = "Correct the oracle, or pin the commit that it was written for."
        yield source.error(
            f"task drift: {name} expects {', '.join(missing)}, which {where} lacks", "oracle", remedy=remedy
        )
    for agent in (agent for kind, agent in built_in().items() if kind in kinds):
        if problem := agent.prompt_problem(task.prompt or "", corpus):
            yield source.error(problem[0], "prompt", remedy=problem[1])
    root = reader.corpora.source(name).root
    for at, written in task.named_files.items():
        path = source.file(written).resolve()
        inside = path.is_relative_to(root) and path.relative_to(root).as_posix()
        # A test that the agent is meant to see may be named too, to undo any edit to it.
        if inside in corpus.files and inside != workspace_path(str(at[-1])):
            remedy = "Move it out of the corpus's folder, or list it under `corpus.exclude`."
            yield source.error(f"{written} is in the corpus, where the agent can read it", *at, remedy=remedy)


def task_warnings(
    stored: StoredRound, names: Sequence[str], reader: TaskReader, kinds: Collection[str | None]
) -> list[str]:
    """Each is given once, however many tasks it is true of."""
    places: dict[str, list[tuple[str, Location]]] = {}
    for name in names:
        for at, text in _warnings_of(stored, name, reader, kinds):
            places.setdefault(text, []).append((name, at))
    warnings = []
    for text, ((name, at), *others) in places.items():
        more = f" (and in {counted(len(others), 'other task')})" if others else ""
        warnings.append(f"{stored.task_sources[name].error(text, *at)}{more}")
    if unread := [display_path(path) for path in stored.unread_task_files]:
        warnings.append(
            f"{joined(unread, most=5)}: not read. Tasks are .yaml or .jsonl files, and no task names this as "
            "a hidden file, a solution or a setup script"
        )
    return warnings


def _warnings_of(
    stored: StoredRound, name: str, reader: TaskReader, kinds: Collection[str | None]
) -> Iterator[tuple[Location, str]]:
    task, oracle = stored.tasks[name], stored.tasks[name].oracle
    for at, why in misfits(task):
        if not _is_meant_for_us(task, at):
            yield at, f"`{at[0]}` is kept as a note of yours, and has no effect ({_dotted(at)}: {why})"
    for key in sorted((task.model_extra or {}).keys() - task.later_keys):
        plain = key[:100].lower().replace("-", "_")
        close = difflib.get_close_matches(plain, ("prompt", "oracle", *task.later_keys), n=1, cutoff=0.82)
        if meant := _MEANT.get(plain) or (close and f"`{close[0]}`"):
            yield (key,), f"`{key}` is kept as a note of yours, and has no effect. Did you mean {meant}?"
    for what in as_list((task.model_extra or {}).get(NOT_IMPORTED) or []):
        yield (NOT_IMPORTED,), f"the task runs without {what}. Make up for it, or delete this note"
    if oracle and oracle.cmd and not reader.setup(name) and (program := unknown_program(oracle.cmd.shell)):
        yield ("oracle",), f"there is no {program} here, so every run would end in an error"
    if oracle and oracle.kind in TEXT_ORACLES and grade(oracle, "").passed:
        yield ("oracle",), "an empty answer would pass"
    if oracle and oracle.structured and "answer" not in (task.prompt or "").lower() and kinds != {SCRIPTED}:
        yield ("prompt",), 'the prompt does not ask for {"answer": [...]}'
    with suppress(GraphbenchError):  # an error names it
        commit = reader.corpora.source(name).commit
        if task.commit_sha and commit and not commit.startswith(task.commit_sha[:40].lower()):
            yield ("commit_sha",), f"its answer was worked out at {task.commit_sha}"


def _is_meant_for_us(task: Task, at: Location) -> bool:
    """Whether a key of ours in another shape is a slip, and not the author's own note."""
    if at[0] == "oracle":
        return at[1] == "cmd" or (task.oracle is not None and task.oracle.kind not in ORACLES)
    written = (task.model_extra or {}).get(str(at[0]))
    return (
        at[0] == "corpus"
        and isinstance(written, dict)
        and all(
            key in _MEANT or difflib.get_close_matches(key, TaskCorpus.model_fields, 1, 0.75)
            for key in written
        )
    )


def _dotted(location: Location) -> str:
    return ".".join(map(str, location))


def unknown_program(script: str) -> str | None:
    """Its first word, if that is a plain name which the shell does not know."""
    name = re.match(r"\s*(\w[\w.+-]*)(?:\s(?!\s*\()|$)", script)
    if name is None:
        return None
    lookup = subprocess.run(["/bin/sh", "-c", 'command -v "$0"', name[1]], capture_output=True, check=False)
    return name[1] if lookup.returncode else None
