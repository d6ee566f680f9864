"""An effect is added by editing one file of a copy of the package, as a contributor would."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import graphbench

from support.sites import BuiltPage
from support.studies import RoundFiles, cost_rule

LAST = '    )\n}\n"""In the order of an answer.'
NEW = """Measure("call_ratio", "tool calls", "median_tool_calls", Words("terser", "made fewer calls"),
    Words("chattier", "made more calls")),
"""
COMMANDS = """
import json, sys
from graphbench.cli import main
for arguments in json.loads(sys.argv[1]):
    assert not main(arguments, standalone_mode=False)
"""


def test_it_appears_in_tables_rules_the_verdict_charts_and_markers(tmp_path):
    package = shutil.copytree(Path(graphbench.__file__).parent, tmp_path / "code/graphbench")
    source = package / "analysis/measuring/effects.py"
    source.write_text(source.read_text(encoding="utf-8").replace(LAST, NEW + LAST), encoding="utf-8")
    files = RoundFiles(tmp_path)
    rule = cost_rule(metric="call_ratio_high", at_most=1, require=[])
    files.config(arms={"no-graph": ["files"], "graph-only": ["graph"]}, rule=rule)
    for number, calls in enumerate((9, 10, 10, 10, 10, 11)):
        files.task(f"t{number}")
        files.run(task=f"t{number}", tool_calls={"grep": calls})
        files.run(arm="graph-only", task=f"t{number}", tool_calls={"mcp__graph__search": 5})
    prose = files.write("RESULTS.md", "# R\n\nIt made **?**<!-- = call_ratio arm=graph-only --> the calls.\n")

    round_ = str(files.path)
    commands = [
        ["aggregate", round_, "--table", "effects"],
        ["verdict", round_],
        ["refresh", round_],
        ["build", str(files.study), "--out", "site"],
    ]
    done = subprocess.run(
        [sys.executable, "-c", COMMANDS, json.dumps(commands)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "| call_ratio | call_ratio_low | call_ratio_high |" in done.stdout
    assert "**Verdict: retain.**" in done.stdout
    assert "tool calls 0.50× (0.47× to 0.54×), terser" in done.stdout
    assert "**0.50×**" in prose.read_text(encoding="utf-8")
    assert "terser" in BuiltPage(tmp_path / "site", "benchmarks/graph/v1/").text
    assert "“graph-only” made fewer calls than “no-graph”" in BuiltPage(tmp_path / "site", "benchmarks/").text
