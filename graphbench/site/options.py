"""The plugin's options, which `generate_pages`, `build` and `serve` share."""

from pathlib import Path

from mkdocs.config import Config
from mkdocs.config import config_options as option
from mkdocs.config.defaults import MkDocsConfig


class Options(Config):  # type: ignore[no-untyped-call]
    study = option.Type(str, default="benchmarks")
    """The study's folder, relative to mkdocs.yml."""
    redact = option.ListOfItems(option.Type(str), default=[])
    """Regular expressions to hide, besides keys, tokens and home folders."""
    transcripts = option.Type(bool, default=True)
    """Whether run pages show transcripts."""
    run_pages = option.Choice(("plain", "packed"), default="plain")
    """Whether each run has a file of its own, or run pages are compressed into a few files."""
    self_contained = option.Type(bool, default=True)
    """Whether to stop Material's own calls to third parties: its default fonts and repository counts."""


def project_folder(config: MkDocsConfig) -> Path:
    return Path(config.config_file_path or "mkdocs.yml").resolve().parent
