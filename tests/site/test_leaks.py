"""Nothing that one output of a build hides may be in another."""

import html
import json
import random
import re
import tempfile
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from graphbench.analysis.round import analyse_round
from graphbench.site.runs.withholding import record_without_agent_text

from support.planting import planted
from support.run_pages import KEY, readable
from support.sites import build_project, files_of, write_project
from support.studies import RoundFiles, conversation, cost_rule, graphbench

BLOCKS = "".join(
    f"<!-- graphbench: {block} -->\n<!-- /graphbench -->\n\n"
    for block in ("table failures", "verdict", "caveats")
)


def plant_in_runs(files, text):
    """Puts the text wherever an agent's words are stored."""
    files.fill(seeds=1)
    events = [
        {"type": "message", "text": text},
        {"type": "tool_call", "id": "a", "tool": "shell", "input": {"command": text}},
        {"type": "tool_result", "id": "a", "output": text, "is_error": True},
        *conversation([], json.dumps({"answer": [text]}, ensure_ascii=False)),
    ]
    quoted = {
        "diagnostic": text,
        "grader_output": text,
        "criteria": {"cause": {"met": False, "reason": text}},
        "command_failures": [{"command": text}],
        "permission_denials": [{"message": text}],
        "model_usage": {"m": {"output_tokens": 1, "last_words": text}},
        "solution": text,
    }
    files.task("t2", oracle={"structured": {"ground_truth": {"answer": ["a"]}}})
    files.run(verdict="fail", events=events, oracle_reason=text, **quoted)
    files.run(task="t2", verdict="fail", events=events)
    files.run(arm="hybrid", verdict="error", events=events, **quoted)
    files.write("runs/alpha/no-graph/t1/1.diff", f"--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+{text}\n")
    files.write("runs/_attempts/1.txt", text)
    files.write("RESULTS.md", f"# Results\n\n[An attempt](runs/_attempts/1.txt)\n\n{BLOCKS}")


def plant_everywhere(files, text):
    plant_in_runs(files, text)
    files.task("t1", prompt=text, note=text, oracle={"grep": {"must_include": [text]}})
    arms = {"no-graph": {"tools": ["files"]}, "graph-only": ["graph"]}
    arms["hybrid"] = {
        "tools": ["files", "graph"],
        "about": text,
        "system_prompt": text,
        "instructions": "./a.md",
    }
    files.config(arms=arms, seeds=1, rule=cost_rule() | {"question": text})
    files.write("amendments.yaml", json.dumps([{"reason": text, "exclude": {"runs": ["alpha/hybrid/t2/1"]}}]))
    files.write("a.md", text)
    files.write("notes.txt", text)
    files.write("METHOD.md", f"# Method\n\n## About {text}\n\n```\n{text}\n```\n\n[Notes](notes.txt)\n")


def outputs(root, **options):
    """Each file of the built site, as a reader could get at it."""
    site, _ = build_project(write_project(root, plugins=["search", {"graphbench": options}]))
    return {
        path: re.sub(
            r"(?:\x1b|\\+u001b|␛|�)\[[\d;]*[mK]", "", html.unescape(unquote(path + readable(content)))
        )
        for path, content in files_of(site).items()
        if not path.startswith(("assets/javascripts", "assets/stylesheets"))
    }


def holding(files, word):
    return [path for path, text in files.items() if word in text.lower()]


@settings(max_examples=3, deadline=None)
@example(KEY, [7, 30], "", "plain")
@given(
    st.sampled_from([KEY, "ghp_" + "Zx9Qw7Lm" * 5, "API_KEY=" + "Zx9Qw7Lm" * 4, "acme-" + "Zx9Qw7Lm" * 4]),
    st.lists(st.integers(1, 30), max_size=2),
    st.sampled_from(["", "é ", "x" * 100 + " "]),
    st.sampled_from(["plain", "packed"]),
)
def test_a_key_that_a_page_hides_is_in_no_output(key, coloured_at, before, run_pages):
    for place in sorted(coloured_at, reverse=True):
        key = f"{key[:place]}\x1b[01;31m\x1b[K{key[place:]}"
    with tempfile.TemporaryDirectory() as folder:
        plant_everywhere(RoundFiles(folder), f"{before}{key} canary")
        files = outputs(Path(folder), redact=[r"acme-\w+"], run_pages=run_pages)
    assert holding(files, "zx9qw") == []
    kinds = {Path(path).suffix for path in holding(files, "[redacted]")}
    assert kinds >= {".html", ".csv", ".json", ".js", ".txt"}


@pytest.mark.parametrize(("seed", "run_pages"), [(1, "plain"), (2, "packed")])
def test_secrets_in_random_syntaxes_and_names_are_in_no_output(tmp_path, seed, run_pages):
    chance = random.Random(seed)
    texts, secrets = zip(*(planted(chance) for _ in range(60)), strict=True)
    plant_everywhere(RoundFiles(tmp_path), "canary\n" + "\n".join(texts))
    files = outputs(tmp_path, run_pages=run_pages)
    assert len(holding(files, "canary")) > 8
    leaks = {text: holding(files, secret[-8:].lower()) for text, secret in zip(texts, secrets, strict=True)}
    assert {text: paths for text, paths in leaks.items() if paths} == {}


def test_a_name_from_one_home_path_is_hidden_in_every_output(tmp_path):
    files = RoundFiles(tmp_path)
    plant_everywhere(
        files, r"-rw-r--r-- 1 jane staff 9 a; USER=jane -Users-jane-x-proj /data/home/jane c:\users\jane"
    )
    files.run(arm="graph-only", events=conversation([("grep", "/Users/jane/proj/a.py")], "right.py"))
    built = outputs(tmp_path)
    assert holding(built, "jane") == []
    assert "benchmarks/graph/v1/tables/failures.csv" in holding(built, "user=[redacted]")


def test_an_account_named_like_an_agent_changes_no_address(tmp_path):
    RoundFiles(tmp_path).fill(seeds=1).run(events=conversation([("grep", "/home/alpha/a.py")], "right.py"))
    assert "benchmarks/graph/v1/runs/alpha/no-graph/t1/1.html" in outputs(tmp_path)


@pytest.mark.parametrize("transcripts", [True, False])
def test_without_transcripts_no_output_quotes_an_agent(tmp_path, transcripts):
    plant_in_runs(RoundFiles(tmp_path), "canary")
    built = outputs(tmp_path, transcripts=transcripts)
    assert bool(holding(built, "canary")) == transcripts
    record = json.loads(built[path := "benchmarks/graph/v1/runs/alpha/no-graph/t1/1.json"].removeprefix(path))
    assert (record["verdict"], record["input_tokens"], record["tool_calls"]) == ("fail", 90, {"shell": 1})
    assert record["criteria"]["cause"]["met"] is False


@pytest.mark.parametrize("state", ["current", "stale", "frozen and stale"])
def test_without_transcripts_a_refreshed_failures_table_quotes_no_agent(tmp_path, state):
    files = RoundFiles(tmp_path)
    plant_in_runs(files, "canary")
    assert graphbench("refresh", cwd=tmp_path).returncode == 0
    assert "canary" in (tmp_path / "benchmarks/graph/v1/RESULTS.md").read_text()
    if "stale" in state:
        files.run(verdict="fail", oracle_reason="another canary")
    if "frozen" in state:
        files.write("README.md", "# v1\n\nStatus: frozen\n")
    built = outputs(tmp_path, transcripts=False)
    assert holding(built, "canary") == []
    assert "table failures" in built["benchmarks/graph/v1/RESULTS.md.txt"]


def test_without_transcripts_a_pasted_failures_table_quotes_no_agent(tmp_path):
    files = RoundFiles(tmp_path)
    plant_in_runs(files, "canary | canary")
    printed = {
        form: graphbench("aggregate", "--table", "failures", "--format", form, cwd=tmp_path).stdout
        for form in ("md", "csv", "json")
    }
    assert all("canary" in text for text in printed.values())
    pasted = [
        printed["md"],
        printed["md"].replace("\\|", "|"),
        "".join(f"> {line}\n" for line in printed["md"].splitlines()),
        "Reason | Task\n--|--\ncanary | kept-task",
        printed["csv"],
        *(f"```\n{text}\n```" for text in printed.values()),
        "<table><tr><th>Task</th><th>Seed</th>\n<th>Reason</th></tr>\n<tr><td>canary</td></tr></table>",
        "[CSV](failures.csv) and [JSON](failures.json)",
        "The reason for each task and seed is in the kept-prose above.",
    ]
    files.write("failures.csv", printed["csv"])
    files.write("failures.json", printed["json"])
    files.write("RESULTS.md", "# Results\n\n" + "\n\n".join(pasted))
    built = outputs(tmp_path, transcripts=False)
    assert holding(built, "canary") == []
    page = built["benchmarks/graph/v1/RESULTS/index.html"]
    assert "kept-task" in page and "kept-prose" in page and "(withheld)" in page


@pytest.mark.parametrize("transcripts", [True, False])
def test_a_link_to_the_amendments_publishes_no_new_grade_as_it_is_stored(tmp_path, transcripts):
    files = RoundFiles(tmp_path).fill(seeds=1)
    said = f"canary {KEY[:9]}\x1b[31m{KEY[9:]}"
    grade = {"run": "alpha/no-graph/t1/1", "was": "pass", "outcome": "fail", "oracle_reason": said}
    files.write("amendments.yaml", yaml.safe_dump([{"reason": "A wrong oracle", "regrade": [grade]}]))
    files.write("RESULTS.md", "# Results\n\n[What changed](amendments.yaml)\n")
    built = outputs(tmp_path, transcripts=transcripts)
    assert holding(built, KEY[9:].lower()) == []
    assert bool(holding(built, "canary")) == transcripts
    assert re.search(r"<a [^>]*>What changed", built["benchmarks/graph/v1/RESULTS/index.html"])


def test_the_orbit_records_lose_their_commands_and_keep_their_numbers(orbit):
    runs = analyse_round(orbit / "benchmarks/graph/v3")[1].stored.runs
    assert any(run.record.model_extra["command_failures"] for run in runs)
    for run in runs:
        shown = record_without_agent_text(run.record)
        assert shown.keys().isdisjoint({"command_failures", "permission_denials", "diagnostic"})
        assert shown["output_tokens"] == run.record.output_tokens


def test_without_transcripts_a_pasted_causes_table_quotes_no_agent(tmp_path):
    files = RoundFiles(tmp_path).fill(seeds=1)
    files.run(verdict="fail", oracle_reason="extra: canary")
    printed = [
        graphbench("aggregate", "--table", "causes", "--format", form, cwd=tmp_path).stdout
        for form in ("md", "csv", "json")
    ]
    assert all("canary" in text for text in printed)
    files.write("causes.csv", printed[1])
    pasted = [printed[0], *(f"```\n{text}\n```" for text in printed), "[CSV](causes.csv)"]
    files.write("RESULTS.md", "# Results\n\n" + "\n\n".join([*pasted, "Each arm and task has a kept-cause."]))
    built = outputs(tmp_path, transcripts=False)
    assert holding(built, "canary") == [] and holding(built, "kept-cause")
