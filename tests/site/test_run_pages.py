import json

import pytest

from graphbench.model.finding import Finding
from graphbench.site.runs.text import LONGEST

from support.run_pages import KEY, EvidenceSite, Html, readable, selection_of, unpacked
from support.studies import RoundFiles, conversation

RUN = "runs/alpha/no-graph/t1/1"


@pytest.fixture
def files(tmp_path):
    files = RoundFiles(tmp_path)
    files.task()
    return files


def test_a_run_is_compared_with_its_arm_and_the_baseline_with_money_first(files):
    files.fill(tasks=("t1",), seeds=3, tokens=lambda p, arm, t, seed: 1000 * seed if arm == "hybrid" else 500)
    page = EvidenceSite(files.study).page("runs/alpha/hybrid/t1/3.html")
    assert "Uncached tokens 3,000 6.00× the no-graph median, 500 1.50× the hybrid median, 2,000" in page.text
    assert page.text.index("Cost $0.3000") < page.text.index("Uncached tokens")
    assert "Where is t1?" in page.text
    links = [link.partition("/v1/")[2] for link in page.values("href", "a")]
    for wanted in (
        "runs/alpha/hybrid/t1/1.html",
        f"{RUN}.html",
        "tasks/t1.html",
        "runs/alpha/hybrid/t1/3.json",
    ):
        assert wanted in links


def test_previous_and_next_walk_through_every_run(files):
    site = EvidenceSite(files.fill().study)
    path, seen = f"{RUN}.html", []
    while path:
        seen.append(path)
        following = (found["href"] for _, found in site.page(path).elements if found.get("rel") == "next")
        path = next(following, "").partition("/v1/")[2]
    assert len(set(seen)) == len(seen) == 12


def test_missing_and_forbidden_items_are_marked(files):
    files.run(verdict="fail")
    page = EvidenceSite(files.study).page()
    assert '<mark class="forbidden">wrong.py</mark>' in page.source
    assert "missing right.py forbidden wrong.py" in page.text


def test_code_spans_are_set_as_code_and_keep_their_text(files):
    files.run(events=conversation([], "See `Vec<T>` in `right.py`."))
    page = EvidenceSite(files.study).page()
    assert '<code>`Vec&lt;T&gt;`</code> in <code>`<mark class="found">right.py</mark>`</code>' in page.source


def test_a_structured_oracle_shows_what_is_extra(files):
    oracle = {
        "ground_truth": {"answer": ["a", "b"]},
        "deny_list": [{"pattern": "test", "reason": "not code"}],
    }
    files.task(oracle={"structured": oracle}, query={"find": "callers"})
    files.run(verdict="fail", events=conversation([], '{"answer": ["a", "c", "test_d"]}'))
    site = EvidenceSite(files.study)
    assert "missing b forbidden test_d extra c 1 expectation met found a" in site.page().text
    task = site.page("tasks/t1.html").text
    assert "expected a expected b forbidden test not code" in task
    assert 'query: {"find": "callers"}' in task


def test_an_outcome_that_the_oracle_no_longer_gives_is_pointed_out(files):
    files.run(events=conversation([], "no idea"))
    assert "Graded again today, this answer would fail" in EvidenceSite(files.study).page().text


def test_calls_have_anchors_kinds_sizes_and_folds(files):
    calls = [("grep", "line\n" * 50), ("mcp__graph__search", "no such symbol", True)]
    shell = {
        "type": "tool_call",
        "id": "9",
        "tool": "bash",
        "input": {"command": "x tool run orbit.graph.show"},
    }
    files.run(events=[shell, *conversation(calls, "right.py")])
    site = EvidenceSite(files.study)
    page = site.page()
    steps = {found["id"]: found["class"] for tag, found in page.elements if tag == "li" and "id" in found}
    assert steps == {
        "call-1": "call tested",
        "call-2": "call",
        "call-3": "call tested failed",
        "message-1": "said answer",
    }
    assert "no result" in page.text and "250 characters" in page.text
    assert [css for css in page.values("class", "details") if "fold" in css] == ["fold result"]
    from_task = [
        link.partition("#")[2] for link in site.page("tasks/t1.html").values("href") if "#call" in link
    ]
    assert from_task == ["call-1", "call-2", "call-3"]


def test_a_string_that_looks_like_another_type_is_quoted(files):
    arguments = {"pattern": r"a\\.b", "include": '["code"]', "kinds": ["code"], "limit": "50"}
    files.run(events=[{"type": "tool_call", "id": "1", "tool": "grep", "input": arguments}])
    text = EvidenceSite(files.study).page().text
    assert r'pattern: a\\.b include: "[\"code\"]" kinds: ["code"] limit: "50"' in text


def test_very_long_output_is_cut_in_the_middle_with_the_amount(files):
    files.run(events=conversation([("grep", "start" + "é" * 999_992 + "end")], "right.py"))
    page = EvidenceSite(files.study).page()
    assert "1,000,000 characters" in page.text and "974,000 characters cut here" in page.text
    assert "starté" in page.text and "éend" in page.text
    assert len(page.source) < 2 * LONGEST


def test_no_cut_or_colour_code_lets_part_of_a_key_through(files):
    outputs = [" " * (edge - 30) + KEY + " " * 50_000 for edge in (240, 18_000)]
    outputs += [" " * 50_000 + KEY + " " * 7_980, KEY.replace("api03", "\x1b[31mapi03\x1b[0m")]
    files.run(events=conversation([("grep", output) for output in outputs], "right.py"))
    source = EvidenceSite(files.study).page().source
    assert "Zx9Q" not in source and "sk-ant" not in source


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (None, ["This run has no transcript"]),
        ("", ["The transcript is empty"]),
        ('{"kind": "novel"}\nplain words\n', ["no format that graphbench knows", "novel", "plain words"]),
        ('{"type": "message", "text": "so far"}\n{"type": "tool_ca', ["is cut off", "so far", '"tool_ca']),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", ["cannot be read", "git lfs pull"]),
        ('{"type": "result", "text": "out of credit", "is_error": true}', ["with an error: out of credit"]),
    ],
)
def test_a_faulty_transcript_gives_a_page_that_says_so(files, content, expected):
    files.run(events=False)
    if content is not None:
        files.write(f"{RUN}.transcript.json", content)
    site = EvidenceSite(files.study)
    assert [words for words in expected if words not in site.page().text] == []
    assert "seed 1 pass $0.0100" in site.page("tasks/t1.html").text
    assert str(files.study).encode() not in b"".join(site.files().values())


def test_every_captured_stream_gives_a_page(files, shared):
    streams = sorted((shared / "agent-streams").glob("*.jsonl"))
    for seed, stream in enumerate(streams, 1):
        files.run(seed=seed, events=False)
        files.write(f"runs/alpha/no-graph/t1/{seed}.transcript.json", stream.read_bytes())
    site = EvidenceSite(files.study)
    pages = [site.page(f"runs/alpha/no-graph/t1/{seed}.html") for seed in range(1, len(streams) + 1)]
    assert all("steps" in page.values("class", "ol") and "no format" not in page.text for page in pages)
    assert f"All {len(streams)} seeds" in pages[0].text


def test_unknown_is_not_shown_as_zero(files):
    files.write(f"{RUN}.json", '{"verdict": "pass", "total_cost_usd": 0}')
    text = EvidenceSite(files.study).page().text
    assert "Not reported: cost, time, tokens, tool calls." in text and "$0" not in text


def test_hostile_text_stays_text_and_secrets_stay_out_of_every_file(tmp_path):
    files, name = RoundFiles(tmp_path), "<img src=x onerror='a'> \"acme\""
    hostile = f"</pre><script>alert(1)</script> {{{{ 7*7 }}}} {KEY} /home/ann/x acme"
    files.task(name, hostile, prompt=hostile, own=hostile, oracle={"grep": {"must_include": [hostile]}})
    events = [
        {"type": "message", "text": hostile},
        {"type": "tool_call", "id": "x", "tool": hostile, "input": {hostile: [hostile]}},
    ]
    events += [{"odd": hostile}, *conversation([(f"mcp__graph__{hostile}", hostile)], hostile)]
    keys = dict.fromkeys(("diagnostic", "oracle_reason", "requested_model", "sweep_id", hostile), hostile)
    files.run(
        name, name, name, events=events, verdict="fail", tool_calls={f"mcp__graph__{hostile}": 1}, **keys
    )
    finding = Finding(
        code="secret", headline=hostile, found=hostile, advice=hostile, runs=(f"{name}/{name}/{name}/1",)
    )
    site = EvidenceSite(files.study, redact=("acme",), findings=[finding])
    for path, content in site.files().items():
        assert [word for word in ("Zx9Q", "ann/", "acme") if word in path + readable(content)] == []
        if path.endswith(".html"):
            page = site.page(path)
            assert all("src" in found for tag, found in page.elements if tag == "script")
            assert not page.values("onerror")
            assert "<script>alert(1)</script> {{ 7*7 }} [redacted] ~/x [redacted]" in page.text


def test_the_download_is_the_stored_record(files):
    path = files.run(own={"nested": [1, None]}, wall_seconds="2.5")
    assert json.loads(EvidenceSite(files.study).files()[f"{RUN}.json"]) == json.loads(path.read_text())


def test_transcripts_can_be_left_out(files):
    files.run(events=conversation([("grep", "private output")], "private answer in right.py"))
    site = EvidenceSite(files.study, transcripts=False)
    assert "private" not in "".join(map(readable, site.files().values()))
    assert "This site leaves transcripts out" in site.page().text
    assert "grep ×1" in site.page("tasks/t1.html").text


def test_a_finding_shows_on_the_runs_that_it_names(files):
    finding = Finding(
        code="own-files-seen",
        headline="Saw it",
        found="Here.",
        why="It has the answers.",
        advice="Hide it.",
        runs=("alpha/no-graph/t1/1",),
    )
    site = EvidenceSite(files.fill().study, findings=[finding])
    assert "Saw it Here. It has the answers. All the runs involved" in site.page().text
    assert {"finding": ["own-files-seen"]} in map(selection_of, site.page().values("href"))
    assert "Saw it" not in site.page("runs/alpha/no-graph/t1/2.html").text


def test_a_task_shows_its_arms_with_their_ratio_and_gaps(files):
    files.run(seed=1), files.run(seed=2)
    files.run(arm="graph-only", tokens=1243)
    files.run(arm="hybrid", task="t2")
    site = EvidenceSite(files.study)
    text = site.page("tasks/t1.html").text
    assert "graph-only 1/1 passed Cost, median $0.1243 12.43×" in text
    assert "Planned, but not run: seed 2" in text and "hybrid No runs" in text
    assert "no file for this task" in site.page("tasks/t2.html").text


@pytest.mark.parametrize("path", [f"{RUN}.html", "tasks/t1.html", "runs/index.html"])
@pytest.mark.parametrize("kind", ["scripted", "command"])
def test_pages_with_scripted_runs_say_so(files, path, kind):
    files.run(provider_kind=kind)
    text = EvidenceSite(files.study).page(path).text
    said = "fixed policy with no language model" in text and "no finding about models" in text
    assert said == (kind == "scripted")


def amend(files, **amendment):
    files.write("amendments.yaml", json.dumps([amendment]))


def test_excluded_runs_keep_their_pages_marked_and_enter_no_median(files):
    files.fill(seeds=2, tokens=lambda p, arm, t, seed: 100 * seed)
    amend(
        files, reason="The answer key was wrong", exclude={"tasks": ["t2"], "runs": ["alpha/no-graph/t1/2"]}
    )
    site = EvidenceSite(files.study)
    for path in ("runs/alpha/no-graph/t1/2.html", "runs/alpha/hybrid/t2/1.html", "tasks/t2.html"):
        assert "Excluded: The answer key was wrong No table, chart or verdict counts" in site.page(path).text
    assert "no-graph baseline 1/1 passed Cost, median $0.0100" in site.page("tasks/t1.html").text
    assert site.page("runs/index.html").text.count("The answer key was wrong alpha") == 7


def test_a_regraded_run_shows_both_outcomes_and_downloads_as_stored(files):
    files.run(verdict="fail", events=conversation([], "right.py"))
    grade = {"run": "alpha/no-graph/t1/1", "was": "fail", "outcome": "pass"}
    amend(files, date="2026-01-05", reason="A typo in the key", regrade=[grade])
    site = EvidenceSite(files.study)
    assert "seed 1 pass Agent" in site.page().text
    assert "Graded again on 2026-01-05: A typo in the key It was first graded fail" in site.page().text
    assert json.loads(site.files()[f"{RUN}.json"])["verdict"] == "fail"


@pytest.mark.parametrize(
    ("diagnostic", "cause"),
    [
        ("codex produced no parseable result (exit=124)", "The agent ran out of time"),
        ("timeout: no answer after 900 s", "The agent ran out of time"),
        ("claude run reported is_error=True: 529", "The model's API was overloaded"),
        ("the agent exited 1 without a result: timeout in a.py", "The agent stopped without an answer"),
        ("something new", "something new"),
    ],
)
def test_an_error_is_explained_on_every_page_and_its_cost_is_unknown(files, diagnostic, cause):
    files.run(verdict="error", diagnostic=diagnostic, tokens=0, events=False)
    site = EvidenceSite(files.study)
    for path in (f"{RUN}.html", "tasks/t1.html", "runs/index.html"):
        assert cause in site.page(path).text and "$0.0000" not in site.page(path).text
    assert diagnostic in site.page().text


def shell(number, command, output="", failed=False, **keys):
    return [
        {"type": "tool_call", "id": number, "tool": "shell", "input": {"command": command}, **keys},
        {"type": "tool_result", "id": number, "output": output, "is_error": failed},
    ]


def test_a_search_that_finds_nothing_is_no_failure(files):
    events = [
        *shell(1, '/bin/zsh -lc "cd /x && rg -n absent"', failed=True),
        *shell(2, "rg -n '('", "regex parse error", failed=True),
        *shell(3, "test -f a", failed=True),
    ]
    files.run(events=events)
    text = EvidenceSite(files.study).page("tasks/t1.html").text
    assert "rg -n absent no match" in text and "rg -n '(' failed" in text and "test -f a failed" in text


def test_tokens_are_shown_call_by_call_as_measured_or_as_estimated(files):
    events = [
        *shell(1, "a", "x" * 98, context_tokens=1000),
        *shell(2, "b", "x" * 298, context_tokens=1000),
        *shell(3, "c", "x" * 398, context_tokens=1800),
        {"type": "message", "text": "After a compaction.", "context_tokens": 500},
    ]
    files.run(events=events, tokens=4000)
    text = EvidenceSite(files.study).page().text
    assert "took 1,000 tokens" in text and "shell a 200 shell b 600 shell c ≈100" in text


def test_calls_never_add_more_tokens_than_the_run_sent(files):
    files.run(events=[*shell(1, "a", "x" * 398), *shell(2, "b", "x" * 40_000)], tokens=1000)
    site = EvidenceSite(files.study)
    assert "shell a ≈100 shell b ≈800" in site.page().text
    assert "2 calls added about 900 tokens" in site.page("tasks/t1.html").text


def test_a_reply_that_codex_cut_counts_only_as_much_as_its_model_saw(files):
    item = {"id": "1", "type": "command_execution", "command": "rg x", "aggregated_output": "x" * 1_000_000}
    files.run(events=[{"type": "item.completed", "item": item}], tokens=105_000)
    assert "1 call added about 12,501 tokens" in EvidenceSite(files.study).page("tasks/t1.html").text


def test_a_server_tool_that_was_run_through_the_shell_is_one_call(files):
    events = [*shell(1, "x tool run orbit.graph.show"), *shell(2, "ls")]
    files.run(events=events, allowed_tools=["shell"], tool_calls={"shell": 2, "orbit.graph.show": 1})
    text = EvidenceSite(files.study).page().text
    assert "Tool calls 2 " in text and "1 call of ◆ tools went through the shell" in text


def test_a_regraded_run_does_not_show_the_evidence_for_its_old_outcome(files):
    old = {"grader_output": "1 failed", "checks": [{"name": "test_old", "passed": False}]}
    files.run(verdict="fail", criteria={"cause": {"met": False, "reason": "Wrong lock"}}, **old)
    assert all(
        said in EvidenceSite(files.study).page().text for said in ("1 failed", "test_old", "Wrong lock")
    )
    amend(files, reason="Flaky", regrade=[{"run": "alpha/no-graph/t1/1", "was": "fail", "outcome": "pass"}])
    text = EvidenceSite(files.study).page().text
    assert not any(said in text for said in ("1 failed", "test_old", "Wrong lock"))


def test_an_edited_criterion_is_not_shown_beside_the_old_judgement(files):
    files.task(oracle={"rubric": {"criteria": {"cause": "Names the cache"}}})
    files.run(criteria={"cause": {"met": True, "reason": "It names the lock."}}, task_hash="0" * 64)
    site = EvidenceSite(files.study)
    assert "Names the cache" not in site.page().text and "edited since this run" in site.page().text
    assert "met Names the cache" not in site.page("tasks/t1.html").text


def test_a_diff_lists_its_files_folds_a_lock_file_and_shows_a_rename(files):
    def whole(name, sign, lines):
        kind = "new" if sign == "+" else "deleted"
        body = "".join(f"{sign}{line}\n" for line in lines)
        return f"diff --git a/{name} b/{name}\n{kind} file mode 100644\n@@ -0,0 +1 @@\n{body}"

    files.run()
    parts = [("Cargo.lock", "+", "xyz"), ("new.py", "+", "abcdE"), ("old<b>.py", "-", "abcde")]
    files.write(f"{RUN}.diff", "".join(whole(*part) for part in parts))
    page = EvidenceSite(files.study).page()
    assert "2 files changed, +4 −1 new.py renamed from old<b>.py +1 −1 Cargo.lock new +3 −0" in page.text
    folds = {found["id"]: "open" in found for _, found in page.elements if found.get("class") == "diff"}
    assert folds == {"file-1": True, "file-2": False} and "#file-2" in page.values("href")


def test_a_task_shows_each_arms_answer_and_arguments(files):
    files.run(events=[*shell(1, "cat /a/b/c/d/right.py", "x"), *conversation([], "Surely right.py")])
    files.run(
        arm="hybrid", verdict="fail", events=conversation([("mcp__graph__search", "")], "Maybe wrong.py")
    )
    text = EvidenceSite(files.study).page("tasks/t1.html").text
    assert "Surely right.py" in text and "shell cat …/d/right.py" in text
    assert "missing: right.py; forbidden: wrong.py AnswerMaybe wrong.py" in text and "search x" in text


def test_the_calls_of_arms_side_by_side_share_one_scale(files):
    files.run(events=shell(1, "a", "x" * 98), tokens=900)
    files.run(arm="hybrid", events=shell(1, "a", "x" * 398), tokens=900)
    assert EvidenceSite(files.study).page("tasks/t1.html").values("style", "small") == [
        "--share:25%",
        "--share:100%",
    ]


def test_a_task_with_many_runs_stays_small(files):
    files.fill(tasks=("t1",), seeds=40)
    page = EvidenceSite(files.study).page("tasks/t1.html")
    assert page.text.count("It is in right.py") == 36 and page.text.count("All 40 seeds") == 3


def test_a_run_among_many_arms_lists_its_own_the_baseline_and_a_few_more(files):
    files.fill(arms=[*(f"arm{number:02}" for number in range(30)), "no-graph"], tasks=("t1",), seeds=1)
    text = EvidenceSite(files.study).page("runs/alpha/arm29/t1/1.html").text
    assert "no-graph baseline" in text and "arm29 seed 1" in text and "Compare with 23 more arms" in text


DIFF = """\
diff --git a/a.py b/a.py
--- a/a.py
+++ b/a.py
@@ -1,2 +1,2 @@
 same
--- old <b>
+caf\xe9
diff --git a/logo.png b/logo.png
new file mode 100644
GIT binary patch
literal 9
PAYLOAD

diff --git a/big.txt b/big.txt
--- a/big.txt
+++ b/big.txt
@@ -0,0 +1,90000 @@
"""


def test_a_diff_is_coloured_beside_the_graders_output(files):
    files.task(oracle={"cmd": {"shell": "pytest", "files": {"tests/test_a.py": "t1/test_a.py"}}})
    files.run(verdict="fail", score=0.5, metrics={"tests_passed": 4}, grader_output="1 failed, 4 passed")
    files.write(f"{RUN}.diff", (DIFF + "+line\n" * 90_000).replace("\n", "\r\n").encode("latin-1"))
    files.run(seed=2)
    files.write("runs/alpha/no-graph/t1/2.diff", "")
    files.run(seed=3)
    files.write(
        "runs/alpha/no-graph/t1/3.diff", f"--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+{KEY}\n".encode("utf-16")
    )
    site = EvidenceSite(files.study)
    for page in (site.page(), site.page("tasks/t1.html")):
        assert "<del>--- old &lt;b&gt;</del><ins>+caf" in page.source and "PAYLOAD" not in page.source
        assert "3 files changed, +90,001 −1" in page.text and "logo.png new, binary" in page.text
        assert "more lines not shown" in page.text and "1 failed, 4 passed" in page.text
    assert "Score 0.500" in site.page().text and "tests_passed 4" in site.page().text
    task = site.page("tasks/t1.html").text
    assert "+[redacted]" in task
    assert "No file was changed" in task and "copied in first: tests/test_a.py" in task


def test_a_judged_run_names_its_judge_and_each_criterion(files):
    files.task(oracle={"rubric": {"criteria": {"cause": "Names the lock"}}})
    criteria = {"cause": {"met": False, "reason": "It blames the cache."}}
    files.run(verdict="fail", criteria=criteria, judge_model="judge-1", judge_cost_usd=0.002)
    site = EvidenceSite(files.study)
    assert "not met Names the lockIt blames the cache. Graded by the model judge-1" in site.page().text
    assert "$0.0020" in site.page().text and "A model (judge-1)" in site.page("tasks/t1.html").text


def test_an_imported_run_says_where_it_came_from(files):
    source = {"format": "table", "file": "results.csv", "hash": "0", "place": "row 5"}
    record = {"verdict": "pass", "source": source, "gross_input_tokens": 900, "output_tokens": 100}
    record["sweep_id"] = "20260102-030405-abcdef"
    files.write(f"{RUN}.json", json.dumps(record))
    text = EvidenceSite(files.study).page().text
    assert "Started" not in text
    assert "Imported from results.csv, row 5 (table)" in text and "All tokens 1,000" in text


def test_a_round_without_a_graph_marks_its_treatment_and_never_says_graph(tmp_path):
    files = RoundFiles(tmp_path, benchmark="cli")
    cli = {"tools": ["files", "shell"], "programs": ["codesearch"], "about": "With our search program"}
    files.config(arms={"plain": ["files"], "cli": cli}, baseline="plain")
    files.task()
    files.run(arm="plain")
    events = [*shell(1, "codesearch x"), *shell(2, "echo codesearch")]
    files.run(arm="cli", events=events, program_calls={"codesearch": 1}, arm_setup_seconds=3)
    site = EvidenceSite(files.study)
    page = site.page("runs/alpha/cli/t1/1.html")
    assert [css for css in page.values("class", "li") if css.startswith("call")] == ["call tested", "call"]
    assert "With our search program" in page.text and "Set-up of the arm 3.0 s" in page.text
    assert "Treatment calls" in site.page("runs/index.html").text
    assert [
        path for path in site.assets if path.endswith("html") and "graph" in site.page(path).text.lower()
    ] == []


def test_packs_hold_the_same_pages_and_records(files):
    files.fill(tasks=("t1", "a b"), seeds=9)
    plain, site = EvidenceSite(files.study), EvidenceSite(files.study, packed=True)
    packs = [unpacked(content) for path, content in site.files().items() if path.startswith("packed/")]
    held = {path: text for pack in packs for path, text in pack.items()}
    assert held.keys() == plain.assets.keys() - site.assets.keys() and len(held) == 2 * 54 + 2
    assert len(site.assets) < 10
    for path, text in held.items():
        assert Html(text).text == plain.page(path).text
