"""Reading amendments.yaml, and adding to it."""

from datetime import UTC, datetime
from pathlib import Path

import yaml

from graphbench.model import limits
from graphbench.model.amendments import Amendment, Amendments
from graphbench.model.errors import GraphbenchError
from graphbench.store.cache import file_cached
from graphbench.store.files.reading import read_text
from graphbench.store.files.validation import validated
from graphbench.store.files.writing import write_atomic
from graphbench.store.files.yamlfile import YamlFile, parse_yaml, read_yaml

_HEAD = "# Changes made after the runs, oldest first. Tables and the verdict follow them.\n"


@file_cached
def read_amendments(path: Path) -> tuple[Amendments, YamlFile]:
    source = read_yaml(path)
    return _amendments(source), source


def _amendments(source: YamlFile) -> Amendments:
    if not isinstance(source.data or [], list):
        remedy = (
            "Start each amendment with `- `, or let `graphbench exclude` write it. "
            "If the file holds notes of your own, rename it."
        )
        raise GraphbenchError("expected a list of amendments", path=source.path, line=1, remedy=remedy)
    return validated(Amendments, source.data or [], source.path, line=source.line)


def append_amendment(path: Path, amendment: Amendment) -> None:
    """Add it to the end of the text, which keeps the comments."""
    before = read_text(path, limits.YAML_BYTES) if path.exists() else _HEAD
    earlier = _amendments(parse_yaml(before, path)).root
    dated = amendment.model_copy(update={"date": amendment.date or f"{datetime.now(UTC):%Y-%m-%d}"})
    if not earlier or not any(line.startswith("-") for line in before.split("\n")):  # not one entry a line
        before = _HEAD + "".join(map(_as_yaml, earlier))
    text = f"{before.rstrip()}\n{_as_yaml(dated)}"
    if len(text.encode(errors="replace")) > limits.YAML_BYTES:
        cause = f"the amendments would pass the limit of {limits.YAML_BYTES // limits.MIB} MiB"
        raise GraphbenchError(cause, path=path, remedy="Start the next round with `graphbench new`.")
    _amendments(parse_yaml(text, path))  # never leave a file that cannot be read
    write_atomic(path, text.encode(errors="replace"))


def _as_yaml(amendment: Amendment) -> str:
    data = amendment.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump([data], sort_keys=False, allow_unicode=True, width=110)
