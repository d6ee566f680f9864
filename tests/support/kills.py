"""Killing sweeps at random instants, and checking the round after the same command has been run again."""

import json
import random
import shutil
import signal
import time

from graphbench.analysis.round import analyse_round
from graphbench.checks.registry import round_findings
from graphbench.checks.trust import trust_in

from support.sweeps import Project, wait_until

RUNS = 12
_RESULT = json.dumps({"type": "result", "text": "right.py", "usage": {"input_tokens": 9, "output_tokens": 9}})
_ALWAYS_THERE = {"ceiling", "grep-solvable", "unbilled", "unconfined", "missing-section"}


def kill_and_resume(folder, *, times, seed):
    """Yields, for each kill, how many runs were stored when it struck. Every third one strikes a retry."""
    project, dice = Project(folder, tasks=("t1", "t2", "t3")), random.Random(seed)
    broken = project.folder / "broken"
    # As quick as an agent can be, so that the time goes into storing its runs.
    agent = {"kind": "command", "command": ["sh", "-c", f"test ! -e {broken} && echo '{_RESULT}'"]}
    project.only_files(seeds=RUNS // 3, providers={"mine": agent})
    command = ("--jobs", 2, "--retry-errors")

    with project.started(*command) as sweep:
        wait_until(project.runs.exists)
        began = time.monotonic()
        sweep.communicate()
        storing = time.monotonic() - began
    shutil.rmtree(project.runs)
    broken.touch()
    for task in ("t1", "t2"):
        project.call("run", "--arm", "no-graph", "--task", task, exits=1)
    broken.unlink()
    errors = shutil.move(project.runs, project.folder / "errors")

    kills = 0
    while kills < times:
        if kills % 3 == 2:
            shutil.copytree(errors, project.runs)
        earlier = _sweep_folders(project)
        with project.started(*command) as sweep:
            while _sweep_folders(project) == earlier and sweep.poll() is None:  # nothing is written before
                time.sleep(0.001)
            time.sleep(dice.uniform(0, storing))
            sweep.kill()
            sweep.communicate()
        if sweep.returncode == -signal.SIGKILL:
            kills += 1
            yield _resume(project, command)
        shutil.rmtree(project.runs)


def _sweep_folders(project):
    return set(project.runs.glob("_sweeps/*/*"))


def _resume(project, command):
    study, analysis = analyse_round(project.round.path)
    assert not (errors := [one for one in round_findings(study, analysis) if one.severity == "error"]), errors
    stored = _passes(analysis)
    project.sweep(*command)
    study, analysis = analyse_round(project.round.path)
    findings = round_findings(study, analysis)
    assert not (unexpected := [one for one in findings if one.code not in _ALWAYS_THERE]), unexpected
    assert trust_in(analysis, findings).journal == "intact"
    after = _passes(analysis)
    assert stored <= after and len(after) == len(analysis.stored.runs) == RUNS
    return len(stored)


def _passes(analysis):
    lines = (line for own in analysis.stored.journalled.values() for line in own)
    return {line.entry.record_hash for line in lines if line.entry.outcome == "pass"}
