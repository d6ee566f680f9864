"""Starting the next round from the last one."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import yaml

from graphbench.model.errors import GraphbenchError, WrongCallError, suggest
from graphbench.store import layout
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, Lister
from graphbench.store.files.reading import as_utf8, read_text
from graphbench.store.files.writing import writing
from graphbench.store.files.yamlfile import YamlFile, read_yaml
from graphbench.store.reuse import refusal_messages, refusals, reusable
from graphbench.store.stored_round import StoredRound
from graphbench.store.tasks import StoredTask

_NOT_CARRIED = ("decision", "reuse")


def last_round(given: str | None) -> Path:
    """The newest round of a benchmark, given by its name, its path, or the path of its study."""
    study = layout.find_study(given) if given and os.path.isdir(given) else None
    if given and study and layout.benchmark_paths(study) and not layout.round_paths(Path(given)):
        path = Path(given).resolve()
        benchmark = path.parent if path.parent.parent == study else layout.find_benchmark(study=study)
    else:
        benchmark = layout.find_benchmark(given)
    return layout.round_paths(benchmark)[-1]


def start_next_round(last: StoredRound, reuse: Sequence[str] = ()) -> Path:
    """Carry over all but the runs, decision, amendments, excluded tasks and write-up.

    `reuse` are arms whose runs are to count in it too.
    """
    if last.config_problem:
        raise last.config_problem
    _check_reuse(last, reuse)
    target = last.path.with_name(f"v{(last.number or 0) + 1}")
    if target.exists():
        raise GraphbenchError("this is in the way of the next round", path=target, remedy="Move it.")
    # Built under a name that is never read, so that a failure leaves no half of a round.
    with writing(target), tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as staging:
        folder = Path(staging, target.name)
        folder.mkdir()
        _fill(folder, last, target.name)
        _write_settings(folder / "round.yaml", last.config_source, dict.fromkeys(reuse, last.name))
        folder.rename(target)
    return target


def _check_reuse(last: StoredRound, arms: Sequence[str]) -> None:
    for arm in arms:
        if arm not in last.plan.arms:
            raise WrongCallError(f"{last.name} has no arm '{arm}'", remedy=suggest(arm, last.plan.arms))
        if not (runs := reusable(last, [arm])):
            raise GraphbenchError(
                f"{last.name} has no graded run of {arm} to reuse", remedy="Sweep it first."
            )
        for cause in refusal_messages(last, refusals(last, last, runs)):
            raise GraphbenchError(cause, remedy=f"Undo the change, or start the round without reusing {arm}.")


def _fill(folder: Path, last: StoredRound, name: str) -> None:
    source = last.config_source
    programs = filter(
        None, (last.config.judge, *last.config.servers.values(), *last.config.providers.values())
    )
    named = {os.path.basename(argument) for program in programs for argument in program.command}
    inputs = {file.path for named in last.arm_files.values() for file in named}
    # What starts with _ is not read, but an agent may need its __init__.py.
    listed = Lister(last.study_path).files(last.path, underscored=True)
    # A task's hidden test or input may be a dotfile, which that listing passes over.
    own = (
        one
        for task, path in last.task_paths.items()
        for one in (path.parent / layout.folder_name(task)).rglob("*")
    )
    for path in {*listed, *(one for one in own if one.is_file() and not one.is_symlink())}:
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
    _drop_excluded_tasks(folder, last)
    # A section that holds only a comment counts as missing, so these cannot be frozen as they are.
    for template in (files(__package__) / "templates").iterdir():
        text = template.read_text("utf-8").format(benchmark=last.benchmark, name=name, last=last.path.name)
        (folder / template.name).write_bytes(text.encode())


def _drop_excluded_tasks(folder: Path, last: StoredRound) -> None:
    """From the copy: each one's file or line, and the files that no other task names."""
    dropped = [one for name, one in last.task_sources.items() if name in last.amendments.excluded_tasks]
    kept = [one for name, one in last.task_sources.items() if name not in last.amendments.excluded_tasks]

    def files_of(tasks: list[StoredTask]) -> set[Path]:
        return {path for one in tasks for path in (one.path, *map(one.file, one.task.named_files.values()))}

    needed = files_of(kept)
    for path in (path for path in files_of(dropped) if path.is_relative_to(last.path)):
        copy, lines = folder / path.relative_to(last.path), {one.line for one in dropped if one.path == path}
        if path not in needed:
            copy.unlink(missing_ok=True)
        elif lines:
            numbered = enumerate(as_utf8(copy.read_bytes()).splitlines(keepends=True), 1)
            copy.write_bytes(b"".join(line for number, line in numbered if number not in lines))
    for own in (one.path.parent / layout.folder_name(one.task.task_id) for one in dropped):
        if not any(path.is_relative_to(own) for path in needed):
            shutil.rmtree(folder / own.relative_to(last.path), ignore_errors=True)


def _write_settings(path: Path, source: YamlFile | None, reuse: dict[str, str]) -> None:
    added = {"reuse": reuse} if reuse else {}
    lines, data = (
        (read_text(source.path).split("\n"), source.data) if source else (["format: 1"], {"format": 1})
    )
    cut = {number for key in _NOT_CARRIED for number in (_lines_of(key, source, lines) if source else ())}
    text = "\n".join(line for number, line in enumerate(lines) if number not in cut)
    more = yaml.safe_dump(added, allow_unicode=True) if added else ""
    path.write_bytes((f"{text.rstrip()}\n{more}" if added or not source else text).encode())
    expected = {key: value for key, value in data.items() if key not in _NOT_CARRIED} | added
    try:
        intact = read_yaml(path).data == expected
    except GraphbenchError:
        intact = False
    if not intact:  # as when all the keys share a line: the comments are lost, and the settings are not
        path.write_bytes(yaml.safe_dump(expected, sort_keys=False, allow_unicode=True).encode())


def _lines_of(key: str, source: YamlFile, lines: list[str]) -> range:
    """Counted from 0. To cut them from the text keeps the comments."""
    start = source.lines.get((key,))
    if start is None:
        return range(0)
    later = (line for at, line in source.lines.items() if len(at) == 1 and line > start)
    end = min(later, default=len(lines) + 1) - 1
    while end > start and (not lines[end - 1].strip() or lines[end - 1].startswith("#")):
        end -= 1  # these belong to the next key
    return range(start - 1, end)
