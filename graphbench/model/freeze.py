"""freeze.json, the seal on a round. Sealed rounds are never rewritten, so this format cannot change."""

from typing import Annotated

from pydantic import Field

from graphbench.model.fields import Count, Name, Text, Value


class Freeze(Value):
    format: Count = Field(description="1.")
    harness_version: Text | None = Field(None, description="The version of graphbench that froze the round.")
    harness_commit: Text | None = Field(
        None, description="Its commit; null if it was installed from a wheel."
    )
    harness_dirty: bool = Field(False, description="Whether its source differed from that commit.")
    files: dict[Name, Annotated[Text, Field(pattern="^[0-9a-f]{64}$")]] = Field(
        description="The SHA-256 of each file, with CRLF read as LF, by its path in the round."
    )
