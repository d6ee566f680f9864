"""What a candidate's tests did, over several tries without its fix and with it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from graphbench.grading.junit import as_pytest_id, passed_as_other_cases
from graphbench.harness.execution.grader import Graded
from graphbench.harness.mining.candidates import Candidate
from graphbench.harness.mining.dropping import Dropped
from graphbench.harness.planning.corpus import File
from graphbench.harness.preflight.verification import Trial
from graphbench.model import limits


@dataclass(frozen=True)
class Finding:
    dropped: Dropped | None = None
    detail: str = ""
    """What its tests or setup said."""
    must_pass: Sequence[str] = ()
    must_still_pass: Sequence[str] = ()
    """Both are empty when only the exit code tells."""


def examine(trial: Trial, candidate: Candidate) -> Finding:
    """A test that does not end alike in every try is left out."""
    files = candidate.to_run
    if hung := next((one for one in trial.untouched if one.has_hung), None):
        return Finding(Dropped.HANGS_BEFORE, hung.reason)
    for one in (*trial.untouched, *trial.solved):
        if one.outcome == "error" or one.has_hung:
            return Finding(Dropped.SETUP_FAILS if one.step == "setup" else Dropped.CANNOT_RUN, one.reason)
    # Node reports a file that declares no tests as a test, which passes on any exit 0.
    before, after = (
        [one.passed_tests - {*files} for one in tries] for tries in (trial.untouched, trial.solved)
    )
    if not any(after):
        return _by_exit_code(trial)
    sure = frozenset.intersection(*after)
    before = [
        passed | passed_as_other_cases(one.report, sure)
        for passed, one in zip(before, trial.untouched, strict=True)
    ]
    fixed, kept = sure.difference(*before), sure.intersection(*before)
    fixed -= {name for name in fixed if _is_in_solution(name, candidate)}
    # When a file cannot load without the fix, an empty stub would earn the score of all its old tests.
    earlier = [candidate.before.get(path) for path in candidate.tests]
    unrun = fixed.difference(*(one.report for one in trial.untouched))
    if (old := {name for name in unrun if _is_written_in(earlier, name)}) != fixed:
        fixed, kept = fixed - old, kept | old
    if not fixed:
        if trial.flaky_tests:
            return Finding(Dropped.FLAKY, min(trial.flaky_tests))
        failed = [_said(one) for one in trial.solved if one.outcome == "fail"]
        return Finding(Dropped.FAILS_AFTER, failed[0]) if failed else Finding(Dropped.PASSES_BEFORE)
    if unexplained := next(filter(_fails_beside_its_tests, trial.solved), None):
        return Finding(Dropped.FAILS_AFTER, unexplained.reason)
    if sum(map(len, sure)) > limits.YAML_BYTES // 2 or len(sure) > limits.YAML_VALUES // 2:
        return Finding(Dropped.TOO_LARGE, f"it runs {len(sure):,} tests. Put {{files}} in --test")
    must_pass, must_still_pass = (sorted(as_pytest_id(name, files) for name in one) for one in (fixed, kept))
    return Finding(must_pass=must_pass, must_still_pass=must_still_pass)


def _is_in_solution(test: str, candidate: Candidate) -> bool:
    """As a doctest is, or a Rust test beside its code. No other fix would bring that test along."""
    paths = list(candidate.source)
    groups = {*paths, *(path.replace("/", ".") for path in paths)}
    if test.partition("::")[0] in groups or as_pytest_id(test, paths) != test:
        return True
    return _is_written_in(candidate.source.values(), test) and not _is_written_in(
        (*candidate.tests.values(), *candidate.before.values()), test
    )


def _is_written_in(files: Iterable[File | None], test: str) -> bool:
    title = re.split(r"::| > ", test.partition("[")[0])[-1].encode()
    whole = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(title))
    return bool(title) and any(file and title in file.data and whole.search(file.data) for file in files)


def _by_exit_code(trial: Trial) -> Finding:
    if trial.has_flaky_outcome:
        return Finding(Dropped.FLAKY)
    if trial.solved[0].outcome == "fail":
        return Finding(Dropped.FAILS_AFTER, _said(trial.solved[0]))
    return Finding(None if trial.ok else Dropped.PASSES_BEFORE)


def _said(graded: Graded) -> str:
    return f"{graded.reason} ({graded.warning})" if graded.warning else graded.reason


def _fails_beside_its_tests(graded: Graded) -> bool:
    return graded.outcome == "fail" and all(one.status != "failed" for one in graded.report.values())
