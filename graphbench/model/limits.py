"""How much input is accepted. Each limit lies far above real use."""

from typing import Any

MIB = 1024 * 1024

RECORD_BYTES = 16 * MIB
TRANSCRIPT_BYTES = 256 * MIB
TRANSCRIPT_LINE_BYTES = 32 * MIB
MARKDOWN_BYTES = 2 * MIB
YAML_BYTES = 2 * MIB
YAML_VALUES = 100_000
"""Values in one YAML file, with its aliases expanded."""
NESTING = 100
"""Levels of lists and mappings, in JSON and YAML."""
COUNT = 10**15
"""Above this, floating point no longer holds a count exactly."""


def too_deep(value: Any) -> bool:
    """Whether lists and mappings nest past the limit."""
    level = [value]
    for _ in range(NESTING + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    return True
