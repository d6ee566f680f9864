"""Grading by the tests that a task names. An exit code alone is easy to get without a fix."""

import re
from collections.abc import Callable

from graphbench.grading.junit import Report, Result, find, passed_as_other_cases
from graphbench.grading.oracles import Grade, grade_cmd, last_lines, listed
from graphbench.model.record import CheckResult
from graphbench.model.task import CmdOracle

REPORT = "{junit}"
_ABSENT = "not in the report"
_WORD = r"""(?:[^\s;&|<>()`'"]|'[^']*'|"[^"`]*")+"""
_ONLY_PYTEST = re.compile(
    rf"\s*(?:rm -f --(?: {_WORD})+; )?(?:\w+=(?:{_WORD})? +)*"
    rf"(?:\S*python[\d.]* -m |\S*/)?pytest(?: +{_WORD})*\s*".replace(")+", ")++")
)


def promises_report(oracle: CmdOracle) -> bool:
    """Whether an honest run of its command is sure to write one."""
    is_redirected = re.search(r"junit|PYTEST_ADDOPTS|--co\b|--collect-only", oracle.shell)
    is_pytest = not is_redirected and _ONLY_PYTEST.fullmatch(oracle.shell)
    return bool(oracle.named_tests or REPORT in oracle.shell or is_pytest)


def grade_tests(
    oracle: CmdOracle,
    report: Report | str,
    exit_code: int,
    stdout: str,
    output: str,
    scrub: Callable[[str], str] = str,
) -> Grade:
    """`report` is what the command wrote, or why that cannot be used."""
    by_exit = grade_cmd(exit_code, stdout, output, scrub)
    tail = f": {said}" if (said := last_lines(output)) else ""
    if not oracle.named_tests:
        has_pass = not isinstance(report, str) and any(one.status == "passed" for one in report.values())
        if has_pass or not by_exit.passed or not promises_report(oracle):
            return by_exit
        why = report if isinstance(report, str) else "no test passed"
        return Grade(False, 0.0, f"the command exited 0, but {why}{tail}")

    results = {} if isinstance(report, str) else report
    results = {
        **results,
        **dict.fromkeys(passed_as_other_cases(results, oracle.named_tests), Result("passed")),
    }
    fixed = [_result(results, name) for name in dict.fromkeys(oracle.must_pass)]
    kept = [_result(results, name) for name in dict.fromkeys(oracle.must_still_pass)]
    unfixed, broken = ([one for one in group if not one.passed] for group in (fixed, kept))
    reasons = [f"{len(fixed) - len(unfixed):,} of {len(fixed):,} required tests passed"] if fixed else []
    if isinstance(report, str):
        reasons, broken = [f"{report} (the command exited {exit_code}){tail}"], []
    elif unfixed:
        reasons.append(f"not passed: {_names(unfixed)}")
    if failing := [one for one in broken if one.evidence != _ABSENT]:
        reasons.append(f"no longer passing: {_names(failing)}")
    if absent := [one for one in broken if one.evidence == _ABSENT]:
        reasons.append(f"not run: {_names(absent)}")
    passed = not (unfixed or broken or isinstance(report, str))
    # Tests that fail with the solution too explain an exit code. Nothing else does: Node's report leaves out
    # the failure of a test that has subtests, and the command may go on to a linter.
    if passed and exit_code and not any(one.status == "failed" for one in results.values()):
        passed = False
        reasons.append(f"but the command exited {exit_code}{tail}")
    return Grade(
        passed=passed,
        score=(len(fixed) - len(unfixed)) / len(fixed) if fixed else float(passed),
        reason="; ".join(reasons) or "every named test passed",
        metrics=by_exit.metrics,
        warning=by_exit.warning,
        checks=(*fixed, *broken),
    )


def _result(report: Report, name: str) -> CheckResult:
    found = find(report, name)
    if found is None:
        return CheckResult(name=name, passed=False, evidence=_ABSENT)
    if found.status == "passed":
        return CheckResult(name=name, passed=True)
    evidence = f"{found.status}: {found.message}" if found.message else found.status
    return CheckResult(name=name, passed=False, evidence=evidence)


def _names(results: list[CheckResult]) -> str:
    return listed([one.name for one in results], most=3)
