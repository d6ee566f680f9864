"""Where each agent reaches its model, and how. Every key here is a dummy, and every address the mock's."""

import json

import pytest

from graphbench.harness.execution.requests import agent_program, find_login
from graphbench.harness.processes.programs import Places
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider

from support.real_agents import both, provider, with_mock

GATEWAY, OTHER = "https://gateway.example", "https://other.example"
CLAUDE_PLAN = {
    ".claude/.credentials.json": json.dumps(
        {"claudeAiOauth": {"accessToken": "dummy-plan", "expiresAt": 2**42, "scopes": ["user:inference"]}}
    )
}
CLAUDE_GATEWAY = {
    ".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": GATEWAY, "ANTHROPIC_AUTH_TOKEN": "t"}})
}
CODEX_PLAN = {".codex/auth.json": '{"tokens": {"access_token": "dummy-plan"}}'}
CODEX_GATEWAY = """model = "theirs"
model_provider = "work"
developer_instructions = "NOT-A-LOGIN"
[model_providers.work]
name = "Work"
base_url = "{}/v1"
env_key = "WORK_KEY"
"""
OPENCODE_GATEWAY = '{ // ours\n"provider": {"acme": {"options": {"baseURL": "%s", "apiKey": "{env:K}"},}}}'


def login_of(monkeypatch, home, settings, files, env):
    monkeypatch.setattr("os.environ", {"HOME": str(home), **env})
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    agent = Provider(command=["/bin/sh"], **settings)
    program = agent_program(agent, Arm(), Places(home, {}), home / "run")
    return find_login(agent, Arm(), program.env)


@pytest.mark.parametrize(
    ("settings", "files", "env", "expected"),
    [
        ({"kind": "claude"}, CLAUDE_PLAN, {}, ("https://api.anthropic.com", "a subscription", 0)),
        (
            {"kind": "claude"},
            CLAUDE_PLAN,
            {"ANTHROPIC_API_KEY": "k"},
            ("https://api.anthropic.com", "ANTHROPIC_API_KEY", 1),
        ),
        (
            {"kind": "claude"},
            CLAUDE_GATEWAY,
            {"ANTHROPIC_BASE_URL": OTHER},
            (GATEWAY, "ANTHROPIC_AUTH_TOKEN", 0),
        ),
        (
            {"kind": "claude", "base_url": f"{GATEWAY}/v1/"},
            CLAUDE_GATEWAY,
            {},
            (GATEWAY, "ANTHROPIC_AUTH_TOKEN", 0),
        ),
        ({"kind": "claude", "base_url": OTHER}, CLAUDE_GATEWAY | CLAUDE_PLAN, {}, (OTHER, "no key", 0)),
        (
            {"kind": "claude"},
            {".claude/settings.json": '{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}'},
            {},
            ("Amazon Bedrock", "the credentials of Amazon Bedrock", 0),
        ),
        ({"kind": "codex"}, {}, {}, ("https://api.openai.com/v1", None, 0)),
        (
            {"kind": "codex"},
            CODEX_PLAN,
            {"OPENAI_API_KEY": "k"},
            ("https://chatgpt.com", "a ChatGPT subscription", 0),
        ),
        (
            {"kind": "codex"},
            CODEX_PLAN,
            {"OPENAI_BASE_URL": OTHER},
            ("https://chatgpt.com", "a ChatGPT subscription", 1),
        ),
        (
            {"kind": "codex"},
            CODEX_PLAN,
            {"CODEX_API_KEY": "k"},
            ("https://api.openai.com/v1", "CODEX_API_KEY", 1),
        ),
        ({"kind": "codex", "base_url": OTHER}, CODEX_PLAN, {}, (OTHER, "no key", 0)),
        (
            {"kind": "gemini"},
            {".gemini/.env": 'export GEMINI_API_KEY="k"\n'},
            {},
            ("https://generativelanguage.googleapis.com", "GEMINI_API_KEY", 0),
        ),
        (
            {"kind": "gemini"},
            {".gemini/oauth_creds.json": "{}"},
            {},
            ("https://cloudcode-pa.googleapis.com", "a Google account", 0),
        ),
        (
            {"kind": "opencode", "model": "acme/m"},
            {".config/opencode/opencode.jsonc": OPENCODE_GATEWAY % GATEWAY},
            {"K": "k"},
            (GATEWAY, "the key in opencode.json", 0),
        ),
    ],
)
def test_the_address_the_login_and_the_warnings(monkeypatch, tmp_path, settings, files, env, expected):
    login = login_of(monkeypatch, tmp_path, settings, files, env)
    assert (login.address, login.kind, len(login.warnings)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"env": \n{oops', "line 2"), ('{"apiKeyHelper": "exit 3"}', "apiKeyHelper exited 3")],
)
def test_a_login_that_cannot_be_read_does_not_fall_back_on_the_default_address(
    monkeypatch, tmp_path, text, cause
):
    with pytest.raises(GraphbenchError, match=cause):
        login_of(monkeypatch, tmp_path, {"kind": "claude"}, {".claude/settings.json": text}, {})


def run_as_the_user(project, kind, files, env=None, **keys):
    """With a provider that says nothing of where or how to log in."""
    settings = provider(kind)
    quiet = {name: value for name, value in settings["env"].items() if "DISABLE" in name}
    options = {"options": {"analytics": {"enabled": False}}} if kind == "codex" else {}
    project.only_files(providers={kind: settings | {"env": quiet} | options | keys})
    files = {str(project.home / name): text for name, text in files.items()}
    return with_mock(project, "run", "no-graph", "t1", "1", calls=[], files=files, env=env)[1]


def test_claude_goes_to_the_users_gateway_with_their_helpers_key_and_no_other_setting(project):
    env = {"ANTHROPIC_BASE_URL": "MOCK_URL", "DISABLE_PROMPT_CACHING": "1"}
    files = {".claude/settings.json": json.dumps({"env": env, "apiKeyHelper": "cat ~/key", "model": "opus"})}
    (request,) = run_as_the_user(project, "claude", files | {"key": "dummy-0123456789abcdef\n"})
    assert (request["api_key"], request["model"]) == ("dummy-0123456789abcdef", "claude-sonnet-5-6")
    assert "cache_control" in json.dumps(request)
    said, _ = with_mock(project, "doctor")
    assert "claude: address http://127.0.0.1:" in said and "login: apiKeyHelper" in said
    assert "dummy-0123" not in said and b"dummy-0123" not in b"".join(project.contents().values())


def test_codex_goes_to_the_users_gateway_with_no_other_setting(project):
    files = {".codex/config.toml": CODEX_GATEWAY.format("MOCK_URL")}
    (request,) = run_as_the_user(project, "codex", files, {"WORK_KEY": "dummy-work"})
    assert (request["authorization"], request["model"]) == ("Bearer dummy-work", "gpt-6.2-sol")
    assert "NOT-A-LOGIN" not in json.dumps(request)


def test_openais_two_variables_are_enough_for_codex(project):
    (request,) = run_as_the_user(
        project, "codex", {}, {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": "MOCK_URL/v1"}
    )
    assert request["authorization"] == "Bearer dummy"


@both
def test_a_base_url_gets_no_subscriptions_token_and_its_model_no_guessed_price(project, kind):
    saved = CLAUDE_PLAN | {".codex/auth.json": '{"OPENAI_API_KEY": "dummy-plan"}'}
    (request,) = run_as_the_user(project, kind, saved, base_url="MOCK_URL/v1", model="smol-3b")
    assert "dummy-plan" not in json.dumps(request)
    assert (project.record()["verdict"], project.record()["total_cost_usd"]) == ("pass", None)
