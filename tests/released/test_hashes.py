"""Hashes that users have stored. Each literal is what commit aff9f64 gives: never change one."""

import pytest

from graphbench.harness.planning.corpus import File, Snapshot
from graphbench.model.hashes import content_hash, launch_hash
from graphbench.store.rounds import read_round

from support.studies import RoundFiles

ROUND = """\
format: 1
server: {name: index, command: [my-server, "{workspace}"], env: {LEVEL: "2"}}
providers:
  bare: {kind: scripted}
  tuned: {kind: codex, effort: high, command: [./agent, -v], env: {KEY: "${MINE}"}, options: {a: [1, é]}}
arms: {plain: [files], only: [graph], both: [graph, files], none: []}
baseline: plain
rule:
  question: Keep it?
  if_met: keep
  otherwise: drop
  criteria:
    cost:
      metric: median_total_tokens
      where: {arm: only}
      relative_to: {arm: plain}
      at_most: 1.3x
      require: [{all: provider}, {at_least: 80.0 %, of: task}]
    quality: {metric: pass_rate, at_least: 20%, require: []}
  readings: {loose: {cost: [{any: task}]}}
"""
TASKS = {
    "bare": "class: locate",
    "grep": "prompt: ' Où?\n'\noracle: {grep: {must_include: [a.py], must_not_include: b.py}}",
    "cmd": "prompt: Fix it.\noracle: {cmd: {shell: make test, cwd: sub}}",
    "structured": """\
prompt: List them.
query: {kind: callers, of: [x, 1]}
oracle:
  structured:
    ground_truth: {answer: [a, b], checked_by: a script}
    scoring: superset_ok
    case_sensitive: true
    deny_list: [c, {pattern: d, reason: a namesake}]
""",
    "unknown-kind": "prompt: Explain.\noracle: {judge: {rubric: be kind}}",
    "prose-rubric": "prompt: Explain.\noracle: {rubric: be kind}",
    "noted-oracle": "prompt: Where?\noracle: {grep: {must_include: a}, rubric: see the wiki}",
    "own-keys": "prompt: Fix it.\noracle: {cmd: {shell: x}}\nsolution: some prose\ncorpus: linux\nedits: few",
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    files = RoundFiles(tmp_path_factory.mktemp("study"))
    files.write("round.yaml", ROUND)
    for name, text in TASKS.items():
        files.write(f"tasks/{name}.yaml", text)
    stored = read_round(files.path)
    assert stored.problems == ()
    return stored


def test_task_hashes(stored):
    assert stored.task_hashes == {
        "bare": "a14ee99c1d9d65a33eb4f37a852543706d325ede39e354c49be77b8732cbf825",
        "cmd": "8a0f122f139a157966de1831dd6338b17ce5db42507fcfbf5a7eaa8b2e8d9884",
        "grep": "442ef5887e5b2d18f14fc765d720058c5404412cfd81513fbb484057cf26671f",
        "noted-oracle": "90ac8ee4f62385070f440c67719762edd3db4f8a0c8d92b2f4a170ad13c40829",
        "own-keys": "00f300bc6f6be8bad3390ac9aa93a910ce9a484785fbdca50487b953c129714c",
        "prose-rubric": "1f9c718fe3597fa08e6cef39d85c39ef181f626a05f7caec85aec773bb92774c",
        "structured": "d3b9ac03f0036c04a8987af9248268c6dd61899fa0bd1ea344e6e3a3d62cc795",
        "unknown-kind": "32f2117ecaeb6e271da91bb97f31fdd6651c20aa266f6efb208cb8c137536eaa",
    }


@pytest.mark.parametrize(("name", "edits"), [("grep", "false"), ("cmd", "true")])
def test_a_key_that_changes_nothing_leaves_the_hash(stored, tmp_path, name, edits):
    files = RoundFiles(tmp_path)
    files.write(f"tasks/{name}.yaml", f"{TASKS[name]}\nedits: {edits}")
    assert read_round(files.path).task_hashes[name] == stored.task_hashes[name]


def test_rule_hash(stored):
    assert stored.rule_hash == "19becd981a3dfd5d046b5a5826609f1591dfe5ff3ca4fcbb31a8c15dce5df845"


def test_setup_hashes(stored):
    found = {
        f"{name}/{arm}": stored.setup_hash(provider, arm)
        for name, provider in stored.config.providers.items()
        for arm in stored.plan.arms
    }
    assert found == {
        "bare/plain": "7c59f28571bde78e5f3c63a146a8652827fd63bfa8cbef7bbe7429ee59e1c147",
        "bare/only": "bd0209efa49686479538b28ebe7d3d22dd533fad9a6de00b95e400f9c4908fcd",
        "bare/both": "5ee94ae5be9c2223f6af899ff7177f528de0ce8873f7d3ab743a68537ab7b58f",
        "bare/none": "7461781fa6b7ab7d4015aecb4700f43c22f1ec31d3302e11910ea988b71097c4",
        "tuned/plain": "3366387dc1d31f224dc90f2944dcc7a062a30104fe8775b8c26f133d7b84c6a7",
        "tuned/only": "2ee890e6e80efff34543c7627d776f40b29f5b65a8660bf3c891bf01f2cd8216",
        "tuned/both": "b101faefbe45b9f59c118a20852963f0f71aaacca025589ce983db230ac9e1d2",
        "tuned/none": "32746c8bd69f93b5c0c2ca1606f7706bf84e6f134929f15eb72c05ac7b1e82ab",
    }


def test_launch_hashes(stored):
    assert {name: launch_hash(provider) for name, provider in stored.config.providers.items()} == {
        "bare": "ea6361c62ad1570ba731fb16219c068f73fe50de2f2edd9cefada568361b9060",
        "tuned": "90bb7d40477892a5ca8969a4d1b8a03013af70ceb383ce8ac8ee9d8766dea45a",
    }


def test_corpus_hash():
    files = {"a.py": File("file", b"x\r\n"), "bin/é": File("program", b"#!"), "to": File("link", b"a.py")}
    assert Snapshot(files).digest == "7227345b74fb7a8e00bfae47000b4bd2eff803e0bb28d67a7375d6f50c269515"


@pytest.mark.parametrize("data", [b"a\nb\rc\n", b"a\r\nb\rc\r\n", b"a\r\r\nb\rc\n"])
def test_seal_hash(data):
    assert content_hash(data) == "6f52afe4d39e9cf2a7c126277dd775264d5d47ac6af9ed8c6d2040c1839c45aa"
