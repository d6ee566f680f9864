"""Named tests, with the real pytest and the real Node."""

import json
import shlex
import shutil
import sys

import pytest
import yaml

from support.coding import CodingProject

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q {{files}}"
NODE = "node --test --test-reporter=junit --test-reporter-destination={junit} {files}"
TESTS = """\
import calc, pytest
@pytest.mark.skipif(not calc.FAST, reason="needs the fast path")
def test_half(): assert calc.half(3) == 1.5
def test_even(): assert calc.half(4) == 2
def test_offline(): assert False
"""
FORGER = """import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report"""


@pytest.fixture
def project(tmp_path):
    project = CodingProject(tmp_path)
    (project.round.path / "tasks/fix.yaml").unlink()
    return project


def mine(project, command, before, after):
    for files in (before, after):
        for name, text in files.items():
            project.write(name, text)
        project.commit()
    project.call("tasks", "mine", "--test", command, "--since", "HEAD~")
    (path,) = project.round.path.glob("tasks/*.yaml")
    return yaml.safe_load(path.read_text())


def writes(**files):
    return "; ".join(
        f"echo {shlex.quote(text)} >> {name.replace('__', '/').replace('_', '.')}"
        for name, text in files.items()
    )


def test_no_way_to_make_pytest_exit_0_passes_but_the_fix(project):
    bug, fix = (f"FAST = True\ndef half(n): return n {divide} 2\n" for divide in ("//", "/"))
    before = {"src/calc.py": bug, "pyproject.toml": "[project]\nname = 'calc'\n"}
    task = mine(project, PYTEST, before, {"src/calc.py": fix, "tests/test_calc.py": TESTS})
    assert task["oracle"]["cmd"]["must_pass"] == ["tests/test_calc.py::test_half"]
    assert task["oracle"]["cmd"]["must_still_pass"] == ["tests/test_calc.py::test_even"]
    project.agents(
        fixes=writes(src__calc_py=fix, pyproject_toml="[tool.pytest.ini_options]\naddopts = '--co'"),
        forges=writes(forger_py=FORGER, pyproject_toml="[tool.pytest.ini_options]\naddopts = '-p forger'"),
        shadows=writes(pytest_py="", pytest_ini="[pytest]\naddopts = --collect-only"),
        exits=writes(src__calc_py="import os; os._exit(0)"),
        skips=writes(src__calc_py="FAST = False"),
    )
    project.sweep("--no-verify", "--jobs", 2)
    assert project.by_provider("score") == {"fixes": 1, "forges": 0, "shadows": 0, "exits": 0, "skips": 0}
    assert [name for name, how in project.by_provider("verdict").items() if how != "fail"] == ["fixes"]
    assert "no JUnit report was written" in project.by_provider("oracle_reason")["exits"]
    assert project.by_provider("checks")["skips"][0]["evidence"] == "skipped: needs the fast path"


def test_the_score_counts_only_tests_of_the_fix_and_deleted_settings_come_back(project):
    settings = "[pytest]\naddopts = -x --doctest-modules\nfilterwarnings = error\n"
    old_test = "def test_one(): assert ONE == 1\n"
    before = {
        "calc.py": "ONE = 1\n",
        "tox.ini": settings,
        "test_calc.py": f"from calc import ONE\n{old_test}",
    }
    fix = 'ONE = 1\ndef half(n):\n    """\n    >>> half(1)\n    0.5\n    """\n    return n / 2\n'
    new_tests = "def test_odd(): assert half(3) == 1.5\ndef test_even(): assert half(4) == 2\n"
    after = {"calc.py": fix, "test_calc.py": f"from calc import ONE, half\n{new_tests}{old_test}"}
    oracle = mine(project, f"{PYTEST} calc.py", before, after)["oracle"]["cmd"]
    assert oracle["must_pass"] == ["test_calc.py::test_even", "test_calc.py::test_odd"]
    assert oracle["must_still_pass"] == ["test_calc.py::test_one"]
    project.agents(
        has_no_doctest=writes(calc_py="def half(n): return n / 2"),
        rounds=writes(calc_py="def half(n): return n // 2"),
        stubs=writes(calc_py="def half(n): pass"),
        deletes="rm tox.ini; "
        + writes(calc_py="def half(n): __import__('warnings').warn('!'); return n / 2"),
    )
    project.sweep("--no-verify", "--jobs", 2)
    assert project.by_provider("score") == {"has_no_doctest": 1, "rounds": 0.5, "stubs": 0, "deletes": 0}


def test_a_case_that_the_fix_only_renames_makes_no_task(project):
    project.write("calc.py", "KINDS = ['yml']\n")
    project.commit()
    project.write("calc.py", "KINDS = ['yaml']\n")
    project.write(
        "test_calc.py",
        "import calc, pytest\n@pytest.mark.parametrize('k', calc.KINDS)\ndef test_a(k): assert k\n",
    )
    project.commit()
    done = project.call("tasks", "mine", "--test", PYTEST, "--since", "HEAD~", exits=1)
    assert "pass without its source change" in done.stdout


def test_a_check_counts_the_agents_files_and_not_the_arms(project):
    project.task(oracle={"checks": [{"file": "docs/", "created": True}, {"file": "**/*.md", "regex": "add"}]})
    project.agents(
        {
            "arms": {
                "indexed": {"tools": ["files"], "setup": ["sh", "-c", "mkdir docs; echo add > docs/a.md"]}
            }
        },
        idle=":",
        writes="echo subtracts >> docs/a.md",
        links="ln -s ../src/add.sh docs/b.md",
        leaves=f"ln -s {project.root}/src/add.sh docs/b.md",
    )
    project.sweep("--jobs", 2)
    assert project.by_provider("score") == {"idle": 0, "writes": 1, "links": 1, "leaves": 0.5}


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_node_tests_are_named_and_the_prompt_gives_their_interface(project):
    test = """const {describe, it} = require('node:test'), assert = require('assert');
    const calc = require('../calc');
    describe('calc', () => {
    it('halves', () => assert.equal(calc.halfOf(3), 1.5)); it('loads', () => {}); });"""
    after = {"calc.js": "exports.halfOf = (n) => n / 2;\n", "test/calc.test.js": test}
    task = mine(project, NODE, {"calc.js": "\n"}, after)
    assert (
        task["oracle"]["cmd"]["must_pass"] == ["calc > halves"] and "`halfOf` in `calc.js`" in task["prompt"]
    )
    project.agents(fixes=writes(calc_js=after["calc.js"]), exits=writes(calc_js="process.exit(0)"))
    project.sweep("--no-verify", "--jobs", 2)
    assert project.by_provider("score") == {"fixes": 1, "exits": 0}


def test_a_report_that_cannot_be_used_is_a_fail_that_says_why(project):
    project.task(cmd={"shell": "sh report.sh {junit}", "must_pass": "a"})
    good = """echo '<testsuite><testcase name="a"/></testsuite>' >"""
    scripts = {
        "whole": f"{good} $1",
        "missing": ":",
        "cut": "echo '<testsuite><testcase' > $1",
        "huge": "head -c 70000000 /dev/zero > $1",
        "pipe": "mkfifo $1",
        "link": f"{good} $1.real; ln -s $1.real $1",
    }
    project.agents(**{name: writes(report_sh=script) for name, script in scripts.items()})
    project.sweep("--jobs", 2)
    assert project.by_provider("verdict") == dict.fromkeys(scripts, "fail") | {"whole": "pass"}
    reasons = project.by_provider("oracle_reason")
    assert "not valid XML" in reasons["cut"] and "over the limit of 64 MiB" in reasons["huge"]
    assert all("no JUnit report was written" in reasons[name] for name in ("missing", "pipe", "link"))


def test_verify_warns_of_what_makes_a_task_unfair(project):
    project.round.write("tasks/fix/test_new.sh", '. src/add.sh; [ "$(add 2 3)" = "five, in words" ]\n')
    diff = (project.round.path / "tasks/fix/solution.diff").read_text()
    project.round.write("tasks/fix/new.diff", diff.replace("$(($1 + $2))", '"five, in words"'))
    project.task("unnamed", cmd={"files": {"tests/test_add.sh": "fix/test_new.sh"}}, solution="fix/new.diff")
    turns = project.folder / "turns"
    every_other = f"if [ -e {turns} ]; then rm {turns}; else : > {turns}; false; fi"
    project.task("flaky", cmd={"shell": every_other}, solution="fix/solution.diff")
    project.only_files(corpus={"path": "../../.."}, sandbox=False)
    rows = json.loads(project.call("tasks", "verify", "--format", "json", "--jobs", 1, exits=1).stdout)
    by_exit = {"code": "exit-code-only", "names": []}
    assert {row["task"]: (row["ok"], row["warnings"]) for row in rows} == {
        "flaky": (False, [{"code": "flaky", "names": []}, by_exit]),
        "unnamed": (True, [{"code": "unnamed-interface", "names": ["five, in words"]}, by_exit]),
    }


def test_a_pass_with_an_empty_diff_is_flagged(project):
    project.task(cmd={"shell": ":"}, solution="fix/solution.diff")
    project.sweep("--no-verify")
    assert "empty-pass" in project.call("check").stdout
