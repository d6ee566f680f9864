"""Claude Code, with an allow-list of tools and none of the user's set-up but the login."""

import json
from collections.abc import Mapping

from graphbench.harness.providers.agent import Agent, Launch, Request
from graphbench.transcripts.neutral import Transcript

_FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
    # --restricted drops CLAUDE.md, hooks and memory, and confines the file tools to the workspace.
    *("--restricted", "--strict-mcp-config", "--disable-slash-commands", "--permission-mode", "dontAsk"),
)
_SETTINGS = {
    # Otherwise MCP tools sit behind a search while file tools are at hand.
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    # The default is ten, even for a bad login, and the waits would count as the run's time.
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_AUTOUPDATER": "1",
}
# Personal preferences, and what a surrounding Claude Code session leaves in its shell.
_DROPPED = (
    *("ANTHROPIC_MODEL", "CLAUDE_CODE_EFFORT_LEVEL", "MAX_THINKING_TOKENS", "CLAUDE_CODE_SIMPLE"),
    *("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT"),
)
_SERVER_START_MS = "120000"


class Claude(Agent):
    dialect = "claude"
    program = ("claude",)
    default_model = "claude-sonnet-5-6"
    default_effort = "medium"
    model_variable = "GRAPH_CLAUDE_MODEL"
    tested_version = "2.1.358"
    unused_keys = ("options",)
    withheld_variables = _DROPPED

    def launch(self, request: Request) -> Launch:
        built_in = self.file_tools(request) if request.arm.has_files else ()
        command = [*request.command, *_FLAGS, "--model", str(request.model), "--effort", str(request.effort)]
        command += ["--append-system-prompt", request.nonce, "--tools", ",".join(built_in)]
        approved = [f"mcp__{name}" for name in request.servers]
        if request.may_edit and built_in:
            approved.append("Edit(./**)")  # the rule for every tool that writes
        if approved:
            command += ["--allowed-tools", ",".join(approved)]
        if request.servers:
            # A file, since arguments are visible to every user and the server's env may hold a key.
            config = request.scratch / "mcp.json"
            servers = {name: server.as_server() for name, server in request.servers.items()}
            config.write_text(json.dumps({"mcpServers": servers}))
            command += ["--mcp-config", str(config)]
        return Launch(command, request.prompt, {"MCP_TIMEOUT": _SERVER_START_MS, **request.env, **_SETTINGS})

    def file_tools(self, request: Request) -> tuple[str, ...]:
        return ("Read", "Grep", "Glob", *(("Edit", "Write") if request.may_edit else ()))

    def server_status(self, request: Request, transcript: Transcript, name: str) -> str:
        # Claude Code goes on without a server that failed, and exits 0.
        return transcript.servers.get(name, "absent")

    def warnings(self, env: Mapping[str, str]) -> list[str]:
        if env.get("ANTHROPIC_API_KEY"):
            return ["ANTHROPIC_API_KEY is set, so runs are billed to that key and not to a subscription"]
        return []
