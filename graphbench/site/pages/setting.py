"""What a round tested, in words that need no manual."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.amended import what_changed
from graphbench.model.words import capitalised, counted, joined
from graphbench.site.pages.arms import ArmLine, arm_lines
from graphbench.store.cache import remembered
from graphbench.store.git import ask_git
from graphbench.store.stored_round import StoredRound

GRADING = {
    "grep": "graded by searching the answer for expected text",
    "structured": "graded against a list of right answers",
    "cmd": "graded by running a command",
    "checks": "graded by a list of checks",
    "rubric": "graded by a model",
}
_SOURCES = {
    "harbor": "Harbor",
    "inspect": "Inspect",
    "swebench": "SWE-bench",
    "table": "a table",
}
_LONGEST_FILE_NAME = 48
_HASH = re.compile(r"[0-9a-f]{12,}")


@dataclass(frozen=True, kw_only=True)
class Setting:
    """Backticks in its texts mark code."""

    dates: str
    arms: list[ArmLine]
    tasks: str
    """To follow the count of tasks: the code that they are about, and how they were graded."""
    plan: str
    """To follow the count of runs."""
    outcomes: Counter[str]
    """Of the stored runs. Those that an amendment took out are `excluded`."""
    source: str
    amendments: list[tuple[str, str]]
    """What each did, and why."""
    any_scripted: bool
    all_scripted: bool


def any_scripted(rounds: Iterable[RoundAnalysis]) -> bool:
    return any(setting_of(analysis).any_scripted for analysis in rounds)


@remembered
def setting_of(analysis: RoundAnalysis) -> Setting:
    stored, code = analysis.stored, _code(analysis.stored)
    records = [run.record for run in stored.runs]
    # An imported run's sweep id has the day of the import.
    days = sorted({day for one in records if (one.started_at or not one.source) and (day := one.day)})
    scripted = {record.scripted for record in records}
    outcomes = Counter[str](record.outcome for record in records)
    outcomes["excluded"] = len(analysis.stored.all_runs) - len(records)
    return Setting(
        dates=" to ".join(day.isoformat() for day in dict.fromkeys(days[:1] + days[-1:])),
        arms=arm_lines(stored),
        tasks=f"{code}{_grading(stored)}."
        + (" The repository is not recorded." if records and not code else ""),
        plan=_plan(analysis),
        outcomes=outcomes,
        source=_source(stored),
        amendments=[(capitalised(what_changed(one)), one.reason) for one in analysis.stored.amendments.root],
        any_scripted=True in scripted,
        all_scripted=scripted == {True},
    )


def _code(stored: StoredRound) -> str:
    corpora = [corpus for task in stored.plan.tasks if (corpus := stored.corpus_of(task))]
    names = sorted({_repository(stored.path, path) for path in {corpus.path for corpus in corpora}})
    where = joined([f"`{name}`" for name in names], most=2)
    commits = {run.record.corpus_commit for run in stored.runs} - {None} or {one.commit for one in corpora}
    if at := _at(commits):
        if any(corpus.commit is None for corpus in corpora) and any(corpus.commit for corpus in corpora):
            at += " or at no fixed commit"
        return f" on {where or 'one repository'} at {at}"
    noted = _at(task.commit_sha for task in stored.tasks.values())
    return (where and f" on {where}") + (noted and f", written for {noted}")


def _repository(round_: Path, path: str) -> str:
    """A path of dots leads to the repository around the study, whose folder each clone may name anew."""
    if name := PurePosixPath(path).name.strip("."):
        return name
    folder = (round_ / path).resolve()
    remote = (folder / ".git").exists() and ask_git(folder, "config", "remote.origin.url")
    return re.split(r"[/:\\]", (remote or folder.name).rstrip("/"))[-1].removesuffix(".git")


def _at(commits: Iterable[str | None]) -> str:
    names = sorted({commit[:7] if _HASH.fullmatch(commit) else commit for commit in commits if commit})
    if len(names) == 1:
        return f"commit `{names[0]}`"
    return (
        f"commits `{names[0]}` and `{names[1]}`"
        if len(names) == 2
        else counted(len(names), "commit")
        if names
        else ""
    )


def _grading(stored: StoredRound) -> str:
    kinds = {task.oracle.kind for task in stored.tasks.values() if task.oracle}
    kinds |= {"rubric" for task in stored.tasks.values() if task.oracle and task.oracle.judged}
    judges = {run.record.judge_model for run in stored.runs} - {None}
    if not judges and stored.config.judge and "rubric" in kinds:
        judges = {stored.config.judge.model}
    ways = [
        way.removeprefix("graded ") for kind, way in GRADING.items() if kind in kinds and kind != "rubric"
    ]
    if named := sorted(filter(None, judges)):
        ways.append(f"by the model {joined(named, most=2)}")
    elif "rubric" in kinds:
        ways.append("by a model")
    return f", graded {' or '.join(ways)}" if ways else ""


def _plan(analysis: RoundAnalysis) -> str:
    plan, seeds = analysis.stored.plan, len(analysis.stored.plan.seeds)
    if analysis.absent_runs:
        return f" ({len(analysis.absent_runs):,} {'missing' if analysis.stored.runs else 'planned'})"
    is_grid = len(analysis.stored.all_runs) == len(plan.providers) * len(plan.arms) * len(plan.tasks) * seeds
    return f", {seeds} for each agent, arm and task" if is_grid and seeds > 1 else ""


def _source(stored: StoredRound) -> str:
    sources = {(source.format, source.file) for run in stored.runs if (source := run.record.source)}
    if not sources:
        return ""
    tools = joined(sorted({_SOURCES.get(tool, tool) for tool, _ in sources}))
    names = sorted({file for _, file in sources})
    is_short = len(names) == 1 and len(names[0]) <= _LONGEST_FILE_NAME
    files = names[0] if is_short else counted(len(names), "file")
    some = "They" if all(run.record.source for run in stored.runs) else "Some"
    return f"{some} were imported from {tools} ({files})."
