"""Starting the next round from the last one."""

import os
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

import yaml

from graphbench.model.errors import GraphbenchError
from graphbench.store import layout
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, Lister
from graphbench.store.files.reading import read_text
from graphbench.store.files.writing import writing
from graphbench.store.files.yamlfile import YamlFile, read_yaml
from graphbench.store.stored_round import StoredRound


def last_round(given: str | None) -> Path:
    """The newest round of a benchmark, given by its name, its path, or the path of its study."""
    study = layout.find_study(given) if given and os.path.isdir(given) else None
    if given and study and layout.benchmark_paths(study) and not layout.round_paths(Path(given)):
        path = Path(given).resolve()
        benchmark = path.parent if path.parent.parent == study else layout.find_benchmark(study=study)
    else:
        benchmark = layout.find_benchmark(given)
    return layout.round_paths(benchmark)[-1]


def start_next_round(last: StoredRound) -> Path:
    """Carry over the settings, less the decision, and every file but the runs, amendments and write-up."""
    if last.config_problem:
        raise last.config_problem
    target = last.path.with_name(f"v{(last.number or 0) + 1}")
    if target.exists():
        raise GraphbenchError("this is in the way of the next round", path=target, remedy="Move it.")
    # Built under a name that is never read, so that a failure leaves no half of a round.
    with writing(target), tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as staging:
        folder = Path(staging, target.name)
        folder.mkdir()
        _fill(folder, last, target.name)
        folder.rename(target)
    return target


def _fill(folder: Path, last: StoredRound, name: str) -> None:
    source = last.config_source
    programs = filter(
        None, (last.config.judge, *last.config.servers.values(), *last.config.providers.values())
    )
    named = {os.path.basename(argument) for program in programs for argument in program.command}
    inputs = {file.path for named in last.arm_files.values() for file in named}
    # What starts with _ is not read, but an agent may need its __init__.py.
    for path in Lister(last.study_path).files(last.path, underscored=True):
        is_document = (
            path.parent == last.path and path.suffix.lower() in MARKDOWN_SUFFIXES and path not in inputs
        )
        is_write_up = is_document and path.name not in named
        is_settings = path in (one.path for one in (source, last.amendments_source) if one)
        if not (
            is_write_up or is_settings or path == last.freeze_path or path.is_relative_to(last.runs_path)
        ):
            copy = folder / path.relative_to(last.path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            copy.chmod(path.stat().st_mode | 0o200)  # an agent's script stays executable
    _write_settings(folder / "round.yaml", source)
    # A section that holds only a comment counts as missing, so these cannot be frozen as they are.
    for template in (files(__package__) / "templates").iterdir():
        text = template.read_text("utf-8").format(benchmark=last.benchmark, name=name, last=last.path.name)
        (folder / template.name).write_bytes(text.encode())


def _write_settings(path: Path, source: YamlFile | None) -> None:
    if source is None:
        path.write_bytes(b"format: 1\n")
        return
    path.write_bytes(_without_decision(source).encode())
    expected = {key: value for key, value in source.data.items() if key != "decision"}
    try:
        intact = read_yaml(path).data == expected
    except GraphbenchError:
        intact = False
    if not intact:  # as when all the keys share a line: the comments are lost, and the settings are not
        path.write_bytes(yaml.safe_dump(expected, sort_keys=False, allow_unicode=True).encode())


def _without_decision(source: YamlFile) -> str:
    """Cut from the text, which keeps the comments."""
    lines = read_text(source.path).split("\n")
    start = source.lines.get(("decision",))
    if start is None:
        return "\n".join(lines)
    later = (line for key, line in source.lines.items() if len(key) == 1 and line > start)
    end = min(later, default=len(lines) + 1) - 1
    while end > start and (not lines[end - 1].strip() or lines[end - 1].startswith("#")):
        end -= 1  # these belong to the next key
    return "\n".join(lines[: start - 1] + lines[end:])
