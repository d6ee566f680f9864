import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.grading.answer import extract_answer
from graphbench.grading.oracles import grade
from graphbench.model.errors import GraphbenchError
from graphbench.model.task import Oracle


def structured(*answer, **keys):
    oracle = Oracle(structured={"ground_truth": {"answer": ["a.py", "B.py"]}, **keys})
    return grade(oracle, json.dumps({"answer": answer}))


def test_grep_names_what_is_missing_and_forbidden():
    oracle = Oracle(grep={"must_include": ["a.py", "b.py"], "must_not_include": ["old/"]})
    assert grade(oracle, "a.py and b.py").passed
    result = grade(oracle, "old/a.py")
    assert (result.passed, result.reason) == (False, "missing: b.py; forbidden: old/")


@pytest.mark.parametrize(
    ("scoring", "answer", "passed"),
    [
        ("exact_set", ["b.py", "A.PY", "a.py"], True),
        ("exact_set", ["a.py"], False),
        ("exact_set", ["a.py", "b.py", "c.py"], False),
        ("superset_ok", ["a.py", "b.py", "c.py"], True),
        ("superset_ok", ["a.py", "c.py"], False),
        ("subset_ok", ["a.py"], True),
        ("subset_ok", ["a.py", "c.py"], False),
        ("subset_ok", [], False),
    ],
)
def test_scoring(scoring, answer, passed):
    assert structured(*answer, scoring=scoring).passed is passed


def test_case_and_the_deny_list():
    assert structured("a.py", "b.py", case_sensitive=True).reason == "missing: B.py; extra: b.py"
    denied = structured(
        "a.py", "b.py", "Tests/c.py", scoring="superset_ok", deny_list=[{"pattern": "tests/"}]
    )
    assert (denied.passed, denied.forbidden) == (False, ("Tests/c.py",))


def test_cmd_uses_the_runner_that_it_is_given():
    oracle = Oracle(cmd={"shell": "make test"})
    assert grade(oracle, "", run=lambda cmd: (0, cmd.shell)).passed
    assert grade(oracle, "", run=lambda cmd: (2, "1 failed\n")).reason == "the command exited 2: 1 failed"
    with pytest.raises(GraphbenchError, match="needs the run's workspace"):
        grade(oracle, "")


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ('Here:\n```json\n{\n  "answer": ["a"],\n  "excluded": ["b"]\n}\n```\nDone {really}.', ["a"]),
        ('The form is {"answer": [...]}, so {"answer": ["a"]} it is', ["a"]),
        ('{"answer": ["draft"]} no, {"answer": ["final"]} {"other": 1}', ["final"]),
        ('{"answer": ["a"], "dropped": {"answer": ["b"]}}', ["a"]),
        ('In `struct A { x: "y }` see {"answer": ["}{", 3]}', ["}{", "3"]),
        ('{"unfinished": \n{"answer": []}', []),
        ('{"answer": "a"}', None),
        ('"answer": ["a"]', None),
    ],
)
def test_the_answer_is_found(message, answer):
    assert extract_answer(message) == answer


@given(st.lists(st.text()), st.text("ab {}[]:,'`\n"), st.text('ab {}[]:,"`\n'))
def test_any_answer_is_found_amid_prose(answer, before, after):
    assert extract_answer(f"{before}\n{json.dumps({'answer': answer})}\n{after}") == answer


def test_extraction_from_megabyte_lines_stays_under_a_cpu_cap():
    script = r"""
import resource
from graphbench.grading.answer import extract_answer
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for unit in ("{", '{"', '{"answer":[', '{"answer":}', '{"a":"\\', "{ "):
    print(extract_answer(unit * (1_000_000 // len(unit)) + '\n{"answer": ["a"]}'))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["['a']"] * 6
