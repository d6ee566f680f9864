"""Reading round.yaml."""

from dataclasses import dataclass
from pathlib import Path

from graphbench.model.config import RoundConfig
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import InvalidValueError
from graphbench.store.files.validation import validated
from graphbench.store.files.yamlfile import YamlFile, read_yaml
from graphbench.store.upgrade import upgraded_config, with_long_arms


@dataclass(frozen=True)
class StoredConfig:
    config: RoundConfig
    source: YamlFile | None = None
    problem: GraphbenchError | None = None
    """Why the file, or its rule, was refused. The round's rule is then unknown, not absent."""


def read_config(path: Path | None) -> StoredConfig:
    nothing = RoundConfig(format=0)
    if path is None:
        return StoredConfig(nothing)
    try:
        source = read_yaml(path)
    except GraphbenchError as problem:
        return StoredConfig(nothing, None, problem)
    data = {} if source.data is None else source.data
    try:
        return StoredConfig(_config(data, source), source)
    except GraphbenchError as problem:
        # A fault in the rule must not change how the runs are counted.
        rest = {**data, "rule": None, "decision": None} if isinstance(data, dict) else data
        try:
            return StoredConfig(_config(rest, source), source, problem)
        except GraphbenchError:
            return StoredConfig(nothing, source, problem)


def _config(data: object, source: YamlFile) -> RoundConfig:
    if isinstance(data, dict) and data.get("format") is None and set(data) <= set(RoundConfig.model_fields):
        raise GraphbenchError(
            "'format' is missing", path=source.path, line=1, remedy="Add the line `format: 1`."
        )
    try:
        return upgraded_config(validated(RoundConfig, with_long_arms(data), source.path, line=source.line))
    except InvalidValueError as error:
        cause = f"{'.'.join(map(str, error.at))}: {error}"
        raise GraphbenchError(cause, path=source.path, line=source.line(*error.at)) from None
