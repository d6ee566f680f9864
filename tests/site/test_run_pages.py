import json
import tempfile
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphbench.model.finding import Finding
from graphbench.site.runs import conversation as conversation_module
from graphbench.site.runs.text import LONGEST
from graphbench.store.cache import signature

from support.run_pages import KEY, EvidenceSite, selection_of
from support.studies import RoundFiles, conversation

RUN = "runs/alpha/no-graph/t1/1"


@pytest.fixture
def files(tmp_path):
    files = RoundFiles(tmp_path)
    files.task()
    return files


def test_a_run_is_held_against_its_cell_and_its_baseline(files):
    files.fill(tasks=("t1",), seeds=3, tokens=lambda p, arm, t, seed: 1000 * seed if arm == "hybrid" else 500)
    page = EvidenceSite(files.study).page("runs/alpha/hybrid/t1/3.html")
    assert "Total tokens 3,000 1.50× its cell's median, 2,000 6.00× no-graph median, 500" in page.text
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
    assert "as it is today, would fail this answer" in EvidenceSite(files.study).page().text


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
        "call-1": "call graph",
        "call-2": "call files",
        "call-3": "call graph failed",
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
    assert "seed 1 pass 100 tokens" in site.page("tasks/t1.html").text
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
    assert "Total tokens n/a Cost not reported Wall time n/a Tool calls n/a" in text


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
        assert [word for word in ("Zx9Q", "ann/", "acme") if word in path + content.decode()] == []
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
    assert b"private" not in b"".join(site.files().values())
    assert "This site leaves transcripts out" in site.page().text
    assert "grep ×1" in site.page("tasks/t1.html").text


def test_a_finding_shows_on_the_runs_that_it_names(files):
    finding = Finding(
        code="own-files-seen", headline="Saw it", found="Here.", advice="Look.", runs=("alpha/no-graph/t1/1",)
    )
    site = EvidenceSite(files.fill().study, findings=[finding])
    assert "own-files-seen Saw it Here. Look." in site.page().text
    assert {"finding": ["own-files-seen"]} in map(selection_of, site.page().values("href"))
    assert "Saw it" not in site.page("runs/alpha/no-graph/t1/2.html").text


def test_a_task_shows_its_arms_with_their_ratio_and_gaps(files):
    files.run(seed=1), files.run(seed=2)
    files.run(arm="graph-only", tokens=1243)
    files.run(arm="hybrid", task="t2")
    site = EvidenceSite(files.study)
    text = site.page("tasks/t1.html").text
    assert "graph-only 12.43× 1/1 passed · median 1,243 tokens" in text
    assert "Planned and absent: seed 2" in text and "hybrid No runs" in text
    assert "no file for this task" in site.page("tasks/t2.html").text


@pytest.mark.parametrize("path", [f"{RUN}.html", "tasks/t1.html", "runs/index.html"])
@pytest.mark.parametrize("kind", ["scripted", "command"])
def test_pages_with_scripted_runs_say_so(files, path, kind):
    files.run(provider_kind=kind)
    text = EvidenceSite(files.study).page(path).text
    said = "fixed policy with no language model" in text and "no finding about models" in text
    assert said == (kind == "scripted")


def settle(study):
    """Wait until the files are old enough to be cached."""
    while any(signature(path) is None for path in study.rglob("*.*")):
        time.sleep(0.01)


def test_a_new_run_changes_its_neighbours_without_their_transcripts_being_read(files, monkeypatch):
    files.config(seeds=3)
    settle(files.fill().study)
    before = EvidenceSite(files.study, builds_once=False)
    old = before.files()
    files.run(seed=3, tokens=900)
    settle(files.study)
    read, reader = [], conversation_module.read_transcript
    monkeypatch.setattr(
        conversation_module,
        "read_transcript",
        lambda path, dialect: read.append(path.name) or reader(path, dialect),
    )
    after = EvidenceSite(files.study, builds_once=False)
    assert after.files()[f"{RUN}.html"] != old[f"{RUN}.html"]
    assert read == ["3.transcript.json"]
    far = "runs/alpha/no-graph/t2/2.html"
    assert after.assets[far].key == before.assets[far].key is not None


EDITS = {
    "add": lambda files, n: files.run(arm="hybrid", task=f"t{n}", seed=3, tokens=70 * n),
    "tokens": lambda files, n: files.run(tokens=200 * n),
    "output": lambda files, n: files.write(
        f"{RUN}.transcript.json", json.dumps(conversation([("grep", str(n))], "x"))
    ),
    "no transcript": lambda files, n: (files.path / f"{RUN}.transcript.json").unlink(missing_ok=True),
    "remove": lambda files, n: (files.path / f"runs/alpha/hybrid/t{n}/1.json").unlink(missing_ok=True),
    "prompt": lambda files, n: files.task(prompt=f"Now {n}?", own=[1, 1.0, True][n - 1]),
    "settings": lambda files, n: files.config(baseline="hybrid", graph_tools=["grep"][: n - 1]),
}


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(list(EDITS)), st.integers(1, 3)), min_size=2, max_size=4))
def test_a_page_with_an_unchanged_key_has_unchanged_bytes(edits):
    with tempfile.TemporaryDirectory() as folder:
        files = RoundFiles(folder).fill(seeds=1)
        held = {}
        for name, number in [("tokens", 1), *edits]:
            EDITS[name](files, number)
            settle(files.study)
            for path, asset in EvidenceSite(files.study, builds_once=False).assets.items():
                if path not in held or held[path][0] != asset.key:
                    held[path] = asset.key, asset.content()
            cold = EvidenceSite(files.study).files()
            assert {path: held[path][1] for path in cold} == cold
