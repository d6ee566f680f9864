"""An arm: what the agent is given."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from graphbench.model.fields import Name, StrictValue, Text, Texts, as_list
from graphbench.model.settings import Provider


def _one_or_each(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("expected a name, or one for each provider, as in {claude: A, codex: B}") from None


ToolSet = Literal["files", "shell", "graph"]
ByProvider = Annotated[Text | dict[Name, Text] | None, WrapValidator(_one_or_each)]

DEFAULT_SERVER = "graph"
"""The name of a server that was given none."""


class Arm(StrictValue):
    tools: Annotated[tuple[ToolSet, ...], BeforeValidator(as_list)] = Field(
        (), description="Built-in tools: `files`, `shell`. `graph` stands for the round's one server."
    )
    servers: Annotated[tuple[Name, ...], BeforeValidator(as_list)] = Field(
        (), description="MCP servers, by their names under `servers`."
    )
    programs: Texts = Field((), description="Programs to put on the agent's PATH.")
    instructions: Text | None = Field(None, description="A file of project instructions, like AGENTS.md.")
    skills: Texts = Field((), description="Folders that each hold a SKILL.md.")
    plugins: Texts = Field((), description="Folders that each hold a Claude Code plugin.")
    model: ByProvider = Field(None, description="In place of the provider's. Or one for each provider.")
    effort: ByProvider = Field(None, description="In place of the provider's. Or one for each provider.")
    system_prompt: Text | None = Field(None, description="Text added to the system prompt.")
    env: dict[str, Text] = Field({}, description="Environment variables. `${NAME}` reads yours.")
    setup: Texts = Field((), description="A command to run in each run's workspace, before the agent.")
    about: Text | None = Field(None, description="One line that tells readers what this arm is.")

    @property
    def is_described(self) -> bool:
        """False when nothing says what the agent had, as for imported runs. `[]` says that it had nothing."""
        return bool(self.model_fields_set - {"about"})

    @property
    def tool_sets(self) -> tuple[ToolSet, ...]:
        """In one order, with `graph` for any server, as records and the `command` protocol have them."""
        return tuple(sorted({*self.tools, "graph"} if self.servers else set(self.tools)))

    @property
    def has_files(self) -> bool:
        return "files" in self.tools

    @property
    def has_shell(self) -> bool:
        return "shell" in self.tools

    @property
    def has_server(self) -> bool:
        return bool(self.servers)

    @property
    def is_mixed(self) -> bool:
        """Whether the agent chooses between file tools and a server's."""
        return self.has_files and self.has_server

    @property
    def extras(self) -> dict[str, Any]:
        """What it is given besides tools, servers and a model, by key."""
        others = {"tools", "servers", "about", "model", "effort"}
        return self.model_dump(mode="json", exclude_defaults=True, exclude=others)

    @property
    def is_plain(self) -> bool:
        return not (self.servers or self.extras or self.model or self.effort)

    def overrides(self, provider: str) -> dict[str, str]:
        """The `model` and `effort` that it sets for this provider."""
        written = {"model": self.model, "effort": self.effort}
        own = {
            key: value.get(provider) if isinstance(value, dict) else value for key, value in written.items()
        }
        return {key: value for key, value in own.items() if value}

    def applied_to(self, name: str, provider: Provider) -> Provider:
        return provider.model_copy(update=own) if (own := self.overrides(name)) else provider


DEFAULT_ARMS = ("no-graph", "graph-only", "hybrid")
