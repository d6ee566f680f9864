"""round.yaml."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, WrapSerializer, model_validator

from graphbench.model.arms import DEFAULT_ARMS, Arm
from graphbench.model.fields import (
    Amount,
    Count,
    InvalidValueError,
    Name,
    StrictValue,
    Text,
    Texts,
    as_list,
    refuse_unknown,
)
from graphbench.model.prices import Price
from graphbench.model.rule import Decision, Rule
from graphbench.model.settings import Corpus, Provider, Sandbox, Server

DEFAULT_BASELINE = "no-graph"
DEFAULT_SEEDS = 3
MAX_SEEDS = 1000


def _as_named(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: settings or {} for name, settings in value.items()}
    names = as_list(value)
    return {name: {} for name in names} if all(isinstance(name, str) for name in names) else value


def _as_servers(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    for name, server in value.items():
        if isinstance(server, dict) and server.get("name") not in (None, name):
            raise InvalidValueError(
                f"its name is '{name}', the key it stands under. Remove this", name, "name"
            )
    return {name: one | {"name": name} if isinstance(one, dict) else one for name, one in value.items()}


def _as_pairs(value: Any) -> Any:
    pairs = as_list(value)
    return [pairs] if pairs and not any(isinstance(pair, list | tuple) for pair in pairs) else pairs


def _as_sandbox(value: Any) -> Any:
    if value is None or isinstance(value, dict | Sandbox):
        return value or {}
    if (word := str(value).lower()) not in ("false", "no", "off", "true", "yes", "on"):
        raise ValueError("expected `false`, or paths such as {read: [~/.cargo]}")
    return {} if word in ("true", "yes", "on") else None


def _as_written(value: Sandbox | None, dump: Callable[[Sandbox], Any]) -> Any:
    return False if value is None else dump(value)


class OwnMetric(StrictValue):
    unit: Text | None = Field(None, description="What it counts, such as `tests`.")
    better: Literal["higher", "lower"] | None = Field(None, description="Which way is better.")


class RoundConfig(StrictValue):
    """A round's settings as written. `Plan` fills in what is left out."""

    format: Count = Field(description="The format's version: 1.")
    corpus: Corpus | None = Field(None, description="The code that agents work on.")
    servers: Annotated[dict[Name, Server], BeforeValidator(_as_servers)] = Field(
        {}, description="The MCP servers that arms may have, by name. A single one may be under `server`."
    )
    providers: Annotated[dict[Name, Provider], BeforeValidator(_as_named)] = Field(
        {}, description="The agents, by name."
    )
    arms: dict[Name, Arm] = Field(
        {}, description="What each arm gives the agent. Default: no-graph, graph-only, hybrid."
    )
    baseline: Name | None = Field(None, description="The arm others are compared with. Default: no-graph.")
    comparisons: Annotated[tuple[tuple[Name, Name], ...], BeforeValidator(_as_pairs)] = Field(
        (), description="Pairs of arms to compare, besides each arm with the baseline."
    )
    seeds: Annotated[Count, Field(ge=1, le=MAX_SEEDS)] | None = Field(
        None, description="Runs in each cell. Default: 3."
    )
    reuse: dict[Name, Name] = Field(
        {}, description="Arms whose runs come from an earlier round: `plain: v1`."
    )
    graph_tools: Texts = Field((), description="Patterns of graph tools' names. Default: the server's tools.")
    prices: dict[Name, Price] = Field({}, description="List prices by model, for runs with no reported cost.")
    metrics: Annotated[dict[Name, OwnMetric], BeforeValidator(_as_named)] = Field(
        {}, description="Your own metrics, which records hold under `metrics`."
    )
    judge: Provider | None = Field(None, description="The model that grades `rubric` tasks, like a provider.")
    on_timeout: Literal["error", "grade"] = Field(
        "grade", description="When time is up: `grade` what is there (the default), or record an `error`."
    )
    max_calls: Annotated[Count, Field(ge=1)] | None = Field(
        None, description="The most tool calls of a run. At one more it is ended, and graded as it is."
    )
    env: dict[str, Text] = Field({}, description="Variables for setups and oracles. `${NAME}` reads yours.")
    sandbox: Annotated[Sandbox | None, BeforeValidator(_as_sandbox), WrapSerializer(_as_written)] = Field(
        Sandbox(),
        description="What agents and oracles may also `read` and `write`, or `false` for no sandbox.",
    )
    budget_usd: Amount | None = Field(
        None, description="The most that the round may spend, over all commands."
    )
    rule: Rule | None = Field(None, description="The pre-registered rule. Without one, it is descriptive.")
    decision: Decision | None = Field(None, description="What people decided afterwards.")

    @model_validator(mode="after")
    def _names_what_exists(self) -> Self:
        for name, arm in self.arms.items():
            refuse_unknown("server", arm.servers, self.servers, "arms", name, "servers")
            for key, value in (("model", arm.model), ("effort", arm.effort)):
                if isinstance(value, dict) and self.providers:
                    refuse_unknown("provider", value, self.providers, "arms", name, key)
        if arms := self.arms or (DEFAULT_ARMS if self.providers else ()):
            refuse_unknown("arm", filter(None, [self.baseline]), arms, "baseline")
            refuse_unknown("arm", self.reuse, arms, "reuse")
        for index, pair in enumerate(self.comparisons):
            refuse_unknown("arm", pair, arms or pair, "comparisons", index)
            if pair[0] == pair[1]:
                raise InvalidValueError("an arm cannot be compared with itself", "comparisons", index)
        return self
