"""The `checks` oracle: a list of things that must hold of the answer, the files and the calls."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from graphbench.grading.oracles import Grade, listed
from graphbench.model.record import CheckResult, CriterionGrade
from graphbench.model.task import Check
from graphbench.transcripts.neutral import Call

# What agents call the same tool, in lower case and without underscores.
_SAME_TOOL = (
    {"bash", "shell", "execcommand", "runshellcommand"},
    {"read", "readfile"},
    {"write", "writefile", "applypatch"},
    {"edit", "multiedit", "replace", "applypatch"},
    {"grep", "grepsearch"},
    {"skill", "activateskill"},
    {"agent", "task"},
)
_READERS = _SAME_TOOL[0] | _SAME_TOOL[1]


@dataclass(frozen=True)
class Work:
    """What a run left behind."""

    answer: str
    calls: Sequence[Call] | None = None
    """None when the agent does not report them. No check of them may then have a weight."""
    files: Mapping[str, bool] = field(default_factory=dict)
    """Those that a check names, and whether the agent made each."""
    read: Callable[[str], str] = str
    judgements: Mapping[str, CriterionGrade] = field(default_factory=dict)
    """By the names in `Oracle.judged`."""


def grade_checks(checks: Sequence[Check], work: Work) -> Grade:
    results, missed = [], []
    for number, check in enumerate(checks, 1):
        if check.reads_calls and work.calls is None:
            continue
        passed, evidence = _outcome(check, number, work)
        name = check.name or check.statement
        results.append(CheckResult(name=name, passed=passed, evidence=evidence, weight=check.weight))
        if check.weight and not passed:
            missed.append(name)
    scored = sum(bool(check.weight) for check in checks)
    earned = sum(result.weight for result in results if result.passed)
    reason = f"{scored - len(missed)} of {scored} checks hold"
    reason += f"; not met: {listed(missed)}" if missed else ""
    return Grade(not missed, earned / sum(check.weight for check in checks), reason, checks=tuple(results))


def names_file(pattern: str, path: str) -> bool:
    """`*` stays within a folder, and `**` does not."""
    pattern = pattern.replace("\\", "/").removeprefix("./").rstrip("/")
    wild = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = (wild.get(part) or re.escape(part) for part in re.split(r"(\*\*/?|[*?])", pattern))
    return re.fullmatch(f"{''.join(parts)}(?:/.*)?", path) is not None


def _outcome(check: Check, number: int, work: Work) -> tuple[bool, str | None]:
    if check.rubric:
        judgement = work.judgements[f"check-{number}"]
        return judgement.met, judgement.reason
    calls = work.calls or ()
    if check.tool_order:
        first, second = (_uses(tool, calls) for tool in check.tool_order)
        if not (first and second):
            return False, f"{check.tool_order[bool(first)]} was not used"
        return first[0] < second[0], f"first used in calls {first[0] + 1} and {second[0] + 1}"
    paths = [path for path in work.files if check.file and names_file(check.file, path)]
    if check.tool_used:
        inputs = (calls[index].input_text for index in _uses(check.tool_used, calls))
        count = sum(re.search(check.input or "", text) is not None for text in inputs)
    elif check.regex:
        texts = map(work.read, paths) if check.file else [work.answer]
        count = sum(1 for text in texts for _ in re.finditer(check.regex, text))
    else:
        count = sum(work.files[path] or not check.created for path in paths)
    least, most = check.bounds
    evidence = "no such file" if check.file and not paths else f"found {count:,}"
    return least <= count and (most is None or count <= most), evidence


def _uses(tool: str, calls: Sequence[Call]) -> list[int]:
    def plain(name: str) -> str:
        return name.lower().replace("_", "")

    names = {plain(tool)}.union(*(same for same in _SAME_TOOL if plain(tool) in same))
    return [
        index
        for index, call in enumerate(calls)
        if plain(call.tool) in names
        or fnmatchcase(call.tool, tool)
        # An agent with no tool for skills reads the skill's file.
        or ("skill" in names and "/SKILL.md" in call.input_text and plain(call.tool) in _READERS)
    ]
