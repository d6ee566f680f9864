"""Why runs did not pass: one cause for each, worded so that runs which failed alike share it."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from graphbench.analysis.explaining.errors import known_cause
from graphbench.analysis.round_data import RoundData
from graphbench.analysis.tabulating.table import Row, having
from graphbench.model.record import RunKey
from graphbench.store.cache import remembered
from graphbench.store.runs.records import StoredRun

_MOST_CAUSES = 50
"""With their details, in a round. Rarer ones go by their kind alone."""
_LONGEST_DETAIL = 160
_ITEM = re.compile(r"(?:^|; )(missing|forbidden|extra|not met): (.+?)(?:, |; | and \d+ more$|$)")
_KINDS = {
    "missing": "Left out a required item",
    "forbidden": "Named a forbidden item",
    "extra": "Named an item too many",
    "not met": "Did not meet a criterion",
}
_FAILED_TEST = re.compile(
    r"^(?:FAILED|ERROR) (\S+::\S+|\S+\.py)"  # pytest
    r"|^(?:FAIL|ERROR): (\w+) \("  # unittest
    r"|^test (\S+) \.\.\. FAILED"  # cargo
    r"|^ *--- FAIL: (\S+)"  # go
    r"|^ *(?:not ok \d+ -|FAIL ) *(\S.*)",  # TAP, vitest and jest
    re.MULTILINE,
)
_GRADER_SAID_NOTHING = re.compile(r"the command exited \d+(?::|$)")


class Failure(NamedTuple):
    kind: str
    """Our own words, which quote nothing."""
    detail: str = ""
    """A test's name, an item, or the grader's reason. It may quote an agent."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind

    @property
    def any_of_its_kind(self) -> str:
        """The explorer's label for all causes of this kind."""
        return f"{self.kind} (any)"


@remembered
def failures(data: RoundData) -> Mapping[RunKey, Failure]:
    """Of the runs that failed or ended in an error."""
    found = {run.key: _failure(data, run) for run in data.stored.runs if run.record.outcome != "pass"}
    # Whole or not at all: half a key is no longer recognised.
    tally = Counter(one for one in found.values() if 0 < len(one.detail) <= _LONGEST_DETAIL)
    kept = set(sorted(tally, key=lambda one: (-tally[one], one))[:_MOST_CAUSES])
    return {key: one if one in kept else Failure(one.kind) for key, one in found.items()}


def cause_rows(data: RoundData) -> Iterator[Row]:
    return rows_of_causes(Counter((key.provider, key.arm, str(one)) for key, one in failures(data).items()))


def rows_of_causes(tally: Mapping[tuple[str, str, str], int]) -> Iterator[Row]:
    """From the runs by provider, arm and cause. Each arm's commonest comes first."""
    for key in sorted(tally, key=lambda key: (key[:2], -tally[key], key[2])):
        labels = dict(zip(("provider", "arm", "cause"), key, strict=True))
        yield Row(labels | {"runs": tally[key]}, having(labels))


def _failure(data: RoundData, run: StoredRun) -> Failure:
    """How the run ended comes before what the grader found, which is then only the symptom."""
    record, digest = run.record, data.digest(run)
    if record.outcome == "error":
        cause = known_cause(record.diagnostic)
        return Failure(f"Error, not counted. {cause}" if cause else "Error, not counted")
    if digest and digest.is_looping:
        return Failure("Repeated one call, in a loop")
    if record.cut_short or record.timed_out:
        return Failure(f"Cut short ({record.cut_short or 'ran out of time'})")
    if _changed_nothing(data, run):
        return Failure("Changed no file")
    reason = data.reason(run) or ""
    if failed := next((one for one in record.checks or () if one.weight and not one.passed), None):
        return Failure("Failed a check", " ".join(failed.name.split()))
    if test := _FAILED_TEST.search(f"{record.grader_output or ''}\n{reason.partition(': ')[2]}"):
        return Failure("Failed a test", test[test.lastindex or 0].strip())
    if _GRADER_SAID_NOTHING.match(reason):
        return Failure("The grading command failed", reason.partition(": ")[2].rpartition("\n")[2])
    if item := _ITEM.search(reason):
        return Failure(_KINDS[item[1]], item[2])
    if digest and digest.dialect and not (digest.answer or "").strip():
        return Failure("Gave no answer")
    return Failure("Did not pass", reason.strip().partition("\n")[0])


def _changed_nothing(data: RoundData, run: StoredRun) -> bool:
    task = data.stored.tasks.get(run.key.task)
    if (
        run.diff_path
        and not run.record.diff_omits
        and (task is None or task.oracle is None or task.oracle.cmd)
    ):
        with contextlib.suppress(OSError):  # Its page says that it cannot be read.
            return run.diff_path.stat().st_size == 0
    return False
