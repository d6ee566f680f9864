"""round.yaml."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from graphbench.model.arms import DEFAULT_ARMS, Arm, as_arm
from graphbench.model.errors import suggest
from graphbench.model.fields import Count, InvalidValueError, Name, StrictValue, Texts, as_list
from graphbench.model.rule import Decision, Rule
from graphbench.model.settings import Corpus, Provider, Server

DEFAULT_BASELINE = "no-graph"
DEFAULT_SEEDS = 3
MAX_SEEDS = 1000


def _as_providers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: settings or {} for name, settings in value.items()}
    names = as_list(value)
    return {name: {} for name in names} if all(isinstance(name, str) for name in names) else value


class RoundConfig(StrictValue):
    """A round's settings as written. `Plan` fills in what is left out."""

    format: Count = Field(description="The format's version: 1.")
    corpus: Corpus | None = Field(None, description="The code that agents work on.")
    server: Server | None = Field(None, description="The MCP server under test.")
    providers: Annotated[dict[Name, Provider], BeforeValidator(_as_providers)] = Field(
        {}, description="The agents, by name."
    )
    arms: dict[Name, Annotated[Arm, BeforeValidator(as_arm)]] = Field(
        {}, description="Each arm's tool sets, of `files` and `graph`. Default: no-graph, graph-only, hybrid."
    )
    baseline: Name | None = Field(None, description="The arm others are compared with. Default: no-graph.")
    seeds: Annotated[Count, Field(ge=1, le=MAX_SEEDS)] | None = Field(
        None, description="Runs in each cell. Default: 3."
    )
    graph_tools: Texts = Field((), description="Patterns of graph tools' names. Default: the server's tools.")
    rule: Rule | None = Field(None, description="The pre-registered rule. Without one, it is descriptive.")
    decision: Decision | None = Field(None, description="What people decided afterwards.")

    @model_validator(mode="after")
    def _baseline_is_an_arm(self) -> Self:
        arms = self.arms or (DEFAULT_ARMS if self.providers else None)
        if self.baseline and arms and self.baseline not in arms:
            raise InvalidValueError(
                f"unknown arm '{self.baseline}'. {suggest(self.baseline, arms)}", "baseline"
            )
        return self
