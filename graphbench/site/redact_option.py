"""The plugin's `redact` patterns, for what is published beside the site."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from mkdocs.exceptions import ConfigurationError
from mkdocs.utils.yaml import get_yaml_loader, yaml_load

from graphbench.model.errors import GraphbenchError


def sites_patterns(study: Path) -> list[str]:
    """Those of every mkdocs.yml around the study or the working folder: to hide too much is the safe side."""
    folders = {up for start in (study.absolute(), Path.cwd()) for up in (start, *start.parents)}
    files = {folder / name for folder in folders for name in ("mkdocs.yml", "mkdocs.yaml")}
    for folder in {study.absolute().parent, Path.cwd()}:  # as in website/mkdocs.yml
        near = (file for depth in range(3) for file in folder.glob("*/" * depth + "mkdocs*.y*ml"))
        files |= {file for file in near if os.access(file, os.R_OK) and b"graphbench" in file.read_bytes()}
    return [pattern for file in sorted(files) if file.is_file() for pattern in _patterns_in(file)]


def _patterns_in(file: Path) -> Iterator[str]:
    # MkDocs' own loader would import the modules that the file names.
    loader = get_yaml_loader(yaml.SafeLoader)
    loader.add_multi_constructor("", lambda *_: None)
    remedy = "Correct it, so that its `redact` patterns can be applied."
    try:
        with file.open("rb") as source:
            plugins: Any = yaml_load(source, loader).get("plugins") or []
        for entry in [plugins] if isinstance(plugins, dict) else plugins:
            if isinstance(entry, dict) and entry.get("graphbench"):
                patterns = entry["graphbench"].get("redact") or []
                yield from map(str, [patterns] if isinstance(patterns, str) else filter(None, patterns))
    except (ConfigurationError, OSError, AttributeError, TypeError) as error:
        raise GraphbenchError(f"it cannot be read ({error})", path=file, remedy=remedy) from error
