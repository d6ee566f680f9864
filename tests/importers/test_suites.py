"""`graphbench tasks import`."""

import json

import pytest
import yaml

from support.coding import CodingProject
from support.sweeps import PYTHON

JUDGE = """import json, sys
prompt = json.load(sys.stdin)["prompt"]
criteria = json.loads(prompt[prompt.rindex("\\n{\\n") :])["criteria"]
reply = {name: {"met": "one file" in text, "reason": "Read it."} for name, text in criteria.items()}
print(json.dumps({"type": "result", "text": json.dumps({"criteria": reply})}))"""
CASE = """\
name: write note
context: {scaffold_script: make.sh, add_dirs: [data, ../../../src]}
execution: {prompt: Write NOTE.md., max_turns: 6}
graders:
  - {name: made, type: file_exists, path: "*.md", weight: 2}
  - {name: scaffolded, type: file_exists, path: net.py}
  - {name: text, type: regex, target: {source: file, path: NOTE.md}, pattern: '(?<file>NET)\\.py', flags: i}
  - {name: skill, type: tool_used, tool: Skill}
  - {name: as-good, type: baseline, baseline_file: reference.jsonl}
  - {name: letters, type: regex, pattern: '\\p{L}'}
"""


@pytest.fixture
def project(tmp_path):
    project = CodingProject(tmp_path)
    (project.round.path / "tasks/fix.yaml").unlink()
    return project


def tasks(project):
    return {path.stem: yaml.safe_load(path.read_text()) for path in project.round.path.glob("tasks/*.yaml")}


def test_a_plugins_cases_run_on_any_agent_and_what_is_left_out_is_named(project):
    ran = project.folder / "ran"
    for name, text in {
        "note/case.yaml": CASE,
        "note/make.sh": f": > net.py; cat data/.seed || : > {ran}",
        "note/data/.seed": "1",
        "note/data/README.md": "[A link](nowhere.md)",
        "find/prompt.md": "\ufeff---\r\nruns: 3\r\n---\r\n\r\nWhere is retry?\r\n",
        "find/graders/names.md": "---\ntype: regex\nmatch: not_contains\n---\nsorry\n",
        "find/graders/clear.md": "---\ntype: llm\n---\nIt names one file.\n",
        "bare/prompt.md": "No grader.",
    }.items():
        project.write(f"plugin/evals/{name}", text)
    said = project.call("tasks", "import", "plugin", exits=1).stderr
    for part in (
        "grader as-good",
        "grader letters",
        "input ../../../src (it lies outside",
        "bare has no grader",
    ):
        assert part in said
    assert not ran.exists() and len(tasks(project)["write-note"]["not_imported"]) == 3
    assert "had 2 already" in project.call("tasks", "import", "plugin/evals", exits=1).stdout

    project.round.write("judge.py", JUDGE)
    judge = {"kind": "command", "command": [*PYTHON, "./judge.py"]}
    project.agents({"judge": judge}, writes="[ -e src ] || echo net.py > NOTE.md")
    assert "the grader as-good" in project.sweep().stderr
    scores = {record["task_id"]: record["score"] for record in project.records().values()}
    assert scores == {"find": 1, "write-note": 0.75}
    again = json.loads(project.call("regrade", "--yes", "--format", "json").stdout)
    assert [row["score"] for row in again] == [1, 0.75]
    assert "broken-link" not in project.call("check").stdout
    project.call("new")
    project.call("doctor")
    assert (project.round.path.with_name("v2") / "tasks/write-note/workspace/data/.seed").exists()


def test_a_skills_evals_bring_their_files(project):
    evals = [
        {
            "id": 1,
            "prompt": "Sum it.",
            "files": ["evals/a.csv", "evals/gone.csv"],
            "expectations": ["Says 3"],
            "assertions": ["Says 3", {"text": "Is short", "max_words": 5}],
        },
        {"id": 2, "prompt": "Chart it.", "expected_output": "A chart", "assertions": []},
    ]
    project.write("skill/evals/evals.json", json.dumps({"skill_name": "sums", "evals": evals}))
    project.write("skill/evals/a.csv", "1,2")
    said = project.call("tasks", "import", "skill").stderr
    assert "evals/gone.csv (there is no such file)" in said and "max_words of the assertion Is short" in said
    assert {name: task["oracle"]["checks"] for name, task in tasks(project).items()} == {
        "eval-1": [{"rubric": "Says 3"}, {"rubric": "Is short"}],
        "eval-2": [{"rubric": "A chart"}],
    }
    assert (project.round.path / "tasks/eval-1/workspace/evals/a.csv").read_text() == "1,2"
    assert "no evals.json" in project.call("tasks", "import", "src", exits=2).stderr


def test_real_suites_lose_no_grader(project, shared):
    if not (peer_results := shared / "peer-results").is_dir():
        pytest.skip("needs the suites in ../shared/peer-results")
    suite = peer_results / "skill-creator/kelet-integration/evals.json"
    project.call("tasks", "import", suite)
    project.call("tasks", "import", peer_results / "plugin-eval/locator")
    graders = {one["name"]: len(one["assertions"]) for one in json.loads(suite.read_text())["evals"]}
    made = tasks(project)
    counts = {name: len(task["oracle"]["checks"]) for name, task in made.items()}
    assert counts == graders | {"find-retry": 3, "api-error": 2, "write-note": 6}
    assert made["write-note"]["not_imported"] == ["the grader as-good (no check is like its type, baseline)"]
