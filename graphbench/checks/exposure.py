"""What was shown to those who should not have seen it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.checks.check import Subject, document_check, earlier_rounds, record_check, run_names, scan
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import RunKey
from graphbench.model.words import counted, joined
from graphbench.store.cache import remembered
from graphbench.store.files.links import LinkResolver, Local
from graphbench.store.lifecycle.freezing import evidence_files
from graphbench.store.runs.records import StoredRun, key_of
from graphbench.store.runs.scanning import FileScan, scan_file
from graphbench.store.stored_round import StoredRound

_LONG_RESULT = 100_000

_Sensitive = Mapping[Path, tuple[StoredRun | None, FileScan]]
"""Files that may hold keys or people's names, each with the run that it belongs to."""


@record_check("caveat", "With `sandbox: false`, agents and oracles could reach the answers.")
def unconfined(analysis: RoundAnalysis) -> Iterator[Finding]:
    free = [run for run in analysis.stored.runs if run.record.unconfined]
    if free or analysis.stored.config.sandbox is None:
        yield Finding(
            headline="Agents were not kept from the answers",
            found=f"{counted(len(free), 'run')} had no sandbox."
            if free
            else "The round has `sandbox: false`.",
            why="An agent, or code that it wrote, could have read the solutions and the hidden tests.",
            advice="In the next round, use the sandbox, and list what runs need under `sandbox.read`.",
            impact=Impact.LIMITING,
            runs=run_names(free),
        )


@record_check("caveat", "Tool results showed the benchmark's own `tasks/` or `runs/` files.")
def own_files_seen(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    if not any(scan(stored, run).files_seen for run in stored.runs):
        return
    # By the tasks' names and not the study's path, which differs between checkouts and layouts.
    tasks = {task for one in (stored, *earlier_rounds(analysis)) for task in one.plan.tasks}
    tasks |= {path.stem for path in stored.task_paths.values()}
    longest = {
        run.key: max(sizes)
        for run in stored.runs
        if (sizes := [size for name, size in scan(stored, run).files_seen.items() if name in tasks])
    }
    if not longest:
        return
    found = f"Tool results named the benchmark's task files or runs: {_by_arm(longest)}."
    if long := [key for key, size in longest.items() if size >= _LONG_RESULT]:
        found += (
            f" Such a result ran to over {_LONG_RESULT:,} characters, and up to {max(longest.values()):,}, "
            f"in {counted(len(long), 'run')}: {_by_arm(long)}."
        )
    yield Finding(
        headline=f"{len(longest):,} of {counted(len(stored.runs), 'run')} saw the benchmark's own files",
        found=found,
        why="They hold the answers and take tokens, so accuracy and cost may be off.",
        advice="Keep the study's folder out of the agents' workspace.",
        runs=run_names(longest),
    )


def _by_arm(keys: Iterable[RunKey]) -> str:
    tally = Counter(f"{key.provider}/{key.arm}" for key in keys)
    return joined([f"{count:,} in {group}" for group, count in tally.most_common()], most=6)


@document_check("error", "A key or token in anything that would be published. No correction excuses it.")
def secret(subject: Subject) -> Iterator[Finding]:
    for path, (run, found) in _sensitive(subject).items():
        for kind, line in dict.fromkeys((one.kind, one.line) for one in found.secrets):
            yield Finding(
                headline="A key or token would be published",
                found=f"This line holds what looks like a secret ({kind}).",
                why="Anyone who can read the repository can use it.",
                advice="Revoke it, then remove it from the file and from git history. If the file is a "
                "run's, explain that edit in CORRECTIONS.md.",
                impact=Impact.NONE,
                path=path,
                line=line,
                runs=run_names([run]) if run else (),
            )


def user_names(study: StudyAnalysis) -> frozenset[str]:
    """The account names in the home paths of everything that would be published."""
    subjects = [(None, study.stored.documents), *((one, one.stored.documents) for one in study.rounds)]
    files = (_sensitive(Subject(study, own, paths, lambda _: {})) for own, paths in subjects)
    return frozenset(name for each in files for _, found in each.values() for name in found.users)


def _sensitive(subject: Subject) -> _Sensitive:
    files = {path: (None, scan_file(path)) for path in _published(subject)}
    stored = subject.analysis.stored if subject.analysis else None
    return {**files, **(_in_round(stored) if stored else {})}


@remembered
def _in_round(stored: StoredRound) -> _Sensitive:
    files = {}
    for path in evidence_files(stored):
        run = stored.all_by_key.get(key) if (key := key_of(path, stored.runs_path)) else None
        found = scan(stored, run).file if run and path == run.transcript_path else scan_file(path)
        if found.secrets or found.users:
            files[path] = run, found
    return files


def _published(subject: Subject) -> Iterator[Path]:
    """The documents, and the files that they link to and so take into the site."""
    resolver = LinkResolver(subject.study.stored.path)
    for path, document in subject.documents.items():
        yield path
        for link in document.links:
            target = resolver.resolve(path, link.target)
            if isinstance(target, Local) and target.publishable and not target.is_folder:
                yield from [] if _checked_elsewhere(subject, target.path) else [target.path]


def _checked_elsewhere(subject: Subject, path: Path) -> bool:
    study = subject.study.stored
    is_included = not any(part.startswith("_") for part in path.relative_to(study.path).parts)
    return path in study.documents or (is_included and any(path.is_relative_to(r.path) for r in study.rounds))
