"""A sweep of a round whose runs were removed or excluded."""

import subprocess
import sys

from graphbench.model.amendments import Amendment
from graphbench.store.rounds import read_round


def exclude(project, **what):
    read_round(project.round.path).amend(Amendment(reason="It is unfair.", exclude=what))


def test_a_sweep_warns_before_it_does_a_stored_run_again(project):
    project.only_files({"on_start": {"2": {"crash": "no luck"}}}, seeds=2)
    project.sweep(exits=1)
    assert "had been stored" not in project.sweep("--retry-errors").stderr
    project.record_files()["mine/no-graph/t1/2"].unlink()
    for flags in (["--dry-run"], []):
        said = project.sweep(*flags).stderr
        assert "warning: 1 run had been stored and will be done again: mine/no-graph/t1/2." in said
        assert "graphbench exclude --run mine/no-graph/t1/2 --reason" in said


def test_what_is_excluded_is_not_run_and_may_be_broken(project):
    project.round.task("t2")
    project.only_files(seeds=2)
    project.sweep("--n", 1)
    project.round.task("t2", prompt=" ")
    exclude(project, tasks=["t2"], runs=["mine/no-graph/t1/2"])
    assert "Skipping 3 runs that amendments.yaml excludes" in project.sweep("--retry-errors").stderr
    assert "Skipping 1 run" in project.call("run", "no-graph", "t1", 2).stderr
    assert len(project.starts()) == 2


def test_without_posix_the_commands_that_run_things_say_so_in_a_line(project):
    script = "import sys, subprocess; sys.modules['fcntl'] = None; from graphbench.cli import main; main()"
    for verb in (["sweep"], ["doctor"], ["run", "no-graph", "t1", "1"]):
        command = [sys.executable, "-c", script, *verb]
        done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "needs a POSIX system" in done.stderr
