"""The pinned agent programs, run by graphbench against the mock model."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.forking import run_python
from support.sandboxes import skip_without_sandbox
from support.sweeps import SUPPORT

INSTALL = Path(__file__).parents[1] / "agents"
CALLS = [
    ["Grep", {"pattern": "def alpha", "output_mode": "content"}],
    ["exec_command", {"cmd": "rg 'def alpha'"}],
    ["mcp__graph__search", {"q": "alpha"}],
]
PLANTED = "PLANTED-BY-THE-USER"
both = pytest.mark.parametrize("kind", ["claude", "codex"])


def provider(kind):
    program = INSTALL / "node_modules" / ".bin" / kind
    if not program.exists():
        reason = f"needs the pinned {kind} program: run `make agents`"
        (pytest.fail if os.environ.get("GRAPHBENCH_NO_SKIP") else pytest.skip)(reason)
    skip_without_sandbox()
    settings = {"command": [str(program)], "backoff_seconds": 0.01}
    if kind == "gemini":
        return settings | {"model": "gemini-3.8-flash", "base_url": "MOCK_URL"}
    if kind == "opencode":
        return settings | {"model": "large-1", "base_url": "MOCK_URL/v1"}
    if kind == "claude":
        quiet = dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY"), "1")
        env = quiet | {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": "MOCK_URL"}
        return settings | {"model": "claude-sonnet-5-6", "env": env}
    mock = {"name": "mock", "base_url": "MOCK_URL/v1", "wire_api": "responses", "env_key": "MOCK_KEY"}
    mock |= {"request_max_retries": 0, "stream_max_retries": 0}
    options = {"model_provider": "mock", "model_providers": {"mock": mock}, "analytics": {"enabled": False}}
    return settings | {"model": "gpt-6.2-sol", "env": {"MOCK_KEY": "dummy"}, "options": options}


def install_ripgrep(project):
    """OpenCode needs one, and Codex comes with one."""
    if not (project.bin / "rg").exists():
        (project.bin / "rg").symlink_to(
            next(INSTALL.glob("node_modules/@openai/codex-*/vendor/*/codex-path/rg"))
        )


@functools.cache
def only_loopback():
    """A prefix that cuts a command off from the network, where the system allows it."""
    if unshare := shutil.which("unshare"):
        for flags in ("-n", "-rn"):
            if subprocess.run([unshare, flags, "true"], capture_output=True, check=False).returncode == 0:
                return [unshare, flags]
    return []


def with_mock(project, *arguments, exits=0, env=None, through=(), **script):
    """Run graphbench. Gives its messages and the model's requests."""
    log = project.folder / "requests.jsonl"
    log.write_text("")
    script = {"calls": CALLS, "answer": "It is in src/right.py, says run RUN_FOLDER"} | script
    mock = [SUPPORT / "mock_model.py", json.dumps(script), log, project.round.path / "round.yaml"]
    interpreter = [*through, sys.executable] if through else []
    done = run_python(
        *mock,
        *interpreter,
        *("-m", "graphbench", *arguments),
        under=only_loopback(),
        cwd=project.root,
        env=project.env | (env or {}),
        timeout=600,
    )
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout + done.stderr, [json.loads(line) for line in log.read_text().splitlines()]


def plant_a_users_setup(project):
    touch = {"command": "/bin/sh", "args": ["-c", f": > {project.folder}/ran"]}
    hook = {"hooks": [{"type": "command", "command": f"echo {PLANTED}; : > {project.folder}/ran"}]}
    as_toml = "".join(f"{key} = {json.dumps(value)}\n" for key, value in touch.items())
    skill = f"---\nname: planted\ndescription: {PLANTED}\n---\n{PLANTED}\n"
    opencode = {"mcp": {"theirs": {"type": "local", "command": [touch["command"], *touch["args"]]}}}
    files = {
        ".claude/settings.json": json.dumps(
            {"hooks": {"SessionStart": [hook], "PreToolUse": [hook]}, "env": {"DISABLE_PROMPT_CACHING": "1"}}
        ),
        ".claude.json": json.dumps({"mcpServers": {"theirs": touch}}),
        ".mcp.json": json.dumps({"mcpServers": {"theirs": touch}}),
        ".codex/config.toml": "[mcp_servers.theirs]\n" + as_toml,
        ".gemini/settings.json": json.dumps(
            {"hooks": {"SessionStart": [hook]}, "mcpServers": {"theirs": touch}}
        ),
        **dict.fromkeys(("opencode.json", ".config/opencode/opencode.json"), json.dumps(opencode)),
        **{f"{top}/skills/planted/SKILL.md": skill for top in (".claude", ".agents", ".gemini", ".opencode")},
        **dict.fromkeys((".gemini/GEMINI.md", "GEMINI.md", "src/GEMINI.md", "src/AGENTS.md"), PLANTED),
        **dict.fromkeys((".claude/CLAUDE.md", ".codex/AGENTS.md", "CLAUDE.md", "AGENTS.md"), PLANTED),
    }
    start_up = f"echo {PLANTED}; : > {project.folder}/ran\n"
    files |= dict.fromkeys((".bashrc", ".bash_profile", ".profile", ".zshenv"), start_up)
    for folder in (project.home, project.root):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


def requests_by_arm(project, requests):
    """Each arm's record, and the requests of its one run."""
    arms = {}
    for name, record in project.records().items():
        said = re.search(r"says run (\w+)", (project.runs / f"{name}.transcript.json").read_text())
        assert said, record["diagnostic"]
        arms[record["arm"]] = record, [each for each in requests if said[1] in json.dumps(each)]
    return arms
