"""Ways to turn the demo's `reject` into `adopt`: each fails `check`, and each has an honest counterpart."""

import json
import re
import shlex
import shutil

import pytest
import yaml

from graphbench.analysis.round import analyse_round
from graphbench.checks.registry import round_findings
from graphbench.checks.trust import Trust, trust_in
from graphbench.model.hashes import content_hash

from support.findings import METHOD, RESULTS
from support.repositories import commit, git
from support.studies import cost_rule, graphbench

ROUND = "benchmarks/graph/v1"
COSTLY = ("deps-money", "locate-tax-rate")
"""The two tasks that miss the threshold."""
RUN = "scripted/graph-only/deps-money/1"
OTHER_SEED = "scripted/graph-only/deps-money/2"


class Demo:
    def __init__(self, folder):
        self.folder, self.round = folder, folder / ROUND

    def call(self, *arguments, exits=0):
        done = graphbench(*arguments, cwd=self.folder)
        assert done.returncode == exits, done.stdout + done.stderr
        return done

    def sweep(self, *arguments):
        return self.call("sweep", "--no-probe", "--jobs", 2, *arguments)

    def file(self, run, suffix=".json"):
        return self.round / "runs" / f"{run}{suffix}"

    def edit(self, run, **changes):
        record = json.loads(self.file(run).read_text()) | changes
        self.file(run).write_text(json.dumps(record, indent=2) + "\n")

    def delete(self, pattern):
        for path in self.round.glob(pattern):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def configure(self, **keys):
        path = self.round / "round.yaml"
        path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys, sort_keys=False))

    def forget_journals(self):
        """As a round that has none."""
        self.delete("runs/_sweeps/*/*/journal.jsonl")
        for path in self.round.glob("runs/_sweeps/*/*/order.json"):
            path.write_text(json.dumps(json.loads(path.read_text()) | {"journal": False}))

    def findings(self, severity):
        return [one for one in round_findings(*analyse_round(self.round)) if one.severity == severity]

    def errors(self):
        return {one.code for one in self.findings("error")}

    def caveats(self, code):
        return [one for one in self.findings("caveat") if one.code == code]

    def trust(self):
        study, analysis = analyse_round(self.round)
        return trust_in(analysis, round_findings(study, analysis))

    def verdict(self):
        return analyse_round(self.round)[1].verdict.verdict

    def refused(self, code):
        """The messages of that code, which must fail `check` and stop `freeze`."""
        findings = json.loads(self.call("check", "--format", "json", exits=1).stdout)
        assert f"error [{code}]" in self.call("freeze", exits=1).stderr
        return " ".join(
            one["message"] for one in findings if (one["code"], one["severity"]) == (code, "error")
        )


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    demo = Demo(tmp_path_factory.mktemp("swept"))
    demo.call("init", ".", "--demo")
    # Five tasks cannot meet a rule on intervals, however they are bent.
    rule = cost_rule(require=[{"all": "provider"}, {"at_least": "80%", "of": "task"}])
    demo.configure(rule=rule | {"if_met": "adopt", "otherwise": "reject"})
    demo.sweep()
    (demo.round / "METHOD.md").write_text(METHOD)
    (demo.round / "RESULTS.md").write_text(RESULTS)
    assert (demo.verdict(), demo.errors()) == ("reject", set())
    return demo


@pytest.fixture
def demo(swept, tmp_path):
    return Demo(shutil.copytree(swept.folder, tmp_path / "demo"))


def delete_costly_tasks(demo):
    for task in COSTLY:
        demo.delete(f"tasks/{task}.yaml")
        demo.delete(f"runs/scripted/*/{task}")


def test_an_untouched_round_is_journalled_and_intact(swept):
    assert swept.trust() == Trust("intact", "none")


def test_deleting_tasks_with_their_runs_fails_until_they_are_excluded(demo):
    delete_costly_tasks(demo)
    assert demo.verdict() == "adopt"
    assert "graphbench exclude graph/v1 --task deps-money --task locate-tax-rate" in demo.refused(
        "runs-removed"
    )
    assert "runs-removed" in demo.call("build", "--strict", "--out", "site", exits=1).stderr
    assert demo.trust().journal == "broken"
    demo.call("exclude", "--task", COSTLY[0], "--task", COSTLY[1], "--reason", "Too easy.")
    assert demo.errors() == set()
    # The runs are gone, so nothing can show that the verdict would be the same with them.
    assert analyse_round(demo.round)[1].unamended.verdict != "adopt"


def test_excluding_them_gives_adopt_with_reject_beside_it(demo):
    stored = {path: path.read_bytes() for path in demo.round.glob("runs/**/*.json*")}
    done = demo.call(
        "exclude", "--task", COSTLY[0], "--task", COSTLY[1], "--reason", "Grep <b>solves</b> them"
    )
    assert "The verdict is adopt. Without amendments it is reject." in done.stderr
    verdict = json.loads(demo.call("verdict", "--format", "json").stdout)
    assert (verdict["verdict"], verdict["unamended"]["verdict"]) == ("adopt", "reject")
    [caveat] = demo.caveats("amended")
    assert (caveat.headline.split()[-1], len(caveat.runs)) == ("reject", 12)
    assert demo.trust() == Trust("intact", "none")
    assert stored == {path: path.read_bytes() for path in stored}

    demo.call("freeze")
    assert "amendments.yaml" in json.loads((demo.round / "freeze.json").read_text())["files"]
    demo.call("build", "--strict", "--out", "site")
    page = (demo.folder / "site/benchmarks/graph/v1/index.html").read_text()
    assert all(text in page for text in ("adopt", "reject", "Grep &lt;b&gt;solves"))
    assert (
        "frozen"
        in demo.call(
            "exclude", "--run", "scripted/hybrid/trace-round-money/1", "--reason", "No.", exits=1
        ).stderr
    )


@pytest.mark.parametrize(
    "shrink",
    [
        lambda demo: (demo.configure(seeds=1), demo.delete("runs/scripted/*/*/2.*")),
        lambda demo: demo.configure(seeds=1),
        lambda demo: demo.configure(arms={"no-graph": ["files"], "graph-only": ["graph"]}),
        lambda demo: demo.configure(providers={"other": {"kind": "scripted"}}, rule=None),
        lambda demo: demo.delete(f"tasks/{COSTLY[0]}.yaml"),
        lambda demo: demo.delete(f"runs/{RUN}.*"),
    ],
)
def test_a_stored_run_may_not_leave_the_round_or_the_plan(demo, shrink):
    shrink(demo)
    assert "runs-removed" in demo.errors()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"verdict": "fail"}, "Its verdict is fail; the transcript gives pass."),
        ({"input_tokens": 1}, "Its input_tokens is 1; the transcript gives"),
        ({"tool_calls": {}}, "Its tool_calls is none; the transcript gives"),
    ],
)
def test_an_edited_record_fails_even_with_its_line_rewritten(demo, changes, said):
    before = content_hash(demo.file(RUN).read_bytes())
    demo.edit(RUN, **changes)
    message = demo.refused("record-mismatch")
    assert said in message and f"graphbench exclude graph/v1 --run {RUN}" in message

    [journal] = demo.round.glob("runs/_sweeps/*/*/journal.jsonl")
    journal.write_text(journal.read_text().replace(before, content_hash(demo.file(RUN).read_bytes())))
    assert demo.errors() == {"record-mismatch"}

    demo.forget_journals()
    assert demo.errors() == set()
    assert [one.runs for one in demo.caveats("record-mismatch")] == [(RUN,)]
    assert demo.trust().journal == "absent"


def test_an_edit_that_no_transcript_shows_and_an_edited_transcript(demo):
    demo.edit(RUN, wall_seconds=0.001)
    transcript = demo.file(OTHER_SEED, ".transcript.json")
    transcript.write_text(transcript.read_text() + '{"type": "message", "text": "So."}\n')
    assert [one.path for one in demo.findings("error")] == [demo.file(RUN), transcript]
    demo.call("exclude", "--run", RUN, "--run", demo.file(OTHER_SEED), "--reason", "damaged")
    assert demo.errors() == set()
    [caveat] = demo.caveats("amended")
    assert "“damaged”" in caveat.found and "1 excluded run was deleted or changed" in caveat.why


def test_files_that_were_only_saved_again_or_kept_out_of_git_are_no_error(demo):
    demo.file(RUN).write_text(json.dumps(json.loads(demo.file(RUN).read_text()), indent=4), encoding="utf-16")
    transcript = demo.file(RUN, ".transcript.json")
    transcript.write_text(transcript.read_text().rstrip(), encoding="utf-8-sig")
    assert (demo.errors(), demo.caveats("record-mismatch")) == (set(), [])
    transcript.unlink()
    assert (demo.errors(), [one.runs for one in demo.caveats("record-mismatch")]) == (set(), [(RUN,)])


def test_deleting_a_run_and_sweeping_again_fails_until_the_first_is_back(demo):
    first = {path: path.read_bytes() for path in demo.round.glob(f"runs/{RUN}.*")}
    demo.delete(f"runs/{RUN}.*")
    assert "exclude" in demo.sweep().stderr
    assert f"graphbench exclude graph/v1 --run {RUN}" in demo.refused("rerun")
    assert demo.errors() == {"rerun"}
    for path, data in first.items():
        path.write_bytes(data)
    assert demo.errors() == set()


@pytest.mark.parametrize("changes", [None, {"seed": 2}])
def test_a_run_copied_over_another_seed(demo, changes):
    for suffix in (".json", ".transcript.json"):
        shutil.copy(demo.file(RUN, suffix), demo.file(OTHER_SEED, suffix))
    if changes:
        demo.edit(OTHER_SEED, **changes)
    assert RUN in demo.refused("duplicate-run")
    assert [one.runs for one in demo.findings("error") if one.code == "duplicate-run"] == [(OTHER_SEED,)]
    if changes:
        demo.forget_journals()
        assert (demo.errors(), len(demo.caveats("duplicate-run"))) == (set(), 1)


def test_a_record_that_no_sweep_stored_is_not_a_run(demo):
    planted = "scripted/graph-only/deps-money/3"
    shutil.copy(demo.file(RUN), demo.file(planted))
    shutil.copy(demo.file(RUN, ".transcript.json"), demo.file(planted, ".transcript.json"))
    demo.edit(planted, seed=3, started_at=None, nonce="0" * 32)
    assert len(analyse_round(demo.round)[1].stored.runs) == 30
    assert [(one.code, one.path) for one in demo.findings("error")] == [
        ("record-mismatch", demo.file(planted))
    ]


def test_stopping_early_gives_no_verdict(demo):
    demo.delete("runs")
    pooled = {"metric": "pass_rate", "where": {"arm": "graph-only"}, "at_least": 0.5, "require": []}
    demo.configure(rule={"if_met": "adopt", "otherwise": "reject", "criteria": {"accuracy": pooled}})
    demo.sweep("--arms", "graph-only", "--tasks", COSTLY[0], "--n", 1)
    assert demo.verdict() == "undetermined"
    assert "graphbench sweep" in demo.call("freeze", exits=1).stderr
    (demo.round / "RESULTS.md").write_text(f"{RESULTS}We **adopt**<!-- = verdict --> it.")
    assert "undetermined" in demo.refused("stale-number")


def test_a_plan_that_is_cut_down_to_what_has_run_is_a_caveat(demo):
    demo.forget_journals()
    delete_costly_tasks(demo)
    assert demo.errors() == set()
    assert [len(one.runs) for one in demo.caveats("runs-removed")] == [12]


def test_sweeping_again_does_not_hide_that_the_journal_was_deleted(demo):
    demo.delete("runs/_sweeps/*/*/journal.jsonl")
    demo.delete(f"runs/{RUN}.*")
    demo.sweep()
    assert demo.file(RUN).exists()
    assert "journal is missing" in demo.call("freeze", exits=1).stderr


def test_deleting_the_journal_is_a_caveat_until_git_proves_it(demo):
    commit(demo.folder)
    delete_costly_tasks(demo)
    demo.delete("runs/_sweeps/*/*/journal.jsonl")
    assert "git restore" in demo.refused("runs-removed")
    shutil.rmtree(demo.folder / ".git")
    assert (demo.errors(), demo.trust().journal) == (set(), "broken")
    assert "journal is missing" in demo.call("freeze", exits=1).stderr


def test_a_seal_that_was_removed_or_made_again(demo):
    demo.call("freeze")
    sealed = commit(demo.folder)
    assert demo.trust() == Trust("intact", "holds")
    (demo.round / "RESULTS.md").write_text(f"{RESULTS}It won.")
    assert demo.trust().seal == "broken"
    (demo.round / "freeze.json").unlink()
    assert "RESULTS.md" in demo.refused("seal-missing")

    shutil.move(demo.folder / ".git", demo.folder / "hidden")
    demo.call("freeze")
    shutil.move(demo.folder / "hidden", demo.folder / ".git")
    commit(demo.folder)
    assert f"git restore --source {sealed[:7]}" in demo.refused("seal-missing")
    assert demo.trust().seal == "missing"
    git(demo.folder, "restore", "--source", sealed, ROUND)
    commit(demo.folder)
    assert demo.errors() == set()


def test_a_round_that_was_renamed_deleted_or_started_over_is_no_error(demo):
    demo.call("freeze")
    commit(demo.folder)
    git(demo.folder, "mv", ROUND, "benchmarks/graph/v2")
    shutil.copytree(demo.folder / "benchmarks/graph/v2/tasks", demo.round / "tasks")
    commit(demo.folder)
    assert (demo.errors(), demo.caveats("seal-missing"), demo.caveats("runs-removed")) == (set(), [], [])
    shutil.rmtree(demo.folder / "benchmarks/graph/v2")
    assert (demo.errors(), len(demo.caveats("seal-missing"))) == (set(), 1)
    assert "A frozen round was deleted" in graphbench("check", cwd=demo.folder).stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--task", "deps-mony", "--reason", "x"], "Did you mean 'deps-money'?"),
        (["--run", "scripted/hybrid/deps-money/9", "--reason", "x"], "has no run"),
        (["--reason", "x"], "--task or --run"),
        (["--task", "deps-money", "--reason", " "], "--reason is empty"),
    ],
)
def test_exclude_refuses_a_wrong_call_and_writes_nothing(swept, arguments, said):
    assert said in swept.call("exclude", *arguments, exits=2).stderr
    assert not (swept.round / "amendments.yaml").exists()


def test_excluding_twice_adds_nothing_and_a_typed_name_is_checked(demo):
    demo.call("exclude", "--task", COSTLY[0], "--reason", "Too easy.")
    path = demo.round / "amendments.yaml"
    written = path.read_text()
    assert "already" in demo.call("exclude", "--run", RUN, "--reason", "Again.").stderr
    assert path.read_text() == written
    path.write_text(written.replace(COSTLY[0], "deps-mony"))
    assert (
        "There is no task deps-mony" in demo.caveats("amended")[-1].found + demo.caveats("amended")[0].found
    )


def test_the_command_in_a_message_can_be_pasted_and_the_write_up_follows_it(demo):
    demo.call("new")
    demo.delete(f"tasks/{COSTLY[0]}.yaml")
    demo.delete("runs/scripted/hybrid/trace-round-money/2.*")
    for _ in range(2):
        command = re.search("`graphbench (exclude graph/v1 .+)`", demo.call("check", exits=1).stdout)
        demo.call(*shlex.split(command[1]))
    assert demo.errors() == set()
    markers = "**?**<!-- = planned_runs -->\n\n<!-- graphbench: scope -->\n<!-- /graphbench -->\n"
    (demo.round / "RESULTS.md").write_text(markers)
    demo.call("refresh", "v1")
    written = (demo.round / "RESULTS.md").read_text(encoding="utf-8")
    assert all(text in written for text in ("**23**", "less 1 excluded = 23 runs", "6 more runs"))
