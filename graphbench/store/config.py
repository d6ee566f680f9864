"""Reading round.yaml."""

import contextlib
from functools import partial
from pathlib import Path

from graphbench.model.config import RoundConfig
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import InvalidValueError
from graphbench.store.files.validation import validated
from graphbench.store.files.yamlfile import YamlFile, read_yaml
from graphbench.store.upgrade import upgraded_config


def read_config(path: Path | None) -> tuple[RoundConfig, YamlFile | None, GraphbenchError | None]:
    """With its source, and why the file or its rule was refused. The rule is then unknown, not absent."""
    config, source = RoundConfig(format=0), None
    try:
        if path:
            source = read_yaml(path)
            config = _config({} if source.data is None else source.data, source)
    except GraphbenchError as problem:
        # A fault in the rule must not change how the runs are counted.
        if source and isinstance(source.data, dict):
            with contextlib.suppress(GraphbenchError):
                config = _config(source.data | {"rule": None, "decision": None}, source)
        return config, source, problem
    return config, source, None


def _config(data: object, source: YamlFile) -> RoundConfig:
    known = {*RoundConfig.model_fields, "server"}
    if isinstance(data, dict) and data.get("format") is None and set(data) <= known:
        raise GraphbenchError(
            "'format' is missing", path=source.path, line=1, remedy="Add the line `format: 1`."
        )
    try:
        return upgraded_config(data, partial(validated, path=source.path, line=source.line))
    except InvalidValueError as error:
        cause = f"{'.'.join(map(str, error.at))}: {error}"
        raise GraphbenchError(cause, path=source.path, line=source.line(*error.at)) from None
