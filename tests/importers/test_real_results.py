"""Other people's real result files, read in place, against the totals that come with them."""

import json
import shutil
from collections import Counter

import pytest

from graphbench import load_round
from graphbench.transcripts.neutral import Message

from support.imports import harbor_job, harbor_trial
from support.studies import graphbench

TABLE_COLUMNS = "arm=mode task=eval_id seed=run score=pass_rate wall_seconds=wall_s"
FORMATS = ("harbor", "inspect", "promptfoo", "swebench", "table")


@pytest.fixture(scope="module")
def results(shared):
    if not (shared / "peer-results").is_dir():
        pytest.skip("needs the result files in ../shared/peer-results")
    return shared / "peer-results"


def expected_arms(folder):
    return json.loads((folder / "expected.json").read_text())["arms"]


def arguments(folder):
    if folder.parent.name == "table":
        return [folder, *(f"--column={pair}" for pair in TABLE_COLUMNS.split())]
    places = {arm["arm"]: arm.get("file") or arm.get("folder") for arm in expected_arms(folder)}
    return [f"{arm}={folder / place}" for arm, place in places.items() if place] or [folder]


def summed(values):
    known = [value for value in values if value is not None]
    return pytest.approx(sum(known), abs=1e-6, rel=1e-5) if known else None


def assert_usage(records, expected):
    def gross(record):
        split = (record.input_tokens, record.cache_read_tokens, record.cache_creation_tokens)
        return sum(split) if None not in split else record.gross_input_tokens

    names = {
        "input_uncached": "input",
        "cache_read": "cache_read",
        "cache_write": "cache_creation",
        "output": "output",
    }
    for theirs, ours in names.items():
        assert expected["tokens"][theirs] == summed(getattr(one, f"{ours}_tokens") for one in records), theirs
    assert expected["tokens"]["input_total"] == summed(map(gross, records))
    assert expected["cost_usd"] == summed(record.cost_usd for record in records)
    calls = summed(None if one.tool_calls is None else sum(one.tool_calls.values()) for one in records)
    # The totals count as 0 the calls of an agent that ran out of Inspect's sight. We call them unknown.
    is_unseen = expected["tool_calls"] == 0 and expected["tokens"]["output"] is None
    assert calls == (None if is_unseen else expected["tool_calls"])


@pytest.mark.parametrize("format", FORMATS)
def test_every_set_gives_its_totals_and_a_strict_site(results, format, importer):
    folders = sorted((results / format).iterdir())
    assert folders
    for number, folder in enumerate(folders):
        importer.round = importer.folder / f"benchmarks/set{number}/v1"
        importer(*arguments(folder))
        arms, records = expected_arms(folder), importer.records.values()
        if folder.name == "simple-cli":  # promptfoo calls them passes, but its tests have no assertions
            left_out = importer.stored.sweeps[0].order.left_out
            assert not records and sum(one.no_result for one in left_out) == sum(arm["runs"] for arm in arms)
            continue
        assert {record.arm for record in records} == {arm["arm"] for arm in arms}
        assert {record.source.format for record in records} == {format}
        for arm in arms:
            own = [record for record in records if record.arm == arm["arm"]]
            counts = Counter(record.outcome for record in own)
            # The totals follow the source. For us, a run in which no model answered is an error.
            unstarted = arm.get("agent_never_started", 0)
            assert [counts[key] for key in ("pass", "fail", "error")] == [
                arm["passes"],
                arm["fails"] - unstarted,
                arm["errors"] + unstarted,
            ]
            assert sum(record.score or 0 for record in own) / len(own) == pytest.approx(
                arm["mean_score"], abs=1e-6
            )
            replays = [record for record in own if "replayed" in record.source.notes]
            assert {(record.wall_seconds, record.cost_usd) for record in replays} <= {(None, None)}
            if replays:  # unmarked, and known by their few milliseconds
                assert min(record.wall_seconds or 1 for record in own) > 0.9
            times = [record.wall_seconds for record in own if record.wall_seconds is not None]
            near = pytest.approx(sum(times), abs=0.001 + 0.02 * len(replays))
            assert arm["wall_seconds"] == (near if times else None)
            label = arm.get("model_name_or_path", "").removesuffix(f"-{arm['arm']}")
            assert {record.model for record in own} == {label or arm["model"]}
            assert_usage(own, arm)
            notes = Counter(code for record in own for code in record.source.notes)
            assert notes["never-started"] == arm.get("agent_never_started", 0)
            assert notes["unanswered-calls"] == arm.get("ended_on_unanswered_tool_call", 0)
        replayed = sum("replayed" in record.source.notes for record in records)
        assert replayed == (55 if folder.name == "cookbook-retrieval" else 0)
        before = importer.contents()
        assert "Imported 0 runs" in importer(*arguments(folder))
        assert importer.contents() == before

        codes = {finding["code"] for finding in load_round(importer.round).findings()}
        wrong_header = any(
            abs(arm.get("header_accuracy", 0) - 100 * arm["mean_score"]) > 1
            for arm in arms
            if "header_accuracy" in arm
        )
        assert ("source-mismatch" in codes) == wrong_header
        assert format != "swebench" or "model-drift" not in codes
    built = graphbench("build", importer.folder / "benchmarks", "--out", importer.folder / "site", "--strict")
    assert built.returncode == 0, built.stderr


def test_atif_files_as_the_transcripts_of_trials(results, importer):
    (folder,) = (results / "atif").iterdir()
    for arm in expected_arms(folder):
        trial = harbor_trial(arm["arm"], model=None, agent_result=None)
        job = harbor_job(importer, "job", trial)
        shutil.copytree(
            folder / arm["arm"], job / trial["trial_name"] / "agent", copy_function=shutil.copyfile
        )
    importer(job)
    for arm in expected_arms(folder):
        name = f"coder/{arm['arm']}/1"
        assert importer.records[name].model == arm["model"]
        assert_usage([importer.records[name]], arm)
        steps = importer.transcript(name).steps
        said = [step.text for step in steps if isinstance(step, Message) and step.kind == "agent"]
        assert len(said) == len(set(said)) == 7  # what the second file copies is not shown twice
        requests = [
            step.context_tokens for step in steps if isinstance(step, Message) and step.kind == "agent"
        ]
        assert sum(requests) == arm["own_steps_only"]["input_total"]
    assert "does not say whether its run passed" in importer.refused(
        next(folder.glob("*/trajectory.json")), exits=2
    )


def test_patches_prompts_and_commands_come_across(results, importer):
    folder = next(folder for folder in (results / "swebench").iterdir() if (folder / "trajs").is_dir())
    importer(folder)
    for name, record in importer.records.items():
        source = json.loads(next(folder.rglob(f"{record.task_id}.traj.json")).read_text())
        assert importer.run(name).diff_path.read_text() == source["info"]["submission"]
        assert importer.stored.tasks[record.task_id].prompt == source["messages"][1]["content"]
        first = importer.transcript(name).calls[0]
        assert first.command in source["messages"][2]["content"]
        assert first.output == source["messages"][3]["content"]
