"""How much input is accepted. Each limit lies far above real use."""

import gc
from typing import Any

MIB = 1024 * 1024

RECORD_BYTES = 16 * MIB
TRANSCRIPT_BYTES = 256 * MIB
TRANSCRIPT_LINE_BYTES = 32 * MIB
MARKDOWN_BYTES = 2 * MIB
YAML_BYTES = 2 * MIB
DIFF_BYTES = 16 * MIB
TASK_FILE_BYTES = 16 * MIB
"""A hidden file or a solution."""
REPORT_BYTES = 64 * MIB
"""A test runner's JUnit report."""
TASK_LIST_BYTES = 256 * MIB
"""A JSON Lines file of tasks."""
JOURNAL_BYTES = 256 * MIB
RUNS = 250_000
"""Stored in one study."""
PLANNED_RUNS = 1_000_000
"""Providers × arms × tasks × seeds of one round, whether they have run or not."""
ROUNDS = 500
YAML_VALUES = 100_000
"""Values in one YAML file, with its aliases expanded."""
NESTING = 100
"""Levels of lists and mappings, in JSON and YAML."""
COUNT = 10**15
"""Above this, floating point no longer holds a count exactly."""


def too_deep(value: Any) -> bool:
    """Whether plain data's lists and mappings nest past the limit."""
    level = [value]
    for _ in range(NESTING + 1):
        # The items of every list and mapping at once. In Python this walk costs more than parsing did.
        level = gc.get_referents(*level)
        if not level:
            return False
    return True
