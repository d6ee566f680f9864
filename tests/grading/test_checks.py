"""The `checks` oracle."""

import pytest

from graphbench.grading.checks import Work, grade_checks
from graphbench.model.record import CriterionGrade
from graphbench.model.task import Check, Task
from graphbench.store.upgrade import misfits, with_authors_keys
from graphbench.transcripts.neutral import Call

TEXTS = {"notes.md": "See net.py, and net.py.", "src/net.py": "def retry(): ..."}
WORK = Work(
    "It is in src/net.py.",
    [
        Call("exec_command", {"command": "cat .agents/skills/locate/SKILL.md"}),
        Call("mcp__graph__find", {"name": "retry"}),
        Call("Write", {"file_path": "notes.md"}),
    ],
    {"notes.md": True, "src/net.py": False},
    TEXTS.get,
    {"check-1": CriterionGrade(met=True, reason="It does.")},
)


@pytest.mark.parametrize(
    ("keys", "holds"),
    [
        ({"regex": r"src/net\.py"}, True),
        ({"regex": "sorry", "absent": True}, True),
        ({"regex": "retry", "file": "notes.md"}, False),
        ({"regex": "net", "file": "./notes.md", "min": 2, "max": 2}, True),
        ({"regex": "net", "file": "notes.md", "max": 1}, False),
        ({"regex": "", "file": "gone.md"}, None),
        ({"file": "**/*.py"}, True),
        ({"file": "*.py"}, False),
        ({"file": "src/net.py", "created": True}, False),
        ({"file": "notes.md", "absent": True}, False),
        ({"tool_used": "Skill", "input": "locate"}, True),
        ({"tool_used": "Skill", "input": "deploy"}, False),
        ({"tool_used": "Bash", "max": 0}, False),
        ({"tool_used": "mcp__graph__*"}, True),
        ({"tool_order": ["mcp__graph__find", "Write"]}, True),
        ({"tool_order": ["Write", "Bash"]}, False),
        ({"tool_order": ["Glob", "Write"]}, False),
        ({"rubric": "Names one file"}, True),
        ({"regex": "("}, None),
        ({"regex": "a", "rubric": "b"}, None),
        ({"rubric": "b", "absent": True}, None),
        ({"weight": 2}, None),
        ({"file": "/tmp/notes.md", "absent": True}, None),
        ({"file": "../notes.md"}, None),
        ({"file": "{workspace}/notes.md"}, None),
    ],
)
def test_a_check_holds_fails_or_is_refused(keys, holds):
    task = with_authors_keys(Task, {"task_id": "t", "oracle": {"checks": [keys]}})
    oracle = task.oracle
    if holds is None:
        assert oracle.kind == "unknown checks" and list(misfits(task))
    else:
        assert grade_checks(oracle.checks, WORK).passed == holds


def test_the_score_is_the_weighted_share_and_weight_0_decides_nothing():
    shown = Check(tool_used="Glob", weight=0)
    assert grade_checks([Check(regex="net"), shown], WORK).passed
    grade = grade_checks([Check(regex="net", weight=3), Check(file="a.md"), shown], WORK)
    assert (grade.passed, grade.score) == (False, 0.75)
    assert [(one.name, one.passed) for one in grade.checks] == [
        ("/net/ is in the final message", True),
        ("a.md is there", False),
        ("Glob is used", False),
    ]


def test_calls_that_were_not_reported_are_not_shown_as_none():
    grade = grade_checks([Check(regex="net"), Check(tool_used="Skill", weight=0)], Work("net"))
    assert [one.passed for one in grade.checks] == [True]


def test_checks_beside_an_older_oracle_stay_the_authors_note():
    both = {"grep": {"must_include": "a"}, "checks": [{"file": "a"}]}
    oracle = with_authors_keys(Task, {"task_id": "t", "oracle": both}).oracle
    assert oracle.kind == "grep" and not oracle.reads_files
