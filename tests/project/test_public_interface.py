import json
import re
import subprocess
import sys

import pytest

import graphbench
from graphbench import GraphbenchError, Round, RunRecord, load_round, load_study

from support.studies import RoundFiles, cost_rule
from support.studies import graphbench as command

NAMES = ["GraphbenchError", "Round", "RunRecord", "generate_pages", "load_round", "load_study"]
ROUND_MEMBERS = ["benchmark", "calls", "findings", "frame", "name", "runs", "table", "verdict"]


def test_the_public_names_are_these_and_are_documented(checkout):
    assert graphbench.__all__ == NAMES
    assert all(callable(getattr(graphbench, name)) for name in NAMES)
    assert sorted(name for name in vars(Round) if not name.startswith("_")) == ROUND_MEMBERS
    manual = (checkout / "docs/reference/python.md").read_text()
    rows = " ".join(re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE))
    documented = set(re.findall(r"`([\w.]+)", rows))
    assert documented == set(NAMES) - {"Round"} | {f"Round.{name}" for name in ROUND_MEMBERS}


def test_a_round_gives_what_the_commands_print(tmp_path):
    files = RoundFiles(tmp_path).fill()
    files.config(rule=cost_rule())
    files.run(seed=3, verdict="error")
    files.write("runs/alpha/hybrid/t1/9.json", "{")
    loaded = load_round(files.path)
    assert [(one.benchmark, one.name) for one in load_study(files.study)] == [("graph", "v1")]
    assert len(loaded.runs) == len(loaded.frame()) == 13
    assert isinstance(loaded.runs[0], RunRecord)
    assert (loaded.runs[0].name, loaded.runs[0].outcome) == ("alpha/graph-only/t1/1", "pass")

    def printed(*arguments):
        return json.loads(command(*arguments, files.path, "--format", "json").stdout)

    assert loaded.table("primary").to_dict("records") == printed("aggregate", "--table", "primary")
    assert loaded.verdict() == printed("verdict")
    assert loaded.findings() == printed("check")
    assert loaded.findings()[0]["code"] == "unreadable"


def test_errors_share_one_root(tmp_path):
    files = RoundFiles(tmp_path)
    files.config(rule=cost_rule(metric="nonsense"))
    loaded = load_round(files.path)
    for call in (loaded.verdict, lambda: loaded.table("nonsense"), lambda: load_study(tmp_path / "absent")):
        with pytest.raises(GraphbenchError):
            call()


@pytest.mark.parametrize("group", [(), ("tasks",), ("codegraph",)])
def test_a_list_of_commands_cuts_no_description(group):
    listed = command(*group, "--help").stdout.split("Commands:")[1]
    assert listed.strip() and "..." not in listed


def test_help_imports_no_heavy_library():
    script = "import sys, graphbench.cli as cli; cli.main(['-h'], standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "aggregate" in done.stdout
    assert not {"pandas", "pydantic", "mkdocs", "mcp", "scipy", "rich"} & set(done.stdout.split())
