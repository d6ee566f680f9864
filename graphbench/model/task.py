"""A task and its oracle."""

import difflib
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from graphbench.model.fields import (
    Amount,
    Count,
    Location,
    Name,
    StrictValue,
    Text,
    Texts,
    Threshold,
    Value,
    as_list,
)
from graphbench.model.settings import TaskCorpus


class GrepOracle(Value):
    must_include: Texts = Field((), description="Substrings that the final message must contain.")
    must_not_include: Texts = Field((), description="Substrings that it must not contain.")


class CmdOracle(Value):
    later_keys = frozenset({"files", "restore", "must_pass", "must_still_pass", "no_restore"})

    shell: Text = Field(description="A shell command, run after the agent. `{junit}` is its report's path.")
    cwd: Text | None = Field(None, description="Where it runs; by default the run's workspace.")
    files: dict[Name, Name] = Field(
        {}, description="Hidden files, as `workspace path: source`. They are copied in after the agent ends."
    )
    restore: Texts = Field((), description="Patterns of files to put back as they were before the agent.")
    must_pass: Texts = Field((), description="Tests that the fix makes pass. The score is their share.")
    must_still_pass: Texts = Field((), description="Tests that pass already, and may not break.")
    no_restore: Texts = Field(
        (), description="Files of the test runner's settings that the fix has to change."
    )

    @property
    def named_tests(self) -> tuple[str, ...]:
        return (*self.must_pass, *self.must_still_pass)


class RubricOracle(Value):
    criteria: dict[Name, Name] = Field(min_length=1, description="What a good answer does, by name.")
    pass_at: Annotated[Threshold, Field(gt=0, le=1)] = Field(
        1.0, description="The share of the criteria that must be met. Default: all."
    )


def _as_regex(value: str) -> str:
    try:
        re.compile(value)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"this is not a regular expression that Python reads ({error})") from None
    return value


_Regex = Annotated[Text, Field(min_length=1), AfterValidator(_as_regex)]
_CHECK_KINDS = {
    "regex": {"file", "absent", "min", "max"},
    "file": {"created", "absent", "min", "max"},
    "tool_used": {"input", "absent", "min", "max"},
    "tool_order": set(),
    "rubric": set(),
}
"""With the keys that each takes, besides a name and a weight."""


class Check(StrictValue):
    regex: _Regex | None = Field(None, description="Is found in the final message, or in `file`.")
    file: Name | None = Field(None, description="A path or pattern in the workspace. Alone: it exists.")
    tool_used: Name | None = Field(None, description="A tool's name or pattern: it was called.")
    tool_order: tuple[Name, Name] | None = Field(None, description="Two tools, in the order of first use.")
    rubric: Name | None = Field(None, description="A statement that the judge finds true.")
    input: _Regex | None = Field(None, description="Counts only the calls whose input matches.")
    created: bool = Field(False, description="Counts only the files that the agent made.")
    absent: bool = Field(False, description="Holds when there is no match.")
    min: Count | None = Field(None, description="The fewest matches. Default: 1, or 0 beside `max`.")
    max: Count | None = Field(None, description="The most matches.")
    weight: Amount = Field(1, description="Its part of the score. With 0 it is shown, and decides nothing.")
    name: Name | None = Field(None, description="What pages call it.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        given = self.model_dump(exclude_defaults=True).keys() - {"name", "weight"}
        kind = next((kind for kind in _CHECK_KINDS if kind in given), None)
        if kind is None:
            raise ValueError(f"a check needs one of {', '.join(_CHECK_KINDS)}")
        for key in sorted(given - {kind} - _CHECK_KINDS[kind]):
            raise ValueError(f"`{key}` cannot stand beside `{kind}` in one check")
        if self.file and re.search(r"^(?:[/\\]|~/|\w:[/\\]|\{workspace\})|(?:^|[/\\])\.\.[/\\]", self.file):
            raise ValueError("`file` can match nothing: give its path from the top of the workspace")
        if self.absent and given & {"min", "max"}:
            raise ValueError("give `absent`, or `min` and `max`, and not both")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`")
        return self

    @property
    def reads_calls(self) -> bool:
        return bool(self.tool_used or self.tool_order)

    @property
    def bounds(self) -> tuple[int, int | None]:
        """The fewest and the most matches with which it holds."""
        most = 0 if self.absent else self.max
        return int(most is None) if self.min is None else self.min, most

    @property
    def statement(self) -> str:
        """What is true when it holds."""
        if self.rubric:
            return self.rubric
        if self.tool_order:
            return "{} is used before {}".format(*self.tool_order)
        least, most = self.bounds
        if most is None:
            times = "" if least == 1 else f" at least {least} times"
        else:
            times = f" {least} to {most} times" if least != most else f" exactly {most} times" if most else ""
        verb = "is not" if most == 0 else "is"
        if self.regex:
            return f"/{self.regex}/ {verb} in {self.file or 'the final message'}{times}"
        if self.file:
            return f"{self.file} {verb} {'created' if self.created else 'there'}{times}"
        return f"{self.tool_used} {verb} used{f' with /{self.input}/' if self.input else ''}{times}"


def _as_scored(checks: tuple[Check, ...]) -> tuple[Check, ...]:
    if not any(check.weight for check in checks):
        raise ValueError("at least one check needs a weight above 0")
    return checks


class GroundTruth(Value):
    answer: Texts = Field(description="The expected items.")


class Denial(Value):
    pattern: Name = Field(description="An answer fails if one of its items contains this.")
    reason: Text | None = Field(None, description="Why it is wrong.")


def _as_denials(value: Any) -> Any:
    return [item if isinstance(item, dict | Denial) else {"pattern": item} for item in as_list(value)]


class StructuredOracle(Value):
    ground_truth: GroundTruth = Field(description="`answer`: the expected items.")
    scoring: Literal["exact_set", "superset_ok", "subset_ok"] = Field(
        "exact_set", description="`exact_set`; `superset_ok` allows extra items; `subset_ok` missing ones."
    )
    case_sensitive: bool = Field(False, description="Whether letter case matters.")
    deny_list: Annotated[tuple[Denial, ...], BeforeValidator(_as_denials)] = Field(
        (), description="Entries of `pattern` and `reason`. An item that contains a pattern fails."
    )


ORACLE_KINDS = ("grep", "cmd", "structured", "rubric", "checks")


class Oracle(Value):
    """Exactly one way to grade. A kind that we do not know (format 0 has `judge`) opens but cannot grade."""

    later_keys = frozenset({"rubric", "checks"})

    grep: GrepOracle | None = None
    cmd: CmdOracle | None = None
    structured: StructuredOracle | None = None
    rubric: RubricOracle | None = None
    checks: Annotated[tuple[Check, ...], AfterValidator(_as_scored)] | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if len(kinds := self._kinds()) != 1:
            found = " and ".join(kinds) or "none"
            raise ValueError(
                f"a task has exactly one oracle, and this has {found}. Use one of {', '.join(ORACLE_KINDS)}"
            )
        return self

    def _kinds(self) -> list[str]:
        known = [name for name in ORACLE_KINDS if getattr(self, name) is not None]
        return known or list(self.model_extra or ())

    @property
    def kind(self) -> str:
        """A `rubric` that is not in our shape is `unknown rubric`, and so for `checks`."""
        kind = self._kinds()[0]
        return f"unknown {kind}" if kind in self.later_keys and getattr(self, kind) is None else kind

    @property
    def reads_files(self) -> bool:
        """Whether it looks at the workspace."""
        return bool(self.cmd) or any(check.file for check in self.checks or ())

    @property
    def scores_calls(self) -> bool:
        return any(check.weight and check.reads_calls for check in self.checks or ())

    @property
    def judged(self) -> dict[str, str]:
        """The criteria that a judge is asked about, by name. A check goes by its place in the list."""
        if self.rubric:
            return self.rubric.criteria
        return {f"check-{at}": check.rubric for at, check in enumerate(self.checks or (), 1) if check.rubric}


def _as_patch(value: str) -> str:
    if not re.fullmatch(r"[^\n]+\.(diff|patch)", value, re.IGNORECASE):
        raise ValueError("expected the path of a .diff or .patch file")
    return value


def _as_flag(value: Any) -> Any:
    if not isinstance(value, bool) and str(value).lower() not in ("true", "false", "yes", "no"):
        raise ValueError("expected true or false")
    return value


MINED_FROM = "mined_from"
WRITTEN_BY = "prompt_written_by"
NOT_IMPORTED = "not_imported"
"""Notes that `tasks mine` and `tasks import` leave in a task. They enter no hash."""


class Task(Value):
    """One question for the agent. Keys of the author's own are kept in `model_extra`."""

    later_keys = frozenset({"corpus", "edits", "solution"})

    format: Count = Field(0, description="Optional; 0 and 1 are the same.")
    task_id: Name = Field(description="The id; by default the file's name.")
    task_class: Name | None = Field(None, alias="class", description="The group it is reported under.")
    difficulty: Text | None = Field(None, description="Shown with the task.")
    commit_sha: Text | None = Field(None, description="The commit at which the answer was worked out.")
    prompt: Text | None = Field(None, description="What the agent is asked. Needed to run the task.")
    oracle: Oracle | None = Field(
        None, description="`grep`, `cmd`, `structured`, `rubric` or `checks`. Needed to run it."
    )
    hybrid_eligible: bool = Field(True, description="`false` drops it from arms that have both tool sets.")
    query: Any = Field(None, description="The question in structured form, for the `scripted` provider.")
    corpus: TaskCorpus | None = Field(None, description="Replaces the round's `corpus`, key by key.")
    edits: Annotated[bool, BeforeValidator(_as_flag)] | None = Field(
        None, description="Whether the agent may change files. Default: if the oracle looks at them."
    )
    solution: Annotated[str, AfterValidator(_as_patch)] | None = Field(
        None, description="A .diff or .patch file that solves the task, for `graphbench tasks verify`."
    )

    @property
    def may_edit(self) -> bool:
        return bool(self.oracle and self.oracle.reads_files) if self.edits is None else self.edits

    @property
    def named_files(self) -> dict[Location, str]:
        """The hidden files' sources and the solution, by where the task names them."""
        hidden = self.oracle.cmd.files if self.oracle and self.oracle.cmd else {}
        named: dict[Location, str] = {("oracle", "cmd", "files", to): name for to, name in hidden.items()}
        return named | ({("solution",): self.solution} if self.solution else {})


def near_misses(task: Task) -> Iterator[tuple[Location, str]]:
    """Each key in the oracle that looks like a slip for one of ours, with the key that was likely meant."""
    return _near_misses(task.oracle, ("oracle",))


def _near_misses(value: object, at: Location) -> Iterator[tuple[Location, str]]:
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _near_misses(item, (*at, index))
    elif isinstance(value, Value):
        known = type(value).model_fields
        for key in value.model_extra or ():
            for meant in difflib.get_close_matches(key[:100].lower(), known, n=1, cutoff=0.8):
                yield (*at, key), meant
        for name in known:
            yield from _near_misses(getattr(value, name), (*at, name))
