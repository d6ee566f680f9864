"""A task and its oracle."""

import difflib
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ModelWrapValidatorHandler, model_validator

from graphbench.model.fields import Count, GrownValue, Location, Name, Text, Texts, Threshold, Value, as_list
from graphbench.model.settings import TaskCorpus


class GrepOracle(Value):
    must_include: Texts = Field((), description="Substrings that the final message must contain.")
    must_not_include: Texts = Field((), description="Substrings that it must not contain.")


class CmdOracle(GrownValue):
    later_keys = frozenset({"files", "restore"})

    shell: Text = Field(description="A shell command, run after the agent. Exit 0 passes.")
    cwd: Text | None = Field(None, description="Where it runs; by default the run's workspace.")
    files: dict[Name, Name] = Field(
        {}, description="Hidden files, as `workspace path: source`. They are copied in after the agent ends."
    )
    restore: Texts = Field((), description="Patterns of files to put back as they were before the agent.")


class RubricOracle(Value):
    criteria: dict[Name, Name] = Field(min_length=1, description="What a good answer does, by name.")
    pass_at: Annotated[Threshold, Field(gt=0, le=1)] = Field(
        1.0, description="The share of the criteria that must be met. Default: all."
    )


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


_FIRST_KINDS = ("grep", "cmd", "structured")


class Oracle(GrownValue):
    """Exactly one way to grade. A kind that we do not know (format 0 has `judge`) opens but cannot grade."""

    later_keys = frozenset({"rubric"})

    grep: GrepOracle | None = None
    cmd: CmdOracle | None = None
    structured: StructuredOracle | None = None
    rubric: RubricOracle | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _has_one_kind(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        oracle = handler(data)
        if len(kinds := oracle._kinds()) != 1:
            found = " and ".join(kinds) or "none"
            raise ValueError(
                f"a task has exactly one oracle, and this has {found}. Use grep, cmd, structured or rubric"
            )
        return oracle

    @classmethod
    def _authors_keys(cls, data: dict[str, Any]) -> set[str]:
        has_other = any(data.get(kind) is not None for kind in _FIRST_KINDS)
        return {"rubric"} if has_other and data.get("rubric") is not None else set()

    def _kinds(self) -> list[str]:
        known = [name for name in (*_FIRST_KINDS, "rubric") if getattr(self, name) is not None]
        return known or list(self.model_extra or ())

    @property
    def kind(self) -> str:
        """A `rubric` that is not in our shape is `unknown rubric`."""
        kind = self._kinds()[0]
        return "unknown rubric" if kind == "rubric" and self.rubric is None else kind


def _as_patch(value: str) -> str:
    if not re.fullmatch(r"[^\n]+\.(diff|patch)", value, re.IGNORECASE):
        raise ValueError("expected the path of a .diff or .patch file")
    return value


def _as_flag(value: Any) -> Any:
    if not isinstance(value, bool) and str(value).lower() not in ("true", "false", "yes", "no"):
        raise ValueError("expected true or false")
    return value


class Task(GrownValue):
    """One question for the agent. Keys of the author's own are kept in `model_extra`."""

    later_keys = frozenset({"corpus", "edits", "solution"})

    format: Count = Field(0, description="Optional; 0 and 1 are the same.")
    task_id: Name = Field(description="The id; by default the file's name.")
    task_class: Name | None = Field(None, alias="class", description="The group it is reported under.")
    difficulty: Text | None = Field(None, description="Shown with the task.")
    commit_sha: Text | None = Field(None, description="The commit at which the answer was worked out.")
    prompt: Text | None = Field(None, description="What the agent is asked. Needed to run the task.")
    oracle: Oracle | None = Field(
        None, description="`grep`, `cmd`, `structured` or `rubric`. Needed to run it."
    )
    hybrid_eligible: bool = Field(True, description="`false` drops it from arms that have both tool sets.")
    query: Any = Field(None, description="The question in structured form, for the `scripted` provider.")
    corpus: TaskCorpus | None = Field(None, description="Replaces the round's `corpus`, key by key.")
    edits: Annotated[bool, BeforeValidator(_as_flag)] | None = Field(
        None, description="Whether the agent may change files. Default: only under a `cmd` oracle."
    )
    solution: Annotated[str, AfterValidator(_as_patch)] | None = Field(
        None, description="A .diff or .patch file that solves the task, for `graphbench tasks verify`."
    )

    @property
    def may_edit(self) -> bool:
        return bool(self.oracle and self.oracle.cmd) if self.edits is None else self.edits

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
