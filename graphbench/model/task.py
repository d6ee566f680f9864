"""A task and its oracle."""

import difflib
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from graphbench.model.fields import Count, Location, Name, Text, Texts, Value, as_list


class GrepOracle(Value):
    must_include: Texts = Field((), description="Substrings that the final message must contain.")
    must_not_include: Texts = Field((), description="Substrings that it must not contain.")


class CmdOracle(Value):
    shell: Text = Field(description="A shell command, run after the agent. Exit 0 passes.")
    cwd: Text | None = Field(None, description="Where it runs; by default the run's workspace.")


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


class Oracle(Value):
    """Exactly one way to grade. A kind that we do not know (format 0 has `judge`) opens but cannot grade."""

    grep: GrepOracle | None = None
    cmd: CmdOracle | None = None
    structured: StructuredOracle | None = None

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        kinds = self._kinds()
        if len(kinds) != 1:
            found = " and ".join(kinds) or "none"
            raise ValueError(
                f"a task has exactly one oracle, and this has {found}. Use grep, cmd or structured"
            )
        return self

    def _kinds(self) -> list[str]:
        known = [name for name in ("grep", "cmd", "structured") if getattr(self, name) is not None]
        return known or list(self.model_extra or ())

    @property
    def kind(self) -> str:
        return self._kinds()[0]


class Task(Value):
    """One question for the agent. Keys of the author's own are kept in `model_extra`."""

    format: Count = Field(0, description="Optional; 0 and 1 are the same.")
    task_id: Name = Field(description="The id; by default the file's name.")
    task_class: Name | None = Field(None, alias="class", description="The group it is reported under.")
    difficulty: Text | None = Field(None, description="Shown with the task.")
    commit_sha: Text | None = Field(None, description="The commit at which the answer was worked out.")
    prompt: Text | None = Field(None, description="What the agent is asked. Needed to run the task.")
    oracle: Oracle | None = Field(None, description="One of `grep`, `cmd`, `structured`. Needed to run it.")
    hybrid_eligible: bool = Field(True, description="`false` drops it from arms that have both tool sets.")
    query: Any = Field(None, description="The question in structured form, for the `scripted` provider.")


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
