"""An arm: what the agent is given."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from graphbench.model.fields import StrictValue, as_list

ToolSet = Literal["files", "graph"]


class Arm(StrictValue):
    tools: Annotated[tuple[ToolSet, ...], BeforeValidator(as_list)] = Field((), description="Its tool sets.")

    @property
    def tool_sets(self) -> tuple[ToolSet, ...]:
        """In one order, however they were written."""
        return tuple(sorted(set(self.tools)))

    @property
    def has_files(self) -> bool:
        return "files" in self.tools

    @property
    def has_server(self) -> bool:
        return "graph" in self.tools

    @property
    def is_mixed(self) -> bool:
        """Whether the agent chooses between file tools and a server's."""
        return self.has_files and self.has_server


def as_arm(value: Any) -> Any:
    """The short form is a list of tool sets."""
    return value if isinstance(value, dict | Arm) else {"tools": as_list(value)}


DEFAULT_ARMS = {
    "no-graph": Arm(tools=("files",)),
    "graph-only": Arm(tools=("graph",)),
    "hybrid": Arm(tools=("files", "graph")),
}
