"""Arms, tasks with files of their own, amendments, and keys that were the author's before they were ours."""

import json

import pytest

from graphbench.model.amendments import Amendment
from graphbench.model.errors import GraphbenchError
from graphbench.model.prices import list_price
from graphbench.model.record import RunKey, RunRecord, score_of, stored_form
from graphbench.model.settings import Provider
from graphbench.model.treatments import Treatment, uses_program
from graphbench.store import upgrade
from graphbench.store.lifecycle.next_round import start_next_round
from graphbench.store.rounds import read_round

from support.studies import RoundFiles

SERVERS = {"ours": {"command": "a"}, "rival": {"url": "http://127.0.0.1:1/mcp"}}


@pytest.fixture
def files(tmp_path):
    return RoundFiles(tmp_path)


def record(**keys):
    return upgrade.with_authors_keys(
        RunRecord, {"provider": "p", "arm": "a", "task_id": "t", "seed": 1} | keys
    )


def test_a_treatment_is_what_the_baseline_lacks(files):
    arms = {
        "plain": {"tools": ["files"], "programs": ["rg"]},
        "both": {"tools": ["files"], "servers": ["ours", "rival"], "programs": ["rg", "./bin/find-it"]},
        "skill": {"skills": ["./skills/navigate/"]},
        "text": {"tools": "files", "system_prompt": "Be brief."},
    }
    files.config(servers=SERVERS, arms=arms, baseline="plain", comparisons=["both", "skill"])
    stored = read_round(files.path)
    assert {arm: list(map(str, stored.plan.treatments(arm))) for arm in arms} == {
        "plain": [],
        "both": ["server ours", "server rival", "program find-it"],
        "skill": ["skill navigate"],
        "text": [],
    }
    assert stored.config.comparisons == (("both", "skill"),)
    uses = stored.tool_names.uses
    assert uses("mcp__rival__find", {}, None) == (Treatment("server", "rival"),)
    assert uses("Skill", {"skill": "arm:navigate"}, None) == (Treatment("skill", "navigate"),)
    assert uses("mcp__rival__list_mcp_resources", {}, None) == ()


@pytest.mark.parametrize(
    ("command", "is_run"),
    [
        ("/bin/bash -lc 'cd src && FAST=1 timeout 5 ./bin/cs x | head'", True),
        ("ls\ncs x", True),
        ("echo $(cs x)", True),
        ("if cs x; then ls; fi", True),
        ("which cs", False),
        ("grep 'a; cs x' file", False),
        ("csv x", False),
    ],
)
def test_running_a_program_is_told_from_mentioning_it(command, is_run):
    assert uses_program("cs", command) is is_run


def test_both_ways_to_write_an_arm_have_one_hash_and_its_files_are_in_it(files):
    def setup_hash(**config):
        files.config(**config)
        return read_round(files.path).setup_hash(Provider(kind="command"), "a")

    short = setup_hash(server={"name": "ours", "command": "a"}, arms={"a": ["files", "graph"]})
    assert short == setup_hash(
        servers=SERVERS, arms={"a": {"tools": "files", "servers": "ours", "about": "x"}}
    )
    seen = set()
    for name, text in (("AGENTS.md", "a"), ("s/SKILL.md", "b"), ("s/more/_x.py", "c"), ("AGENTS.md", "d")):
        files.write(name, text)
        seen.add(setup_hash(arms={"a": {"instructions": "./AGENTS.md", "skills": "./s"}}))
    assert len(seen) == 4
    assert read_round(files.path).documents == ()
    assert (start_next_round(read_round(files.path)) / "AGENTS.md").read_text() == "d"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"servers": SERVERS, "arms": {"a": {"servers": "our"}}}, "Did you mean 'ours'?"),
        ({"servers": SERVERS, "arms": {"a": ["graph"]}}, "there are several servers"),
        ({"servers": {"a": {"command": "x", "url": "http://x"}}}, "not both"),
        ({"arms": {"a": {"skill": "x"}}}, "Did you mean 'skills'?"),
        ({"arms": {"a": [], "b": []}, "comparisons": [["a", "c"]]}, "unknown arm 'c'"),
    ],
)
def test_a_slip_in_an_arm_is_named_with_its_line(files, config, cause):
    files.config(**config)
    problem = read_round(files.path).config_problem
    assert cause in problem.message
    assert problem.line > 1


def test_a_tasks_own_files_are_in_its_hash_and_are_neither_tasks_nor_documents(files):
    hidden = {"t.yaml": "t1/t.yaml", "t.md": "t1/t.md"}
    files.task(oracle={"cmd": {"shell": "x", "files": hidden}}, solution="t1/fix.diff")
    seen = []
    for name, text in (("t.yaml", "[: \n"), ("t.md", "a"), ("fix.diff", "b\n"), ("fix.diff", "b\r\n")):
        files.write(f"tasks/t1/{name}", text)
        seen.append(read_round(files.path).task_hashes["t1"])
    assert (len(set(seen)), seen[2]) == (3, seen[3])
    unread = files.write("tasks/more.json", "{}"), files.write("tasks/data.jsonl", '{"x": 1}')
    stored = read_round(files.path)
    assert (list(stored.tasks), stored.documents, stored.problems) == (["t1"], (), ())
    assert stored.unread_task_files == unread


@pytest.mark.parametrize(
    ("source", "cause"), [("t1/no.py", "no file"), ("../../../../x", "outside the study")]
)
def test_a_file_that_a_task_cannot_have_is_named_with_its_line(files, source, cause):
    files.write("tasks/t1.yaml", f"oracle:\n  cmd:\n    shell: x\n    files:\n      a.py: {source}\n")
    with pytest.raises(GraphbenchError, match=f"t1.yaml:5: .*{cause}"):
        read_round(files.path).task_file("t1", source)


def test_many_tasks_in_one_file(files):
    files.config(corpus={"path": "../code", "commit": "abc", "setup": "make"})
    lines = [
        {"task_id": "a", "corpus": {"commit": "def"}},
        {"task_id": "b"},
        {"task_id": "b"},
        {"prompt": "x"},
    ]
    files.write("tasks/many.jsonl", "\n".join([*map(json.dumps, lines), "", "{"]).encode("utf-16"))
    stored = read_round(files.path)
    assert stored.corpus_of("a").model_dump() == {
        "path": "../code",
        "commit": "def",
        "exclude": (),
        "setup": ("make",),
        "history": False,
    }
    assert {problem.line: problem.cause[:24] for problem in stored.problems} == {
        3: "two tasks have the id 'b",
        4: "task_id: this key is mis",
        6: "this line is not valid J",
    }


def test_a_frozen_round_gains_no_task_from_a_list_that_was_never_read(files):
    files.fill(tasks=["t1"])
    files.write("README.md", "Status: frozen")
    path = files.write("tasks/all.jsonl", '{"task_id": "t1"}\n{"task_id": "t9"}')
    stored = read_round(files.path)
    assert (stored.plan.tasks, stored.problems, stored.unread_task_files) == (("t1",), (), (path,))


def test_a_living_round_from_before_journals_keeps_its_data_files_and_takes_new_tasks(files):
    files.fill(tasks=["t1"])
    graded = {"prompt": "x", "oracle": {"grep": {"must_include": ["y"]}}}
    data = (
        files.write("tasks/candidates.jsonl", '{"task_id": "t8", "prompt": "x"}'),
        files.write(
            "tasks/source.jsonl", "\n".join(json.dumps(graded | {"task_id": f"t{n}"}) for n in (1, 7))
        ),
    )
    files.write("tasks/more.jsonl", json.dumps(graded | {"task_id": "t9"}))
    stored = read_round(files.path)
    assert (stored.plan.tasks, stored.problems, stored.unread_task_files) == (("t1", "t9"), (), data)


def test_a_key_of_another_shape_stays_the_authors(files):
    own = {"score": "high", "metrics": {"mood": "good"}, "source": "a wiki"}
    theirs = record(verdict="pass", judge_tokens=3, **own)
    assert (theirs.model_extra, theirs.judge_tokens, score_of(theirs)) == (own, 3, 1.0)
    assert own.items() <= stored_form(theirs).items()
    assert "timed_out" not in stored_form(theirs)
    files.task(solution="Add a lock.", corpus={"comit": "abc"}, edits=1)
    task = read_round(files.path).tasks["t1"]
    assert (task.solution, task.corpus, task.may_edit) == (None, None, False)
    misfits = dict(upgrade.misfits(task))
    assert list(misfits) == [("solution",), ("corpus", "comit"), ("edits",)]
    assert "Did you mean 'commit'?" in misfits["corpus", "comit"]


def test_amendments_are_added_below_the_comments_and_stay_in_their_round(files):
    files.fill(tasks=["t1", "007"])
    run = "alpha/hybrid/t1/1"
    path = read_round(files.path).amend(Amendment(reason="no: 1e3", exclude={"tasks": "007"}))
    path.write_text(path.read_text() + "# mine\n")
    grade = {"run": run, "was": "pass", "outcome": "fail", "score": 1e-05}
    read_round(files.path).amend(Amendment(reason="why", regrade=[grade]))
    stored = read_round(files.path)
    assert "# mine" in path.read_text()
    assert stored.amendments.excluding(RunKey("alpha", "hybrid", "007", 2)).reason == "no: 1e3"
    changed = [run.record for run in stored.runs if run.regraded]
    assert [(one.name, one.outcome, one.score) for one in changed] == [(run, "fail", 1e-05)]
    assert not read_round(start_next_round(stored)).amendments
    files.write("README.md", "Status: frozen")
    with pytest.raises(GraphbenchError, match="frozen"):
        read_round(files.path).amend(Amendment(reason="late", exclude={"runs": run}))


def test_an_excluded_run_need_not_be_readable(files):
    files.fill(tasks=["t1"])
    broken = [files.write(f"runs/alpha/hybrid/t1/{seed}.json", "{") for seed in (1, 2)]
    read_round(files.path).amend(Amendment(reason="cut off", exclude={"runs": "alpha/hybrid/t1/1"}))
    assert [problem.path for problem in read_round(files.path).problems] == broken[1:]


def test_a_list_price_needs_every_count_and_its_price(files):
    files.config(prices={"m": {"input": 2, "cache_read": 0.5, "output": 10}})
    prices = read_round(files.path).config.prices
    tokens = {
        "input_tokens": 1000,
        "cache_read_tokens": 4000,
        "cache_creation_tokens": 0,
        "output_tokens": 100,
    }

    def price(**changes):
        return list_price(record(**{"verdict": "pass", "requested_model": "m"} | tokens | changes), prices)

    assert price() == pytest.approx(0.005)
    assert [price(cache_creation_tokens=1), price(input_tokens=None), price(requested_model="n")] == [
        None
    ] * 3


def test_a_run_that_timed_out_has_no_known_cost():
    assert record(verdict="error", total_cost_usd=0, input_tokens=0, output_tokens=0).cost_usd is None


@pytest.mark.parametrize(
    ("text", "has_journal", "is_named"),
    [
        ("protocol: [raised the timeout]\n", False, False),
        ("- {date: 2026-01-02, note: dropped a seed}\n", False, False),
        ("- {date: 2026-01-02, note: dropped a seed}\n", True, True),
        ("- exclude: {tasks: t1}\n", False, True),
    ],
)
def test_an_old_rounds_own_amendments_file_stays_the_authors(files, text, has_journal, is_named):
    files.write("amendments.yaml", text)
    if has_journal:
        files.write("runs/_sweeps/alpha/one/journal.jsonl", "")
    stored = read_round(files.path)
    assert not stored.amendments
    assert ("amendments.yaml" in [problem.path.name for problem in stored.problems]) == is_named


def test_the_instructions_that_init_wrote_are_no_document_once_no_arm_uses_them(files):
    files.write("arms/AGENTS.md", "Search before you read.\n")
    files.write("arms/NOTES.md", "Why these arms.\n")
    assert [path.name for path in read_round(files.path).documents if path.parent.name == "arms"] == [
        "NOTES.md"
    ]
