"""Files as people save and type them give the same result as clean ones, or a message with the cause."""

import codecs
import json
import os
import unicodedata
from pathlib import Path

import pytest

from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.model.record import RunKey
from graphbench.model.task import near_misses
from graphbench.report.verdict_data import verdict_data
from graphbench.store.files.editing import Edit, edited
from graphbench.store.layout import record_path
from graphbench.store.rounds import read_round
from graphbench.store.runs.transcripts import parse_transcript
from graphbench.store.study import read_study
from graphbench.text import decode

from support.studies import RoundFiles, conversation, cost_rule

RECORD = "runs/alpha/graph-only/t1/1.json"
TRANSCRIPT = "runs/alpha/graph-only/t1/1.transcript.json"


@pytest.fixture
def files(tmp_path):
    files = RoundFiles(tmp_path).fill()
    files.config(rule=cost_rule())
    oracle = "oracle: {grep: {must_include: [café.py]}}"
    files.write("tasks/t1.yaml", f"task_id: t1\nclass: locate\nprompt: Où est-il?\n{oracle}\n")
    files.run(arm="graph-only", verdict="fail")
    return files


def results(path):
    analysis = RoundAnalysis(read_round(path))
    tables = {name: analysis.table(name).records() for name in TABLES}
    assert [str(problem) for problem in analysis.problems] == []
    return tables, verdict_data(analysis)


def problem(files):
    analysis = RoundAnalysis(read_round(files.path))
    analysis.table("tools")
    (only,) = analysis.problems
    return only


def edit_record(files, **changes):
    record = json.loads((files.path / RECORD).read_text())
    files.write(RECORD, json.dumps(record | changes, indent=2))


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: codecs.BOM_UTF8 + text.encode(), id="bom"),
        pytest.param(lambda text: text.encode("utf-16"), id="utf-16"),
        pytest.param(lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"), id="utf-16-be"),
        pytest.param(lambda text: text.encode("utf-16-le"), id="utf-16-without-mark"),
        pytest.param(lambda text: text.encode("cp1252"), id="windows-1252"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(lambda text: text.replace("\n", "\r").encode(), id="cr"),
    ],
)
def test_encodings_and_line_ends(files, save):
    clean = results(files.path)
    assert clean[0]["failures"][0]["reason"] == "missing: café.py"
    for path in filter(os.path.isfile, files.path.rglob("*")):
        path.write_bytes(save(path.read_text()))
    assert results(files.path) == clean


@pytest.mark.parametrize("text", ["€5\n", "a: ½ ¼ ©®\n", "| ±§→░▒ | × 1.3× |\n", "\x1b[31mé\n", "# 検索\n"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_short_text_full_of_symbols_is_not_taken_for_another_encoding(text, codec):
    assert decode(text.encode(codec)) == text


def test_an_oracle_keeps_its_authors_notes_and_a_slip_is_told_from_them(files):
    files.write(
        "tasks/t1.yaml",
        "oracle:\n  note: a\n  structured:\n    item_kind: symbol\n    scorng: subset_ok\n"
        "    ground_truth: {answer: [a], source: grep}\n    deny_list: [{pattern: b, Reason: c}]",
    )
    stored = read_round(files.path)
    task = stored.tasks["t1"]
    assert (stored.problems, task.oracle.structured.model_extra["item_kind"]) == ((), "symbol")
    assert list(near_misses(task)) == [
        (("oracle", "structured", "scorng"), "scoring"),
        (("oracle", "structured", "deny_list", 0, "Reason"), "reason"),
    ]


@pytest.mark.parametrize(
    "name",
    ["openai/gpt-4o", "a\\b", "a%2Fb", "100%", "_x", ".x", "x~", "x.bak", "node_modules", "a:b", "a.", ".."],
)
def test_any_model_name_can_be_a_provider(tmp_path, name):
    files = RoundFiles(tmp_path)
    key = RunKey(name, "plain", "t1", 1)
    files.write(record_path(Path("runs"), key), json.dumps({"provider": name, "verdict": "pass"}))
    assert list(read_round(files.path).by_key) == [key]


def test_a_folder_that_was_stored_unescaped_stays_in_use(tmp_path):
    key = RunKey("openai:gpt", "plain", "t1", 1)
    assert record_path(tmp_path, key).parts[-4] == "openai%3Agpt"
    files = RoundFiles(tmp_path)
    path = files.run(*key)
    assert list(read_round(files.path).by_key) == [key]
    assert record_path(files.path / "runs", key) == path


def test_a_benchmark_of_another_kind_has_no_faults_but_a_misplaced_record_does(tmp_path):
    files = RoundFiles(tmp_path, benchmark="latency")
    cold = files.write("runs/cold.json", '{"p50_ms": 12}')
    stored = read_round(files.path)
    assert (stored.problems, stored.other_files) == ((), (cold,))
    files.write("runs/1.json", '{"arm": "plain", "verdict": "pass"}')
    assert len(read_round(files.path).problems) == 2


def test_other_spellings_of_names(files):
    clean = results(files.path)
    files.write("Method.md", "# Method\n")
    for path in list(files.path.rglob("*.yaml")):
        path.rename(path.with_suffix(".yml"))
    (files.path / "runs").rename(files.path / "Runs")
    moved = files.path.rename(files.path.with_name("V1"))
    assert results(moved) == clean
    (stored,) = read_study(files.study).rounds
    assert (stored.name, stored.document("METHOD").name) == ("v1", "Method.md")


@pytest.mark.parametrize(
    "changes",
    [
        {"verdict": " FAIL"},
        {
            "input_tokens": "90",
            "seed": "1",
            "total_cost_usd": "0.01",
            "tool_calls": {"mcp__graph__search": "1"},
        },
        {"output_tokens": 10.0},
        {"model_usage": None, "diagnostic": None, "format": None, "tokens_estimated": None},
        {"colour": {"of": ["money"]}},
    ],
)
def test_records_typed_otherwise(files, changes):
    clean = results(files.path)
    edit_record(files, **changes)
    assert results(files.path) == clean


def test_unknown_keys_of_a_record_are_kept(files):
    edit_record(files, colour="green")
    assert read_round(files.path).runs[0].record.model_extra == {"colour": "green"}


def test_leftovers_are_not_evidence(files):
    clean = results(files.path)
    for folder in ("", "tasks", "runs", "runs/alpha/hybrid/t1"):
        for name in (
            ".DS_Store",
            "._1.json",
            "1.json~",
            "#1.json#",
            "1.json.bak",
            "Thumbs.db",
            "_draft.yaml",
        ):
            files.write(f"./{folder}/{name}", b"\x00\xff")
    assert results(files.path) == clean


@pytest.mark.parametrize(
    "rewrite",
    [
        pytest.param(lambda lines: json.dumps([json.loads(line) for line in lines], indent=1), id="array"),
        pytest.param(lambda lines: "\n".join(f"[warn] slow\n\n{line}" for line in lines), id="warnings"),
        pytest.param(lambda lines: "\n".join([*lines, lines[0][:25]]), id="cut-off"),
    ],
)
def test_transcripts_saved_otherwise(files, rewrite):
    clean = results(files.path)
    files.write(TRANSCRIPT, rewrite((files.path / TRANSCRIPT).read_text().splitlines()))
    assert results(files.path) == clean


@pytest.mark.parametrize("commit", ["0123456", "12e4567", "1234567", "1_000", "0x12abc"])
def test_an_unquoted_commit_stays_as_typed(files, commit):
    files.write("round.yaml", f"format: 1\ncorpus: {{path: ., commit: {commit}}}\n")
    files.write("tasks/t1.yaml", f"commit_sha: {commit}\n")
    stored = read_round(files.path)
    assert stored.config.corpus.commit == stored.tasks["t1"].commit_sha == commit


def test_yaml_words_are_names(tmp_path):
    files = RoundFiles(tmp_path).fill(arms=("on", "no"))
    files.write("round.yaml", "format: 1\narms: {on: [graph], no: files, true: [files]}\nbaseline: no\n")
    files.write(
        "tasks/t1.yaml", "class: off\nhybrid_eligible: no\noracle: {grep: {must_include: [1.10, true]}}"
    )
    stored = read_round(files.path)
    assert (stored.plan.arms, stored.plan.baseline) == (("on", "no", "true"), "no")
    task = stored.tasks["t1"]
    assert (task.task_class, task.hybrid_eligible) == ("off", False)
    assert task.oracle.grep.must_include == ("1.10", "true")


def test_a_percentage_is_the_same_rule(files):
    digests = set()
    for threshold, share in (
        ("20%", "80%"),
        ("0.20", "80 %"),
        ("'0.2'", "80.0%"),
        ("20 %", "80\u00a0%"),
        ("+20 pp", "80%"),
        ("$0.20", "80%"),
    ):
        require = f"{{at_least: {share}, of: task}}"
        criterion = f"{{metric: pass_rate, at_least: {threshold}, require: {require}}}"
        files.write("round.yaml", f"format: 1\nrule:\n  criteria:\n    c: {criterion}\n")
        rule = read_round(files.path).config.rule
        assert rule.criteria["c"].at_least == 0.2
        digests.add(read_round(files.path).rule_hash)
    assert len(digests) == 1


def test_names_in_any_script_and_either_normal_form(tmp_path):
    files = RoundFiles(tmp_path / "mes études")
    files.task("où 検索")
    path = files.run("Zoë's agent", task="où 検索")
    path.parent.rename(path.parent.with_name(unicodedata.normalize("NFD", "où 検索")))
    (row,) = results(files.path)[0]["primary"]
    assert (row["provider"], row["task_class"], row["runs"]) == ("Zoë's agent", "locate", 1)


LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:00ff\nsize 12\n"
CONFLICT = '{\n<<<<<<< HEAD\n"seed": 1\n=======\n"seed": 2\n>>>>>>> other\n}\n'


@pytest.mark.parametrize("name", [RECORD, TRANSCRIPT, "tasks/t1.yaml", "round.yaml"])
@pytest.mark.parametrize(
    ("content", "cause"), [(LFS, "git lfs pull"), (CONFLICT, ":2: the file has merge-conflict")]
)
def test_what_git_leaves_is_named(files, name, content, cause):
    files.write(name, content)
    found = problem(files)
    assert found.path == files.path / name
    assert cause in str(found)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"input_tokens": -1}, "input_tokens: it cannot be negative; found -1"),
        ({"output_tokens": float("nan")}, "output_tokens: it must be a finite number"),
        ({"total_cost_usd": float("inf")}, "total_cost_usd: it must be a finite number"),
        ({"input_tokens": 10**400}, "input_tokens: "),
        ({"input_tokens": True}, "input_tokens: expected a number"),
        ({"input_tokens": "1,234"}, "input_tokens: "),
        ({"tool_calls": {"grep": -2}}, "tool_calls.grep: it cannot be negative"),
        ({"verdict": "maybe"}, "verdict: expected 'pass', 'fail' or 'error'"),
        ({"format": 2, "verdict": {}}, "Upgrade graphbench"),
        ({"arm": "hybrid"}, "contradicts its path"),
    ],
)
def test_a_bad_value_is_named_and_never_averaged_in(files, changes, cause):
    edit_record(files, **changes)
    found = problem(files)
    assert cause in found.message
    assert found.path == files.path / RECORD
    assert found.line > 1
    assert len(read_round(files.path).runs) == 11


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (RECORD, "", "empty"),
        (RECORD, '{"verdict": "pa', "not valid JSON"),
        (RECORD, "[]", "expected keys and values"),
        ("runs/alpha/hybrid/t1/1 copy.json", "{}", "not where a record belongs"),
        ("runs/alpha/1.json", "{}", "not where a record belongs"),
        ("runs/alpha/hybrid/t1/01.json", '{"verdict": "pass"}', "is seed 1 too"),
        ("tasks/twin.yaml", "task_id: t1", "two tasks have the id 't1'"),
        ("tasks/t1.yaml", "format: 7", "Upgrade graphbench"),
        ("tasks/t1.yaml", "oracle: {grep: {}, cmd: {shell: x}}", "exactly one oracle"),
        ("round.yml", "format: 1", "Keep one of the two"),
        ("round.yaml", "format: 2\nnew: key", ":1: format: 2 is newer"),
        ("round.yaml", "seeds: 2", "Add the line `format: 1`"),
        ("round.yaml", "format: 1\nseed: 2", ":2: seed: unknown key. Did you mean 'seeds'?"),
        ("round.yaml", "format: 1\nseeds: 2\nseeds: 3", ":3: duplicate key 'seeds', first given on line 2"),
        ("round.yaml", "format: 1\narms:\n\ta: [files]", ":3: this is not valid YAML"),
        ("round.yaml", "format: 1\n---\nformat: 1", "second YAML document"),
        ("round.yaml", "format: 1\narms: {a: files}\nbaseline: b", ":3: baseline: unknown arm 'b'"),
    ],
)
def test_a_doubtful_file_is_named(files, name, content, cause):
    files.write(name, content)
    assert cause in str(problem(files))


def test_yaml_anchors_and_merges(files):
    files.write(
        "round.yaml", "format: 1\nproviders:\n  a: &a {kind: scripted, model: x}\n  b: {<<: *a, model: y}"
    )
    provider = read_round(files.path).config.providers["b"]
    assert (provider.kind, provider.model) == ("scripted", "y")


def test_an_oracle_of_an_unknown_kind_opens(files):
    files.write("tasks/t1.yaml", "oracle: {judge: {rubric: be kind}}")
    stored = read_round(files.path)
    assert (stored.tasks["t1"].oracle.kind, stored.problems) == ("judge", ())


def test_links_out_of_the_study_are_not_followed(files, tmp_path):
    outside = tmp_path / "private.json"
    outside.write_text('{"type": "result", "text": "private"}')
    (files.path / TRANSCRIPT).unlink()
    (files.path / TRANSCRIPT).symlink_to(outside)
    assert "leads out of the study" in problem(files).message
    assert read_round(files.path).runs[0].transcript_path is None


def test_a_link_loop_and_a_pipe_do_not_hang(files):
    (files.path / "runs/alpha/loop").symlink_to(files.path / "runs")
    os.mkfifo(files.path / "runs/alpha/hybrid/t1/9.json")
    causes = [found.cause for found in read_round(files.path).problems]
    assert causes == ["this symbolic link leads to a folder above itself", "this is not a regular file"]


EVENTS = conversation([("grep", "a"), ("grep", "b")], "right.py")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("\n".join(json.dumps(event, indent=2) for event in EVENTS), "right.py"),
        (f"[warn] slow\n{json.dumps(EVENTS)}\nbye", "right.py"),
        (json.dumps(EVENTS)[:-30], None),
        (json.dumps(EVENTS, indent=2)[:-30], None),
        ("{\n" + "\n".join(map(json.dumps, EVENTS)), "right.py"),
    ],
)
def test_events_need_not_keep_to_a_line_each(text, answer):
    transcript = parse_transcript(text.encode())
    assert ([call.output for call in transcript.calls], transcript.answer) == (["a", "b"], answer)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format: 1\narms:\n\ta: files", "a tab"),
        ("format:\u00a01\nseeds: 2", "no-break space"),
        ("```yaml\nformat: 1\n```", "code fence"),
    ],
)
def test_a_slip_that_the_parser_does_not_name_is_named(tmp_path, text, cause):
    files = RoundFiles(tmp_path)
    files.write("round.yaml", text)
    assert cause in read_round(files.path).config_problem.cause


def test_an_edit_makes_an_ascii_file_utf8():
    assert edited(b"a 1\n", [Edit(1, 2, 1, 3, "2×")]) == "a 2×\n".encode()
