import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphbench.grading.answer import extract_answer
from graphbench.grading.oracles import grade, grade_cmd, grade_rubric
from graphbench.grading.rubric import UnreadableReplyError, read_reply
from graphbench.model.task import Oracle, RubricOracle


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


@pytest.mark.parametrize(
    ("answer", "score"), [(["a.py", "b.py"], 1), (["a.py"], 2 / 3), (["a.py", "c", "d"], 0.4), ([], 0)]
)
def test_a_structured_score_is_f1(answer, score):
    assert structured(*answer).score == pytest.approx(score)


WORKSPACE = "/private/tmp/a b/graphbench-run-0123456789abcdef/workspace"


@pytest.mark.parametrize(
    ("expected", "given", "passed"),
    [
        *(
            ("a/b.py:C.f", f"{path}:C.f", True)
            for path in ("./a/b.py", ".\\a\\b.py", "a//b.py", "a/../a/b.py", f"{WORKSPACE}/a/b.py")
        ),
        ("./a/b.py", f"file://{WORKSPACE}/a/b.py", True),
        ("b.py", "./b.py", True),
        ("a/", "a", True),
        *(
            ("a/b.py", path, False)
            for path in ("../a/b.py", "/a/b.py", "/workspace/a/b.py", "b.py", "x/a/b.py")
        ),
        ("/api/users", "/api/users/", False),
        ("https://a.example/b", "https:/a.example/b", False),
        ("\\d+", "/d+", False),
    ],
)
def test_a_path_may_be_written_another_way(expected, given, passed):
    oracle = Oracle(structured={"ground_truth": {"answer": [expected]}})
    assert grade(oracle, json.dumps({"answer": [given]})).passed is passed


def test_no_spelling_escapes_a_ban_and_the_workspaces_own_path_meets_none():
    keys = {"scoring": "superset_ok", "deny_list": ["old/", "tmp"]}
    assert structured(f"{WORKSPACE}/a.py", "b.py", "old\\c.py", **keys).forbidden == ("old\\c.py",)
    oracle = Oracle(grep={"must_include": ["a/b.py"], "must_not_include": ["old/c.py"]})
    assert grade(oracle, "See a\\b.py, not old\\c.py").reason == "forbidden: old/c.py"


@pytest.mark.parametrize(
    ("stdout", "score", "metrics", "warning"),
    [
        ("", 0, {}, None),
        ('ran\r\n{"score": 0.5, "metrics": {"a": 4, "b": null}}\r\n\n', 0.5, {"a": 4}, None),
        ('{"score": 1}\n1 failed', 0, {}, None),
        ('{"passed": 3}', 0, {}, None),
        ('{"score": NaN, "metrics": {"a": 1}}', 0, {"a": 1}, "the score NaN"),
        ('{"score": true}', 0, {}, "the score true"),
        ('{"score": 0.2, "metrics": {"a": "4"}}', 0.2, {}, "the metric 'a'"),
        ("{'score': 0.5}", 0, {}, "not valid JSON"),
    ],
)
def test_a_commands_last_line_may_give_a_score(stdout, score, metrics, warning):
    result = grade_cmd(1, stdout, stdout)
    assert (result.passed, result.score, result.metrics) == (False, score, metrics)
    assert warning in result.warning if warning else result.warning is None


def test_a_failed_commands_reason_is_its_last_whole_lines():
    output = f"{'x' * 400}\n===== summary =====\n\x1b[31mFAILED\x1b[0m   test_a\n  ^^^^^^\n1 failed\n"
    assert grade_cmd(1, output, output).reason == "the command exited 1: summary\nFAILED test_a\n1 failed"
    assert grade_cmd(2, "", "x" * 400).reason == f"the command exited 2: {'x' * 300}…"


@pytest.mark.parametrize(("pass_at", "passed"), [(1, False), (0.7, False), (0.67, True), ("50%", True)])
def test_a_rubric_passes_at_a_share_of_its_criteria(pass_at, passed):
    oracle = RubricOracle(criteria=dict.fromkeys("abc", "Good"), pass_at=pass_at)
    reply = json.dumps({"criteria": {name: {"met": name != "c"} for name in "abcd"}})
    result = grade_rubric(oracle, read_reply(oracle.criteria, reply))
    assert (result.passed, result.score) == (passed, 2 / 3)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "[]",
        '{"criteria": [true]}',
        '{"criteria": {"a": {"met": "false"}}}',
        'The answer says {"criteria": {"a": {"met": true}}}, which is no argument.',
        '```\n{"criteria": {"a": {"met": true}}}\n```\nNo:\n```\n{"criteria": {"a": {"met": false}}}\n```',
    ],
)
def test_a_judges_reply_is_never_guessed_at(reply):
    with pytest.raises(UnreadableReplyError):
        read_reply({"a": "Good"}, reply)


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
