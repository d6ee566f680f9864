"""Runs that differ are never pooled or dropped, and one run is never counted twice."""

import shutil
from datetime import timedelta

import openpyxl
import pytest

from support.studies import graphbench

RUNS = "task,outcome\nfix,pass\n"


@pytest.mark.parametrize(
    ("prompt_ids", "arms"), [(("p", "p"), ("model", "model-2")), (("p", "q"), ("ask", "ask-2"))]
)
def test_promptfoo_columns_with_one_label_are_two_arms(importer, prompt_ids, arms):
    rows = [
        {
            "provider": {"id": "model", "label": ""},
            "prompt": {"label": "ask", "raw": "Say hello"},
            "promptId": prompt_ids[column],
            "promptIdx": column,
            "testCase": {"description": "greeting"},
            "success": column == 0,
            "failureReason": column,
        }
        for column in (1, 0, 0, 1)
    ]
    path = importer.write("out.json", {"results": {"version": 3, "stats": {}, "results": rows}})
    assert f"which became {arms[1]}" in importer(path)
    assert {name: (record.outcome, record.model) for name, record in importer.records.items()} == {
        f"{arm}/greeting/{seed}": (outcome, "model")
        for arm, outcome in zip(arms, ("pass", "fail"), strict=True)
        for seed in (1, 2)
    }


def test_tables_of_one_name_in_two_folders_need_their_arms(importer):
    plain, skill = (importer.write(f"{arm}/runs.csv", RUNS) for arm in ("plain", "skill"))
    said = importer.refused(plain, skill)
    assert str(plain) in said and str(skill) in said and "ARM=PATH" in said
    importer(f"plain={plain}", f"skill={skill}")
    assert importer.records.keys() == {"plain/fix/1", "skill/fix/1"}


@pytest.mark.parametrize("seed", ["1", ""])
def test_the_models_of_one_vendor_are_not_repeats(importer, seed):
    rows = "".join(f"acme,{model},plain,fix,pass,{seed}\n" for model in ("small", "large"))
    importer(importer.write("runs.csv", f"provider,model,arm,task,outcome,seed\n{rows}"))
    assert {run.key.provider for run in importer.stored.runs} == {"acme/small", "acme/large"}


def test_a_row_of_totals_is_no_run(importer):
    said = importer(importer.write("runs.csv", "task,score\na,1\nb,0.5\nTOTAL:,1.5\nAverage,0.75\n"))
    assert "row 4" in said and "row 5" in said
    assert importer.stored.tasks.keys() == {"a", "b"}


def test_a_table_that_grew_under_another_name_gets_a_warning(importer):
    assert "counts twice" not in importer(importer.write("runs.csv", f"arm,{RUNS}".replace("fix", "a,fix")))
    said = importer(importer.write("final.csv", "arm,task,outcome\na,fix,pass\na,other,pass\n"))
    assert "values of 1 new run" in said and "counts twice" in said


def test_a_renamed_swebench_folder_holds_no_new_runs(importer, shared):
    transcript = next(shared.glob("peer-results/swebench/**/*.traj.json"), None)
    if transcript is None:
        pytest.skip("needs the result files in ../shared/peer-results")
    original = next(folder for folder in transcript.parents if folder.parent.name == "swebench")
    importer(original)
    before = importer.contents()
    importer(shutil.copytree(original, importer.folder / "renamed"))
    assert importer.contents() == before


def test_a_workbook_may_hold_durations(importer):
    book = openpyxl.Workbook()
    book.active.append(["task", "outcome", "wall_seconds"])
    book.active.append(["fix", "pass", timedelta(seconds=90)])
    book.save(importer.folder / "runs.xlsx")
    importer(importer.folder / "runs.xlsx")
    assert importer.records["runs/fix/1"].wall_seconds == 90


def test_a_small_cost_or_time_does_not_read_as_zero(importer):
    importer(importer.write("runs.csv", "task,outcome,cost_usd,wall_seconds\nfix,pass,0.0000252,0.029\n"))
    assert "| $0.000025 | $0.000025 | 0.029 s |" in graphbench("aggregate", importer.round).stdout
