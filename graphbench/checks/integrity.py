"""Whether a round's files can be read, and are what they were."""

from collections.abc import Iterator

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import Subject, document_check, record_check, run_names, scan
from graphbench.model.errors import GraphbenchError
from graphbench.model.finding import Finding
from graphbench.model.words import counted
from graphbench.store.lifecycle.freezing import changes_since, read_freeze


@document_check(
    "error", "A file that cannot be read, a rule that is refused, or a record that contradicts its path."
)
def unreadable(subject: Subject) -> Iterator[Finding]:
    problems = [one for one in subject.readings.values() if isinstance(one, GraphbenchError)]
    problems += _round_problems(subject.analysis) if subject.analysis else subject.study.stored.problems
    files = len({problem.path for problem in problems})
    for problem in problems:
        yield Finding(
            headline=f"{counted(files, 'file')} cannot be read",
            # Not capitalised: a cause may open with a key's name.
            found=problem.message + ("" if problem.message.endswith((".", "?")) else "."),
            why="Whatever it holds is missing from the site, the tables and the verdict.",
            path=problem.path,
            line=problem.line,
        )


def _round_problems(analysis: RoundAnalysis) -> Iterator[GraphbenchError]:
    stored = analysis.stored
    yield from analysis.loading_problems
    yield from (problem for run in stored.runs if (problem := scan(stored, run).problem))
    try:
        if stored.freeze_path:
            read_freeze(stored.freeze_path)
    except GraphbenchError as problem:
        yield problem


@record_check(
    "error", "A file was changed, added or removed after the freeze. `CORRECTIONS.md` and line ends aside."
)
def modified(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    try:
        changes = list(changes_since(read_freeze(stored.freeze_path), stored)) if stored.freeze_path else []
    except GraphbenchError:
        return  # `unreadable` names it
    runs = stored.all_runs if changes else ()
    owners = {path: run for run in runs for path in (run.path, run.transcript_path)}
    for path, change in changes:
        yield Finding(
            headline=f"{counted(len(changes), 'file')} changed after the freeze",
            found=f"{path.relative_to(stored.path).as_posix()} was {change} after the round was frozen.",
            why="A frozen round must keep showing what it showed when it was cited.",
            advice="Undo the change with version control. Put corrections in CORRECTIONS.md, and new work "
            "in the next round (`graphbench new`).",
            path=path,
            runs=run_names([owners[path]]) if path in owners else (),
        )
