"""Runs that differ are never pooled or dropped, and one run is never counted twice."""

import re
import shutil
import zipfile
from datetime import timedelta

import openpyxl
import pytest

from graphbench.model.record import RunRecord
from graphbench.store.upgrade import upgraded_record

from support.imports import harbor_job, harbor_trial, inspect_log, inspect_sample, promptfoo_row, skill_run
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


@pytest.mark.parametrize(
    "again",
    [
        "outcome\na,x,pass\na,y,fail\na,z,pass",
        "outcome\na,y,fail\na,x,pass",
        "outcome,cost_usd\na,x,1,3\na,y,0,4",
    ],
)
def test_a_table_that_may_be_a_renamed_copy_is_refused(importer, again):
    first = importer.write("runs.csv", "arm,task,outcome\na,x,pass\na,y,fail")
    renamed = importer.write("final.csv", f"arm,task,{again}")
    assert "call it runs.csv" in importer.refused(first, renamed)
    importer(first)
    assert "`seed` column" in importer.refused(renamed)


def test_tables_with_other_outcomes_are_repeats_and_may_grow(importer):
    rows = "arm,task,outcome\na,x,pass\na,y,pass\na,z,"
    importer(
        importer.write("monday.csv", f"{rows}pass\na,w,pass"), importer.write("friday.csv", f"{rows}fail")
    )
    importer(importer.write("friday.csv", f"{rows}fail\na,w,pass"))
    assert len(importer.records) == 8


def test_a_renamed_table_with_another_column_or_a_corrected_outcome(importer):
    rows = ["arm,task,outcome,cost_usd", "a,x,pass,1", "a,y,pass,2", "a,z,pass,3"]
    importer(importer.write("runs.csv", "\n".join(rows)))
    importer(importer.write("timed.csv", ",9\n".join([*rows, ""]).replace(",9", ",wall_seconds", 1)))
    assert len(importer.records) == 3
    corrected = importer.write("final.csv", "\n".join(rows).replace("z,pass", "z,fail"))
    assert "row 4 is a run that runs.csv has too, with another outcome" in importer.refused(corrected)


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


@pytest.mark.parametrize("label", ["Mean", "Sum", "Total (2 runs)", "Average of plain", "MEDIAN score:"])
def test_a_summary_row_under_any_usual_name(importer, label):
    rows = f"arm,task,outcome,score\nplain,sum,pass,1\nplain,sum-of-squares,,1\nplain,{label},,0.5\n"
    assert "row 4" in importer(importer.write("runs.csv", rows))
    assert importer.stored.tasks.keys() == {"sum", "sum-of-squares"}


@pytest.mark.parametrize(
    ("name", "cost"), [("runs (1).csv", ""), ("runs - Copy.csv", ""), ("final.csv", "0.{}")]
)
@pytest.mark.parametrize("together", [False, True])
def test_a_table_saved_again_with_more_rows_counts_once(importer, name, cost, together):
    rows = ["arm,task,outcome,cost_usd", *(f"a,t{n},pass,{cost.format(n)}" for n in (1, 2, 3))]
    first = importer.write("runs.csv", "\n".join(rows[:-1]))
    again = importer.write(name, "\n".join(rows))
    for paths in [(first, again)] if together else [(first,), (again,), (again,)]:
        importer(*paths)
    assert list(importer.records) == ["a/t1/1", "a/t2/1", "a/t3/1"]


@pytest.mark.parametrize("saved", ["<v />", "<v>0</v>", "<v>0.5</v>"])
def test_a_formula_needs_its_saved_value(importer, saved):
    book = openpyxl.Workbook()
    for row in (["task", "score", "note"], ["fix", "=1/2", "=2+2"]):
        book.active.append(row)
    book.save(importer.folder / "plain.xlsx")
    path = importer.folder / "runs.xlsx"
    with zipfile.ZipFile(importer.folder / "plain.xlsx") as plain, zipfile.ZipFile(path, "w") as changed:
        for name in plain.namelist():
            changed.writestr(name, re.sub(rb"(?<=1/2</f>)<v( ?/>|></v>)", saved.encode(), plain.read(name)))
    if "0.5" in saved:
        importer(path)
        assert importer.records["runs/fix/1"].score == 0.5
    else:
        assert "the cell Sheet!B2 holds a formula with no saved value" in importer.refused(path)


def test_counts_that_do_not_add_up_are_unknown(importer):
    rows = "task,outcome,gross_input_tokens,output_tokens,all_tokens\n"
    rows += "a,pass,10,5,15\nb,pass,10,5,99\nc,pass,,,7\n"
    assert "do not add up" in importer(importer.write("runs.csv", rows))
    assert [(one.output_tokens, one.all_tokens) for one in importer.records.values()] == [
        (5, 15),
        (None, None),
        (None, 7),
    ]


def test_inspect_s_total_says_whether_the_input_includes_the_cache(importer):
    def sample(name, total):
        usage = {
            "input_tokens": 100,
            "input_tokens_cache_read": 60,
            "output_tokens": 5,
            "total_tokens": total,
        }
        return inspect_sample(name, events=[{"event": "model", "output": {"usage": usage}}])

    importer(importer.write("log.json", inspect_log([sample(1, 165), sample(2, 105), sample(3, 999)])))
    assert [one.input_tokens for one in importer.records.values()] == [100, 40, None]


def test_other_limits_make_another_arm_and_jobs_that_are_pooled_are_named(importer):
    jobs = [
        harbor_job(importer, name, harbor_trial("a", config={"timeout_multiplier": factor}))
        for name, factor in (("one", 1.0), ("two", 1), ("slow", 4.0))
    ]
    assert "The runs of one and two became repeats of one arm" in importer(*jobs)
    assert list(importer.records) == ["coder/a/1", "coder/a/2", "coder-2/a/1"]
    assert "[unequal-settings]" in (done := graphbench("check", importer.round)).stdout + done.stderr


def test_a_regrade_of_a_stored_run_offers_a_new_round(importer):
    first = harbor_job(importer, "first", harbor_trial("a", 0, name="x"))
    importer(first)
    regrade = harbor_trial("a", 1, config={"source_trial": {"trial_id": "first/x"}}, agent_result=None)
    again = harbor_job(importer, "again", regrade)
    assert "mine/v2" in importer.refused(again)
    importer.round = importer.round.with_name("v2")
    importer(again, first)
    assert [(one.outcome, one.cost_usd) for one in importer.records.values()] == [("pass", 0.25)]


def regrade(importer, job, reward, of="first/x"):
    config = {"source_trial": {"trial_id": of}}
    return harbor_job(importer, job, harbor_trial("a", reward, name="x", config=config))


def test_an_original_adds_nothing_to_its_stored_regrade(importer):
    importer(regrade(importer, "second", 1))
    importer(harbor_job(importer, "first", harbor_trial("a", 0, name="x")))
    importer(regrade(importer, "agrees", 1))
    assert importer.outcomes() == {"coder/a/1": "pass"}
    assert "mine/v2" in importer.refused(regrade(importer, "disagrees", 0))


def test_no_step_of_a_stored_chain_of_regrades_is_a_new_run(importer):
    first = harbor_job(importer, "first", harbor_trial("a", 0, name="x"))
    second = regrade(importer, "second", 0)
    importer(first, second, regrade(importer, "third", 1, of="second/x"))
    for job in (first, second):
        importer(job)
    assert importer.outcomes() == {"coder/a/1": "pass"}


def test_a_regrade_that_failed_does_not_hide_its_original(importer):
    config, fault = {"source_trial": {"trial_id": "first/x"}}, {"exception_type": "RegradeError"}
    importer(harbor_job(importer, "second", harbor_trial("a", None, config=config, exception_info=fault)))
    assert "mine/v2" in importer.refused(harbor_job(importer, "first", harbor_trial("a", name="x")))


def test_an_attempt_adds_nothing_to_its_stored_retry(importer):
    failed = inspect_log(
        [inspect_sample(1, scores=None, error={"message": "RateLimitError"})], status="error"
    )
    retry = inspect_log([inspect_sample(1)], created="2026-01-03T03:00:00Z")
    for name, log in (("retry.json", retry), ("failed.json", failed)):
        log["eval"]["task_id"] = "t"
        importer(importer.write(name, log))
    assert importer.outcomes() == {"generate/1/1": "pass"}


def promptfoo_eval(importer, day, *rows):
    results = {"version": 3, "stats": {}, "timestamp": f"2026-01-0{day}T03:00:00Z", "results": rows}
    return importer.write(f"out/{day}.json", {"results": results})


def test_a_stored_replay_stands_for_its_original_and_for_no_later_run(importer):
    importer(promptfoo_eval(importer, 2, promptfoo_row("a", response={"output": "x", "cached": True})))
    original = promptfoo_eval(importer, 1, promptfoo_row("a"))
    for _ in range(2):
        assert "the round has as replays" in importer(original)
    assert len(importer.records) == 1
    importer(promptfoo_eval(importer, 3, promptfoo_row("a")))
    assert len(importer.records) == 2


@pytest.mark.parametrize(("latency", "runs"), [(900, 1), (901, 2)])
def test_one_eval_saved_in_two_formats_counts_once(importer, latency, runs):
    promptfoo_eval(importer, 1, promptfoo_row("a", promptIdx=0))
    importer(importer.write("out/0.jsonl", promptfoo_row("a", promptIdx=0, latencyMs=latency)).parent)
    assert len(importer.records) == runs


def test_a_limit_on_tokens_is_a_setting_and_a_token_is_a_secret(importer):
    def job(name, thinking):
        variables = {"MAX_THINKING_TOKENS": thinking, "MAX_API_TOKEN": name}
        return harbor_job(importer, name, harbor_trial("a", config={"agent": {"env": variables}}))

    importer(job("one", "0"), job("two", "0"), job("three", "9"))
    assert {name: one.source.settings for name, one in importer.records.items()} == {
        "coder/a/1": {"MAX_THINKING_TOKENS": "0"},
        "coder/a/2": {"MAX_THINKING_TOKENS": "0"},
        "coder-2/a/1": {"MAX_THINKING_TOKENS": "9"},
    }


@pytest.mark.parametrize("config", [{"reasoning_tokens": 9000}, {"system_message": "Be brief."}])
def test_inspect_logs_that_differ_in_how_the_model_is_called_are_two_arms(importer, config):
    plain, other = (inspect_log([inspect_sample(1)], created=day) for day in ("2026-01-01", "2026-01-02"))
    other["eval"]["model_generate_config"] = config
    importer(importer.write("a.json", plain), importer.write("b.json", other))
    assert list(importer.records) == ["generate/1/1", "generate-2/1/1"]


@pytest.mark.parametrize("together", [False, True])
def test_one_sample_id_pairs_a_reworded_question_and_no_other(importer, together):
    asked = {"plain": ("2 + 2?", "4"), "polite": ("2 + 2, please?", "4"), "law": ("Is it a tort?", "yes")}
    paths = []
    for arm, (question, target) in asked.items():
        log = inspect_log([inspect_sample(1, input=question, target=target)], solver=arm)
        paths.append(importer.write(f"{arm}.json", log))
    for given in [paths] if together else zip(paths):
        importer(*given)
    tasks = {record.arm: record.task_id for record in importer.records.values()}
    assert tasks["plain"] == tasks["polite"] != tasks["law"]


def test_the_first_evals_of_two_skills_are_not_one_run(importer):
    charts, sums = (
        importer.write(f"{name}/iteration-1/benchmark.json", {"runs": [skill_run(name, eval_id=1)]})
        for name in ("charts", "sums")
    )
    assert "about another task" in importer.refused(charts, sums)
    importer(charts)
    assert "its task is sums here" in importer.refused(sums)


def test_a_file_that_is_read_differently_says_so(importer):
    path = importer.write("runs.csv", "task,score,other\na,1,0\n")
    importer(path)
    said = importer.refused(path, "--column", "score=other")
    assert "This file is unchanged" in said and "mine/v2" in said


@pytest.mark.parametrize(
    ("arm", "seconds", "notes", "expected"),
    [
        ("a", 3, ["replayed"], None),
        ("python:a.py", 0.001, [], None),
        ("python:a.py", 1.2, [], 1.2),
        ("echo", 0.001, [], 0.001),
    ],
)
def test_a_replay_that_was_stored_with_its_time(arm, seconds, notes, expected):
    source = {"format": "promptfoo", "file": "out.json", "hash": "0", "notes": notes}
    names = {"provider": "promptfoo", "arm": arm, "task_id": "t", "seed": 1}
    record = RunRecord(format=1, verdict="pass", wall_seconds=seconds, source=source, **names)
    assert upgraded_record(record).wall_seconds == expected


def test_a_swebench_run_without_its_transcript_stays_in_its_arm(importer):
    importer.write("run/m.r.json", {"resolved_ids": ["a", "b"], "unresolved_ids": []})
    importer.write("run/a/a.traj.json", {"info": {"config": {"agent": {"step_limit": 5}}}, "messages": []})
    importer(importer.folder / "run")
    assert list(importer.records) == ["m/a/1", "m/b/1"]
