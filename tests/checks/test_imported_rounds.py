"""Caveats about what an import found in its sources."""

import json

import pytest

from support.findings import found
from support.imports import Importer
from support.studies import RoundFiles

SOURCE = {"format": "inspect", "file": "log.json", "hash": "0"}


def imported(tmp_path, rows):
    importer = Importer(tmp_path)
    importer(importer.write("runs.csv", f"arm,task,outcome\n{rows}"), "--baseline", "plain")
    return RoundFiles(tmp_path, benchmark="mine")


def test_a_whole_import_is_not_taken_for_a_bent_or_unfinished_sweep(tmp_path):
    files = imported(tmp_path, "plain,a,pass\nplain,a,pass\nplain,b,fail\nskill,a,pass\nskill,b,fail\n")
    assert {one.code for one in found(files)} == {"unbilled", "missing-section"}
    next(files.path.glob("runs/*/skill/b/1.json")).unlink()
    assert [one.severity for one in found(files, "runs-removed")] == ["error"]


@pytest.mark.parametrize(
    ("skill", "headline"),
    [("skill,x/a,pass\nskill,x/b,pass", "cannot be compared"), ("skill,a,pass", "only partly compared")],
)
def test_arms_whose_tasks_differ(tmp_path, skill, headline):
    files = imported(tmp_path, f"plain,a,pass\nplain,b,fail\n{skill}\n")
    [finding] = found(files, "unpaired-arms")
    assert headline in finding.headline and "--strip-task-prefix" in finding.advice
    assert "sweep" not in found(files, "incomplete")[0].advice


@pytest.mark.parametrize("code", ["never-started", "unanswered-calls", "replayed"])
def test_what_the_importer_noted_about_a_run(tmp_path, code):
    files = RoundFiles(tmp_path)
    files.run(seed=1, source=SOURCE)
    files.run(seed=2, source=SOURCE | {"notes": [code]})
    [finding] = found(files, code)
    assert (finding.severity, finding.runs) == ("caveat", ("alpha/no-graph/t1/2",))


def test_a_summary_that_its_runs_do_not_give_and_what_was_left_out(tmp_path):
    files = RoundFiles(tmp_path).fill()
    mismatch = {"file": "log.json", "what": "accuracy", "stated": 0.5, "computed": 0.25}
    order = {"mismatches": [mismatch], "left_out": [{"file": "old.json", "reason": "it has no samples"}]}
    files.write("runs/_sweeps/import/1/order.json", json.dumps(order))
    assert (
        found(files, "source-mismatch")[0].found == "log.json gives accuracy as 0.5, but its runs give 0.25."
    )
    assert found(files, "not-imported")[0].found == "Left out: old.json (it has no samples)."
