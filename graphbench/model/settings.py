"""What the harness needs from round.yaml: the corpus, the server and the providers."""

from typing import Annotated, Any

from pydantic import Field

from graphbench.model.fields import Amount, Count, Name, StrictValue, Text, Texts


class Corpus(StrictValue):
    path: Text = Field(description="The code that agents work on, relative to round.yaml.")
    commit: Text | None = Field(None, description="The pinned commit. Without it, the folder as it is.")
    exclude: Texts = Field((), description="Paths or patterns to hide from agents, as the study always is.")


class Server(StrictValue):
    name: Name = Field("graph", description="Its tools are called `mcp__<name>__<tool>`.")
    command: Texts = Field(min_length=1, description="A stdio MCP server. `{workspace}` is filled in.")
    env: dict[str, Text] = Field({}, description="Environment variables for it. `${NAME}` reads yours.")


class Provider(StrictValue):
    kind: Text | None = Field(None, description="`claude`, `codex`, `scripted`, `command`; default its name.")
    model: Text | None = Field(None, description="The model, pinned.")
    effort: Text | None = Field(None, description="Reasoning effort. For `claude` and `codex`: medium.")
    command: Texts = Field((), description="The agent's program and arguments. `./` is beside round.yaml.")
    env: dict[str, Text] = Field({}, description="Environment variables for it. `${NAME}` reads yours.")
    options: dict[str, Any] = Field(
        {}, description="More `config.toml` keys for `codex`, or any data for an agent of your own."
    )
    retries: Annotated[Count, Field(le=10)] = Field(
        3, description="Further tries after an overload or a rate limit. Default: 3."
    )
    backoff_seconds: Annotated[Amount, Field(le=3600)] = Field(
        2, description="The wait before the first retry; each later one is four times longer. Default: 2."
    )
