"""What the harness needs from round.yaml: the corpus, the server and the providers."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from graphbench.model.fields import Amount, Count, InvalidValueError, Name, StrictValue, Text, Texts


def is_url(path: str) -> bool:
    """As git tells one: `https://host/a.git`, or `git@host:a.git`."""
    return re.match(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:", path) is not None


class Corpus(StrictValue):
    path: Text = Field(
        description="The code that agents work on: a folder relative to round.yaml, or a git URL."
    )
    commit: Text | None = Field(None, description="The pinned commit. Without it, the folder as it is.")
    exclude: Texts = Field((), description="Paths or patterns to hide from agents, as the study always is.")
    setup: Texts = Field((), description="A command to run in each workspace before the agent.")
    history: bool = Field(False, description="Gives the workspace a `.git` that ends at the commit.")


class TaskCorpus(StrictValue):
    """Replaces the round's corpus, key by key."""

    path: Text | None = Field(None, description="The code, relative to the task's file.")
    commit: Text | None = Field(None, description="The commit that the task starts from.")
    exclude: Texts | None = Field(None, description="Paths or patterns to hide from agents.")
    setup: Texts | None = Field(None, description="A command to run in the workspace before the agent.")
    history: bool | None = Field(None, description="Whether the workspace has a `.git`.")


class Server(StrictValue):
    name: Name = Field("graph", description="Its tools are `mcp__<name>__<tool>`. Under `servers`, its key.")
    command: Texts = Field(
        (), description="Starts a stdio server. `{workspace}` and `{cache}` are filled in."
    )
    url: Text | None = Field(None, description="The address of a streamable HTTP server, in place of that.")
    headers: dict[str, Text] = Field({}, description="HTTP headers. `${NAME}` reads your variable.")
    env: dict[str, Text] = Field({}, description="Environment variables for it. `${NAME}` reads yours.")
    setup: Texts = Field((), description="A command that fills `{cache}`, once for each state of the corpus.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("a server needs either `command` (stdio) or `url` (HTTP), and not both")
        if self.headers and not self.url:
            raise InvalidValueError("only a server with a `url` takes headers. Use `env`", "headers")
        if self.url and not self.url.lower().startswith(("http://", "https://", "${")):
            raise InvalidValueError("expected an address that starts with http:// or https://", "url")
        return self


class Provider(StrictValue):
    kind: Text | None = Field(None, description="One of the harness's kinds of provider. Default: its name.")
    model: Text | None = Field(None, description="The model, pinned.")
    effort: Text | None = Field(None, description="Reasoning effort. For `claude` and `codex`: medium.")
    base_url: Text | None = Field(None, description="A gateway's or local model's address.")
    command: Texts = Field((), description="The agent's program and arguments. `./` is beside round.yaml.")
    env: dict[str, Text] = Field({}, description="Environment variables for it. `${NAME}` reads yours.")
    options: dict[str, Any] = Field(
        {}, description="More keys for the agent's file of settings, or any data for one of your own."
    )
    retries: Annotated[Count, Field(le=10)] = Field(
        3, description="Further tries after an overload or a rate limit. Default: 3."
    )
    backoff_seconds: Annotated[Amount, Field(le=3600)] = Field(
        2, description="The wait before the first retry; each later one is four times longer. Default: 2."
    )

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.base_url and not self.base_url.lower().startswith(("http://", "https://", "${")):
            raise InvalidValueError("expected an address that starts with http:// or https://", "base_url")
        return self


class Sandbox(StrictValue):
    read: Texts = Field((), description="More files and folders that agents and oracles may read.")
    write: Texts = Field((), description="More that they may write, which runs then share.")
