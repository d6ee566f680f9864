"""What the harness needs from round.yaml: the corpus, the server and the providers."""

from pydantic import Field

from graphbench.model.fields import Name, StrictValue, Text, Texts


class Corpus(StrictValue):
    path: Text = Field(description="The code that agents work on, relative to round.yaml.")
    commit: Text | None = Field(None, description="The pinned commit. Without it, the folder as it is.")


class Server(StrictValue):
    name: Name = Field("graph", description="Its tools are called `mcp__<name>__<tool>`.")
    command: Texts = Field(min_length=1, description="A stdio MCP server. `{workspace}` is filled in.")
    env: dict[str, Text] = Field({}, description="Environment variables for it.")


class Provider(StrictValue):
    kind: Text | None = Field(None, description="`claude`, `codex`, `scripted`, `command`; default its name.")
    model: Text | None = Field(None, description="The model, pinned.")
    command: Texts = Field((), description="The agent's program and arguments.")
