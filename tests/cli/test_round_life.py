"""`check`, `freeze` and `new`, as people run them."""

import json
import resource
import shutil
import subprocess

import pytest
import yaml

from graphbench.model.hashes import content_hash
from graphbench.store.lifecycle.provenance import Provenance, provenance_of

from support.findings import METHOD, RESULTS, errors, found, places, written_up
from support.studies import RoundFiles, cost_rule, graphbench

RECORD = "runs/alpha/hybrid/t1/1.json"
BLOCKS = "".join(
    f"<!-- graphbench: {name} -->\n<!-- /graphbench -->\n\n"
    for name in ("verdict", "scope", "caveats", "table primary", "chart ratios")
)


def finished(root):
    files = written_up(RoundFiles(root).fill())
    files.config(providers=["alpha"], seeds=2, rule=cost_rule())
    files.write("README.md", "# v1\n\n**Status:** living\n\nStatus of the living: fine.\n")
    files.write("runs/_sweeps/alpha/1/order.json", "{}\n")
    return files


@pytest.fixture
def files(tmp_path):
    return finished(tmp_path)


@pytest.fixture(scope="module")
def frozen_once(tmp_path_factory):
    files = finished(tmp_path_factory.mktemp("frozen"))
    files.write("RESULTS.md", f"{RESULTS}**?**<!-- = runs --> runs.\n\n{BLOCKS}")
    assert graphbench("refresh", files.path).returncode == 0
    done = graphbench("freeze", files.path)
    assert done.returncode == 0, done.stderr
    return files


@pytest.fixture
def frozen(frozen_once, tmp_path):
    shutil.copytree(frozen_once.study, tmp_path / "benchmarks")
    return RoundFiles(tmp_path)


def replace_in(path, old, new):
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


def test_a_refreshed_and_frozen_round_passes_and_says_that_it_is_frozen(frozen):
    assert graphbench("check", frozen.study).returncode == 0
    assert (
        frozen.path / "README.md"
    ).read_text() == "# v1\n\n**Status:** frozen\n\nStatus of the living: fine.\n"
    seal = json.loads((frozen.path / "freeze.json").read_text())
    assert list(seal) == ["format", "harness_version", "harness_commit", "harness_dirty", "files"]
    everything = {
        path.relative_to(frozen.path).as_posix() for path in frozen.path.rglob("*") if path.is_file()
    }
    assert set(seal["files"]) == everything - {"freeze.json"}


def test_the_hash_is_sha256_with_crlf_read_as_lf():
    expected = "87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7"
    assert content_hash(b"a\n") == content_hash(b"a\r\n") == expected != content_hash(b"a\r")


@pytest.mark.parametrize(
    ("name", "old", "new"), [(RECORD, ": 90", ": 91"), ("RESULTS.md", "**12**", "**13**")]
)
def test_one_changed_digit_fails_check_and_the_strict_build(frozen, tmp_path, name, old, new):
    replace_in(frozen.path / name, old, new)
    seal = (frozen.path / "freeze.json").read_bytes()
    for command in (["check"], ["build", "--strict", "--out", tmp_path / "site"], ["freeze"]):
        done = graphbench(*command, cwd=tmp_path)
        assert done.returncode == 1
        assert name in done.stdout + done.stderr
    assert (frozen.path / "freeze.json").read_bytes() == seal


def test_a_marked_number_fails_a_living_round_too(files, tmp_path):
    files.write("RESULTS.md", f"{RESULTS}**13**<!-- = runs -->")
    for command in (["check"], ["build", "--strict", "--out", tmp_path / "site"]):
        done = graphbench(*command, cwd=tmp_path)
        assert done.returncode == 1
        assert "RESULTS.md:11" in done.stdout + done.stderr


def test_a_checkout_with_crlf_passes(frozen, tmp_path):
    for path in frozen.path.rglob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert graphbench("check", frozen.study).returncode == 0
    assert graphbench("build", frozen.study, "--strict", "--out", tmp_path / "site").returncode == 0


def test_added_and_removed_files_show_but_not_corrections_or_leftovers(frozen):
    for name in ("CORRECTIONS.md", ".DS_Store", "METHOD.md~", "_draft.md"):
        frozen.write(name, "x")
    assert errors(frozen) == []
    frozen.write("NOTES.md", "x")
    (frozen.path / "runs/_sweeps/alpha/1/order.json").unlink()
    assert [one.found.split(" after")[0] for one in errors(frozen)] == [
        "NOTES.md was added",
        "runs/_sweeps/alpha/1/order.json was removed",
    ]
    frozen.write("CORRECTIONS.md", "- `modified` NOTES.md, runs/_sweeps/alpha/1/order.json: moved here.")
    assert errors(frozen) == []


def test_a_sealed_block_may_be_worded_otherwise_but_not_be_wrong(frozen):
    replace_in(frozen.path / "RESULTS.md", "**Question.**", "**Asked.**")
    replace_in(frozen.path / "RESULTS.md", "Add harder tasks.", "")
    assert found(frozen, "stale-table") == []
    frozen.run(arm="graph-only", tokens=9000)
    assert len(found(frozen, "stale-table")) == 2


@pytest.mark.parametrize(
    ("code", "spoil"),
    [
        ("incomplete", lambda files: (files.path / RECORD).unlink()),
        ("incomplete", lambda files: files.run(verdict="error")),
        ("missing-section", lambda files: files.write("METHOD.md", METHOD.replace("## Reproduction", ""))),
        ("broken-link", lambda files: files.write("METHOD.md", METHOD + "[a](gone.md)")),
    ],
)
def test_freeze_refuses_until_the_fault_is_mended_or_explained(files, code, spoil):
    spoil(files)
    done = graphbench("freeze", files.path)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"[{code}]" in done.stderr
    assert not (files.path / "freeze.json").exists()
    assert "Status:** living" in (files.path / "README.md").read_text()
    files.write("CORRECTIONS.md", f"- `{code}` METHOD.md: known, and it stays.")
    assert graphbench("freeze", files.path).returncode == 0
    assert errors(files) == []


def test_an_empty_block_is_no_error_but_must_be_filled_before_the_freeze(files):
    files.write("RESULTS.md", f"## Headline\n\n{BLOCKS}## Tables\n\n{BLOCKS}")
    assert [one.code for one in found(files)] == ["ceiling", "grep-solvable"]
    done = graphbench("freeze", files.path)
    assert done.returncode == 1
    assert "RESULTS.md:3: this is not filled in" in done.stderr


def test_new_carries_over_tasks_and_settings_and_no_conclusion(tmp_path):
    files = finished(tmp_path)
    settings = "# Why.\nformat: 1\n{}\n# Enough.\nseeds: 2\n"
    files.write("round.yaml", settings.format("decision:\n  outcome: retain\n"))
    files.write("agent.py", "pass").chmod(0o755)
    files.write("CORRECTIONS.md", "None.")
    done = graphbench("new", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "benchmarks/graph/v2\n")
    assert "v1 is not frozen" in done.stderr
    second = RoundFiles(tmp_path, "v2")
    names = {path.relative_to(second.path).as_posix() for path in second.path.rglob("*.*")}
    assert names == {
        "README.md",
        "METHOD.md",
        "RESULTS.md",
        "round.yaml",
        "agent.py",
        "tasks/t1.yaml",
        "tasks/t2.yaml",
    }
    assert (second.path / "round.yaml").read_text() == settings.format("")
    assert (second.path / "agent.py").stat().st_mode & 0o100
    assert [one.code for one in found(second)] == ["incomplete", "missing-section", "missing-section"]


@pytest.mark.parametrize("given", ["graph", "benchmarks", "benchmarks/graph"])
def test_new_after_a_frozen_round_with_settings_on_one_line(frozen, tmp_path, given):
    frozen.write("round.yaml", "{format: 1, decision: {outcome: retain}, seeds: 2}")
    (tmp_path / "graph").mkdir()
    assert graphbench("new", given, cwd=tmp_path).returncode == 0
    second = frozen.path.with_name("v2")
    assert yaml.safe_load((second / "round.yaml").read_text()) == {"format": 1, "seeds": 2}
    assert not (second / "freeze.json").exists()


def test_check_as_json_and_as_annotations(files, tmp_path):
    files.write("a, b.md", "\n[a](100%25.md)")
    (files.study / "README.md").write_text("[a](gone.md)")
    done = graphbench("check", "--format", "json", cwd=tmp_path)
    first, *_, last = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (1, "2 errors, 2 caveats.\n")
    expected = {"code": "broken-link", "severity": "error", "round": "v1", "line": 2, "runs": []}
    assert first.items() >= (expected | {"path": "benchmarks/graph/v1/a, b.md"}).items()
    assert (last["round"], last["path"]) == (None, "benchmarks/README.md")
    lines = graphbench("check", "--format", "github", cwd=files.path).stdout.splitlines()
    assert lines[0].startswith("::error file=benchmarks/graph/v1/a%2C b.md,line=2,title=v1 [broken-link] ")
    assert "100%2525.md" in lines[0]
    assert lines[1].startswith("::warning title=v1 [ceiling]")


@pytest.mark.parametrize(
    "arguments", [["check", "nowhere"], ["check", "."], ["freeze", "v1"], ["new"], ["refresh"]]
)
def test_without_a_study_it_is_a_wrong_call(tmp_path, arguments):
    done = graphbench(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")


def test_megabytes_of_near_misses_are_checked_under_a_cap_on_cpu_time(files):
    near_misses = ["tasks/", "runs/a/b/", "\\", "1 arms × ", "\r"]
    output = "".join(piece * (1_000_000 // len(piece)) for piece in near_misses)
    files.run(
        events=[
            {"type": "tool_call", "id": 1, "tool": "grep"},
            {"type": "tool_result", "id": 1, "output": output},
        ]
    )
    files.write(
        "NOTES.md",
        "1 arms × 111 " * 20_000 + "=\n\n" + "**12**<!-- = runs --> " * 2_000 + "\n\n" + "<!-- " * 50_000,
    )
    files.write("CORRECTIONS.md", "- `broken-link` " + "NOTES.md:1, " * 20_000 + "\n\n[a](gone.md)")
    done = graphbench(
        "check", files.path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    )
    assert done.stderr == "1 error, 2 caveats.\n"
    assert places(errors(files)) == [("CORRECTIONS.md", 3)]


def test_provenance_comes_from_our_own_checkout_or_from_pip(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout.strip()

    own, installed = tmp_path / "graphbench", tmp_path / ".venv/graphbench"
    own.mkdir()
    installed.mkdir(parents=True)
    git("init")
    git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")
    assert provenance_of(own, "1", None) == Provenance("1", git("rev-parse", "HEAD"), False)
    (own / "new.py").touch()
    assert provenance_of(own, "1", None).dirty
    assert provenance_of(installed, "1", '{"vcs_info": {"commit_id": "abc"}}') == Provenance("1", "abc")
    assert provenance_of(installed, "1", '{"archive_info": {}}') == Provenance("1", None)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_freeze_says_when_git_would_leave_sealed_files_out(files, tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / ".gitignore").write_text("*.transcript.json\n")
    assert "git ignores 12 sealed files, such as runs/alpha/" in graphbench("freeze", files.path).stderr


def test_new_carries_over_a_markdown_file_that_a_command_names(files, tmp_path):
    files.config(providers={"alpha": {"kind": "command", "command": ["agent", "./prompt.md"]}})
    files.write("prompt.md", "Be brief.")
    files.write("NOTES.md", "About v1.")
    assert graphbench("new", cwd=tmp_path).returncode == 0
    assert (files.path.with_name("v2") / "prompt.md").read_text() == "Be brief."
    assert not (files.path.with_name("v2") / "NOTES.md").exists()
