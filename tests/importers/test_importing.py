"""Naming, pairing and adding to a round, whatever the format."""

import importlib
import os
import re
import shlex
import subprocess
import sys

import pytest

from graphbench import load_round
from graphbench.importers.formats import FORMATS
from graphbench.importers.formats.table import FIELDS

from support.imports import harbor_job, harbor_trial, inspect_log, inspect_sample
from support.studies import graphbench


def two_arms(importer, first=("a", "b"), second=("a", "b"), **changes):
    plain = harbor_job(importer, "plain", *(harbor_trial(task, 0) for task in first))
    skill = harbor_job(importer, "skill", *(harbor_trial(task, **changes) for task in second))
    for trial in skill.iterdir():
        importer.write(
            trial / "agent/trajectory.json", {"steps": [{"source": "agent", "message": trial.name}]}
        )
    return f"plain={plain}", f"skill={skill}"


def paired_tasks(importer):
    return load_round(importer.round).table("effects")["tasks"].tolist()


def test_two_commands_give_a_site(importer):
    arms = two_arms(importer)
    done = graphbench("import", *arms, "--into", "v1", cwd=importer.folder)
    assert done.stdout.splitlines() == [
        "Imported 4 runs into benchmarks/imported/v1:",
        "  plain (the baseline): 2 runs; 0 pass, 2 fail, 0 error",
        "  skill: 2 runs; 2 pass, 0 fail, 0 error",
    ]
    assert done.stderr.endswith("Next: graphbench serve\n")
    built = graphbench("build", "--strict", "--out", "site", cwd=importer.folder)
    assert built.returncode == 0, built.stderr
    stored = b"".join(filter(None, importer.contents().values()))
    assert str(importer.folder).encode() not in stored


def test_a_dry_run_writes_nothing(importer):
    assert "Would import 4 runs" in importer.refused(*two_arms(importer), "--dry-run", exits=0)


def test_more_files_add_repeats_and_leave_the_rest_alone(importer):
    arms = two_arms(importer)
    importer(arms[0])
    settings = importer.round / "round.yaml"
    settings.write_bytes(b"# Mine.\r\nformat: 1")
    before = {path: data for path, data in importer.contents().items() if path != settings}
    harbor_job(
        importer, "plain", harbor_trial("a", name="y", minute=9), harbor_trial("a", 0.5, name="z", minute=5)
    )
    assert "Imported 4 runs" in importer(*arms)
    assert before.items() <= importer.contents().items()
    assert [importer.records[f"plain/a/{seed}"].score for seed in (1, 2, 3)] == [0, 0.5, 1]
    assert settings.read_bytes() == b"# Mine.\r\nformat: 1\r\nbaseline: plain\r\n"
    assert [one for one in load_round(importer.round).findings() if one["severity"] == "error"] == []


def test_a_conflict_is_refused_whole(importer):
    plain, skill = two_arms(importer)
    importer(plain)
    assert "its arm is other here and plain there" in importer.refused(
        skill, plain.replace("plain=", "other=")
    )
    harbor_job(importer, "plain", harbor_trial("b", 1))
    said = importer.refused(skill, plain)
    assert "the stored run m1/plain/b/1, but its outcome is pass here and fail there" in said


def test_a_round_that_is_frozen_or_swept_takes_no_import(importer):
    arms = two_arms(importer)
    importer.write("benchmarks/mine/v1/round.yaml", "format: 1\nproviders: [claude]\n")
    assert "sweeps fill it" in importer.refused(*arms)
    importer.write("benchmarks/mine/v1/round.yaml", "format: 1\n")
    importer.write("benchmarks/mine/v1/freeze.json", {"format": 1, "files": {}})
    assert "the round is frozen" in importer.refused(*arms)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--baseline", "plan"], "Did you mean 'plain'?"),
        (["--column", "task=id"], "--column does not apply to harbor"),
        (["--column", "task"], "expected FIELD=NAME"),
        (["x=absent"], "absent: there is no such file or folder"),
    ],
)
def test_a_wrong_call(importer, flags, message):
    assert message in importer.refused(*two_arms(importer), *flags, exits=2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("plain/fix-a", "plain/fix-b"), ("skill/fix-a", "skill/fix-b")),
        (("plain-fix-a", "plain-fix-b"), ("with_skill_fix-a", "with_skill_fix-b")),
        (("fix-a", "fix-b"), ("skill-fix-a", "skill-fix-b", "skill-add-c")),
    ],
)
def test_renamed_tasks_are_paired_on_request(importer, first, second):
    arms = two_arms(importer, first, second)
    said = importer(*arms, "--dry-run")
    assert "cannot be paired" in said
    assert "with --strip-task-prefix, they would share 2" in said
    importer(*arms, "--strip-task-prefix")
    assert {"fix-a", "fix-b"} <= set(importer.stored.tasks)
    assert paired_tasks(importer) == [2]


def test_stripping_is_not_suggested_where_it_would_not_help_and_never_merges_two_tasks(importer):
    arms = two_arms(importer, ("x/a", "y/a"), ("b", "c"))
    assert "--strip-task-prefix" not in importer(*arms, "--dry-run")
    harbor_job(importer, "plain", harbor_trial("x/a", name="x"))
    assert "x/a of plain are both a" in importer.refused(*arms, "--strip-task-prefix")


def test_arms_that_differ_in_their_model_are_still_paired(importer):
    importer(*two_arms(importer, model="m2"))
    assert {(one.provider, one.model) for one in importer.records.values()} == {
        ("harbor", "m1"),
        ("harbor", "m2"),
    }
    assert paired_tasks(importer) == [2]


def test_a_later_arm_on_another_model_is_said_to_be_unpaired(importer):
    plain, skill = two_arms(importer, model="m2")
    importer(plain)
    assert "skill ran on m2 and plain on m1, so they cannot be paired" in importer(skill, "--dry-run")
    importer(skill, "--provider", "m1")
    assert paired_tasks(importer) == [2]


def test_without_names_models_become_arms_and_other_settings_are_not_pooled(importer):
    importer(harbor_job(importer, "job", harbor_trial("a"), harbor_trial("a", model="m2")))
    assert list(importer.records) == ["m1/a/1", "m2/a/1"]
    importer.round = importer.round.with_name("v2")
    importer(harbor_job(importer, "first", harbor_trial("a")))
    said = importer(
        harbor_job(importer, "second", harbor_trial("a", config={"agent": {"skills": ["./mine"]}}))
    )
    assert "with other settings became the arm coder-2" in said
    assert list(importer.records) == ["coder/a/1", "coder-2/a/1"]


def test_two_sets_of_tasks_with_the_same_ids_stay_apart(importer):
    def log(task, solver, question):
        return importer.write(
            f"{task}{solver}.json", inspect_log([inspect_sample(1, input=question)], task=task, solver=solver)
        )

    importer(log("sums", "generate", "1 + 1?"), log("sums_with_tool", "react", "1 + 1?"))
    importer(log("rivers", "generate", "The longest?"))
    importer(log("rivers", "react", "The longest?"))
    assert {name: task.prompt for name, task in importer.stored.tasks.items()} == {
        "1": "1 + 1?",
        "rivers/1": "The longest?",
    }
    assert paired_tasks(importer) == [2]


KILLED = """
import os, sys
from graphbench.cli import main
left = int(sys.argv.pop(1))
def count(event, arguments):
    global left
    is_write = event in ("os.rename", "os.mkdir") or (event == "open" and arguments[2] & os.O_CREAT)
    if is_write and "benchmarks" in str(arguments[0]) and (left := left - 1) < 0:
        os._exit(9)
sys.addaudithook(count)
main()
"""


@pytest.mark.parametrize("writes", range(4, 50, 6))
def test_a_killed_import_is_finished_by_the_same_command(importer, writes):
    arms = two_arms(importer)
    command = [sys.executable, "-c", KILLED, str(writes), "import", *arms, "--into", importer.round]
    killed = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    assert killed.returncode == 9
    importer(*arms)
    assert list(importer.records) == ["plain/a/1", "plain/b/1", "skill/a/1", "skill/b/1"]
    assert importer.transcript("skill/b/1").answer.startswith("b__")
    assert [one for one in load_round(importer.round).findings() if one["severity"] == "error"] == []
    assert [path for path in importer.contents() if path.name.startswith(".")] == []


def test_the_help_lists_every_format():
    assert tuple(FORMATS) == importlib.import_module("graphbench.cli.import").FORMAT_NAMES


def test_the_guide_s_commands_print_what_it_shows(importer, checkout):
    guide = (checkout / "docs/guides/import.md").read_text()
    harbor_job(importer, "jobs/without-skill", harbor_trial("a", 0), harbor_trial("b", 0))
    harbor_job(importer, "jobs/with-skill", harbor_trial("a"), harbor_trial("b"))
    importer.write("runs.csv", re.search(r"```csv\n(.*?)```", guide, re.DOTALL)[1])
    examples = re.findall(r"^\$ graphbench (import .*)\n((?:[^$`].*\n)+)", guide, re.MULTILINE)
    assert len(examples) == 2
    for command, shown in examples:
        assert graphbench(*shlex.split(command), cwd=importer.folder).stdout == shown
    with (importer.folder / "benchmarks/my-skill/v1/round.yaml").open("a") as settings:
        settings.write(re.search(r"```yaml\n(.*?)```", guide, re.DOTALL)[1])
    assert graphbench("check", cwd=importer.folder).returncode == 0
    assert [name for name in FIELDS if f"`{name}`" not in guide] == []


def test_a_folder_that_holds_the_study_can_be_imported_again(importer):
    importer.write("runs.csv", "task,outcome\na,pass\n")
    importer(importer.folder)
    assert "Imported 0 runs" in importer.refused(importer.folder, exits=0)
