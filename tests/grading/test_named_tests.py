"""Reading JUnit reports, grading by them, and putting a runner's settings back."""

import json
import tomllib

import pytest

from graphbench.grading.junit import UnreadableReportError, as_pytest_id, find, read_report
from graphbench.grading.named_tests import grade_tests, promises_report
from graphbench.grading.runner_settings import with_settings_of
from graphbench.model.hashes import task_hash
from graphbench.model.task import CmdOracle, Task

ENDINGS = {"passed": "", "failed": '<failure message="1 != 2"/>', "skipped": "<skipped/>"}
NAMED = CmdOracle(shell="make test", must_pass=["t::a", "t::b"], must_still_pass=["t::c"])


def report(**tests):
    cases = (
        f'<testcase classname="t" name="{name}">{ENDINGS[how]}</testcase>' for name, how in tests.items()
    )
    return read_report(f"<testsuite>{''.join(cases)}</testsuite>".encode())


@pytest.mark.parametrize(
    ("tests", "exit_code", "passed", "score", "reason"),
    [
        (report(a="passed", b="passed", c="passed"), 0, True, 1, "2 of 2 required tests passed"),
        (report(a="passed", b="passed", c="passed", unnamed="failed"), 1, True, 1, "2 of 2"),
        (report(a="passed", b="passed", c="passed"), 1, False, 1, "but the command exited 1"),
        (report(a="passed", b="failed", c="passed"), 0, False, 0.5, "not passed: t::b"),
        (report(a="skipped", c="passed"), 0, False, 0, "not passed: t::a, t::b"),
        (report(a="passed", b="passed", c="skipped"), 0, False, 1, "no longer passing: t::c"),
        (report(), 2, False, 0, "not passed: t::a, t::b; not run: t::c"),
        ("no JUnit report was written", 0, False, 0, "no JUnit report was written (the command exited 0)"),
    ],
)
def test_each_named_test_must_be_in_the_report_and_have_passed(tests, exit_code, passed, score, reason):
    grade = grade_tests(NAMED, tests, exit_code, '{"score": 0.9}', "")
    assert (grade.passed, grade.score) == (passed, score) and reason in grade.reason


@pytest.mark.parametrize(
    ("cases", "score"),
    [
        ({"a[time]": "passed", "a[disk]": "passed"}, 1),
        ({"a[time]": "passed", "a[disk]": "failed"}, 0),
        ({"a[Cause.TIME]": "passed"}, 0.5),
        ({"a[x]": "passed", "a[y]": "passed", "a[z]": "passed"}, 0),
        ({"b[time]": "passed", "b[disk]": "passed"}, 0),
    ],
)
def test_cases_may_have_other_ids_if_there_are_as_many_and_all_pass(cases, score):
    oracle = CmdOracle(shell="pytest", must_pass=["t.py::a[Cause.TIME]", "t.py::a[Cause.DISK]"])
    assert grade_tests(oracle, report(**cases), 0, "", "").score == score


def test_a_run_lists_the_required_tests_and_those_that_broke():
    checks = grade_tests(NAMED, report(a="passed", c="failed"), 1, "", "").checks
    assert [(one.name, one.passed, one.evidence) for one in checks] == [
        ("t::a", True, None),
        ("t::b", False, "not in the report"),
        ("t::c", False, "failed: 1 != 2"),
    ]


@pytest.mark.parametrize(
    ("shell", "promised"),
    [
        ("rm -f -- 'tests/a b.py'; PYTHONPATH=src .venv/bin/python3 -m pytest -q tests/test_a.py", True),
        ("pytest -k 'a or b'\n", True),
        ("vitest --outputFile={junit}", True),
        ("docker run image pytest", False),
        ("pytest || true; python score.py", False),
        ("pytest --junitxml=own.xml", False),
        ("pytest " + "a" * 5000 + ";", False),
    ],
    ids=range(7),
)
def test_without_named_tests_only_a_command_that_is_sure_to_write_a_report_needs_one(shell, promised):
    oracle = CmdOracle(shell=shell)
    assert promises_report(oracle) == promised
    assert grade_tests(oracle, "no JUnit report was written", 0, "", "").passed != promised
    assert grade_tests(oracle, report(a="skipped"), 0, "", "").passed != promised
    assert grade_tests(oracle, report(a="passed"), 0, "", "").passed


def test_names_are_those_that_each_runner_shows():
    found = read_report(
        b"""<testsuites><testsuite name="queue"><testsuite name="take">
        <testcase classname="test" name="twice"/><testcase classname="test" name="twice"><error/></testcase>
        <testcase classname="test" name="twice"/></testsuite></testsuite>
        <testcase classname="test" name="/run/ws/test/a.js"/>
        <testcase classname="tests.test_a.TestB" name="test_c[x.py::y]"/></testsuites>""",
        "/run/ws",
    )
    assert {name: one.status for name, one in found.items()} == {
        "queue > take > twice": "failed",
        "test/a.js": "passed",
        "tests.test_a.TestB::test_c[x.py::y]": "passed",
    }
    pytests = as_pytest_id("tests.test_a.TestB::test_c[x.py::y]", ["tests/test.py", "tests/test_a.py"])
    assert pytests == "tests/test_a.py::TestB::test_c[x.py::y]" and find(found, pytests).status == "passed"


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"<testsuite><testcase name='a'/>",
        b"<html/>",
        b'<!DOCTYPE a [<!ENTITY b "c">]><testsuite/>',
        b'<?xml version="1.0" encoding="nope"?><testsuite/>',
        b"<testsuite>" * 200,
    ],
    ids=range(6),
)
def test_what_is_not_a_whole_report_is_refused(data):
    with pytest.raises(UnreadableReportError):
        read_report(data)


def test_a_runners_section_is_put_back_and_the_rest_of_its_file_is_kept():
    before = b'[project]\nversion = "1"\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    honest = before.replace(b'"1"', b'"2"  # fixed')
    assert with_settings_of("pyproject.toml", before, honest) == honest
    restored = with_settings_of("a/pyproject.toml", before, honest.replace(b"-q", b"--co"))
    assert tomllib.loads(restored.decode()) == tomllib.loads(honest.decode())
    config = with_settings_of("setup.cfg", b"", b"[metadata]\nName = 100%\n[tool:pytest]\naddopts = --co\n")
    assert config.strip() == b"[metadata]\nName = 100%"
    package = with_settings_of("package.json", b'{"scripts": {"test": "jest"}}', b'{"main": "a", "jest": {}}')
    assert json.loads(package) == {"main": "a", "scripts": {"test": "jest"}}


def test_the_new_keys_enter_a_hash_only_when_they_are_set():
    def hashed(**oracle):
        return task_hash(Task.model_validate({"task_id": "a", "prompt": "Fix it.", "oracle": oracle}))

    plain = hashed(cmd={"shell": "pytest"})
    assert hashed(cmd={"shell": "pytest", "must_pass": [], "no_restore": []}) == plain
    assert hashed(cmd={"shell": "pytest", "must_pass": ["a"]}) != plain
