"""Where studies, benchmarks and rounds are on disk."""

import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from graphbench.model.errors import WrongCallError, suggest
from graphbench.model.record import Cell, RunKey
from graphbench.store.files.listing import YAML_SUFFIXES, Lister, is_included, normal_name

STUDY_FOLDER = "benchmarks"
DEFAULT_BENCHMARK = "graph"
CONFIG_NAMES = tuple(f"round{suffix}" for suffix in YAML_SUFFIXES)
FREEZE_FILE = "freeze.json"
SWEEPS_FOLDER = "_sweeps"
AMENDMENTS_NAMES = tuple(f"amendments{suffix}" for suffix in YAML_SUFFIXES)
ORDER_FILE = "order.json"
JOURNAL_FILE = "journal.jsonl"
DIFF_SUFFIX = ".diff"
TRANSCRIPT_SUFFIX = ".transcript.json"

# Git cannot check out on Windows a name with one of the later characters, or with such an end.
_UNSAFE = re.compile(r'[/\\\x00-\x1f:*?"<>|]|[. ]\Z')
_ROUND_NAME = re.compile(r"[vV]([0-9]{1,9})")


def round_number(name: str) -> int | None:
    match = _ROUND_NAME.fullmatch(name)
    return int(match[1]) if match else None


@lru_cache(maxsize=4096)
def folder_name(name: str) -> str:
    """A provider's, arm's or task's folder: `openai/gpt-4o` is stored as `openai%2Fgpt-4o`."""
    folder = _UNSAFE.sub(_escaped, name)
    return folder if is_included(folder) else re.sub(r"\A[ -$&-~]|[ -~]\Z", _escaped, folder)


def _escaped(match: re.Match[str]) -> str:
    return f"%{ord(match[0]):02X}"


@lru_cache(maxsize=65536)
def name_of_folder(folder: str) -> str:
    folder = normal_name(folder)
    return name if folder_name(name := unquote(folder)) == folder else folder


def sweep_path(runs: Path, provider: str, sweep_id: str) -> Path:
    return runs / SWEEPS_FOLDER / folder_name(provider) / sweep_id


def cell_path(runs: Path, cell: Cell) -> Path:
    for name in cell:
        folder = folder_name(name)
        # A stored round may have `a:b` as a folder, unescaped.
        is_older = folder != name and is_included(name) and "/" not in name and os.path.isdir(runs / name)
        runs /= name if is_older else folder
    return runs


def record_path(runs: Path, key: RunKey) -> Path:
    return cell_path(runs, key.cell) / f"{key.seed}.json"


def transcript_path(runs: Path, key: RunKey) -> Path:
    return record_path(runs, key).with_name(f"{key.seed}{TRANSCRIPT_SUFFIX}")


def round_paths(benchmark: Path, lister: Lister | None = None) -> list[Path]:
    """A benchmark's rounds, oldest first."""
    lister = lister or Lister(benchmark.resolve().parent)
    rounds: dict[int, Path] = {}
    for entry in lister.entries(benchmark):
        number, path = round_number(entry.name), benchmark / entry.name
        if number is None or not entry.is_dir():
            continue
        if rounds.setdefault(number, path) != path:
            lister.report(path, f"{rounds[number].name} is round {number} too", "Rename one of the two.")
    return [rounds[number] for number in sorted(rounds)]


def benchmark_paths(study: Path) -> list[Path]:
    """The folders of a study that hold at least one round."""
    folders = (study / entry.name for entry in Lister(study.resolve()).entries(study) if entry.is_dir())
    return [folder for folder in folders if round_paths(folder)]


def is_round(path: Path) -> bool:
    """A folder named `vN`, or a copy of one under another name."""
    if not path.is_dir():
        return False
    if round_number(path.resolve().name) is not None:
        return True
    held = {entry.name.lower() for entry in Lister(path.resolve()).entries(path)}
    return (
        STUDY_FOLDER not in held and bool(held & {"runs", "tasks", *CONFIG_NAMES}) and not _has_rounds(path)
    )


def _has_rounds(path: Path) -> bool:
    return bool(round_paths(path) or benchmark_paths(path))


def study_of(round_path: Path) -> Path:
    """The study that a resolved round lies in. A round copied elsewhere is a study by itself."""
    in_place = round_number(round_path.name) is not None and len(round_path.parents) > 1
    return round_path.parents[1] if in_place else round_path


def repository_root(study: Path) -> Path:
    """The top of the study's git checkout, or without git the folder that holds the study."""
    return next((top for top in (study, *study.parents) if os.path.exists(top / ".git")), study.parent)


def find_study(path: Path | str | None = None) -> Path:
    """The study at `path`, in it or around it. Without a path, the nearest from the working folder up."""
    if path is not None:
        given = Path(path).resolve()
        if not given.is_dir():
            raise WrongCallError("there is no such folder", path=path, remedy="Give a study's folder.")
        if (given / STUDY_FOLDER).is_dir():
            return (given / STUDY_FOLDER).resolve()
        if round_number(given.name) is not None:
            return study_of(given)
        return given.parent if round_paths(given) else given
    here = Path.cwd().resolve()
    for folder in (here, *here.parents):
        if (folder / STUDY_FOLDER).is_dir():
            return (folder / STUDY_FOLDER).resolve()
    if benchmark_paths(here):
        return here
    raise WrongCallError(
        f"there is no {STUDY_FOLDER}/ folder here or above",
        remedy="Give a path, or start a study with `graphbench init .`",
    )


def find_benchmark(name: Path | str | None = None, *, study: Path | None = None) -> Path:
    """A benchmark by path or name. By default the one around the working folder, the only one, or `graph`."""
    if name is not None and round_paths(Path(name)):
        return Path(name).resolve()
    study = study or find_study()
    benchmarks = {path.name: path for path in benchmark_paths(study)}
    if not benchmarks:
        raise WrongCallError("the study has no rounds", path=study, remedy="Rounds are <benchmark>/v1, v2, …")
    if name is not None:
        if str(name) not in benchmarks:
            raise WrongCallError(f"there is no benchmark '{name}'", remedy=suggest(str(name), benchmarks))
        return benchmarks[str(name)]
    around = [path for path in benchmarks.values() if Path.cwd().resolve().is_relative_to(path)]
    if around or len(benchmarks) == 1:
        return next(iter(around or benchmarks.values()))
    if DEFAULT_BENCHMARK in benchmarks:
        return benchmarks[DEFAULT_BENCHMARK]
    raise WrongCallError(
        f"the study has several benchmarks ({', '.join(benchmarks)})",
        remedy="Give the path of the one you mean.",
    )


def find_round(given: Path | str | None = None) -> Path:
    """A round by path or by name (`v3`, `graph/v3`). By default `GRAPH_VERSION`, else the newest."""
    wanted = os.environ.get("GRAPH_VERSION", "").strip()
    if given is None:
        benchmark = find_benchmark()
    elif is_round(path := Path(given)):
        return path.resolve()
    elif path.is_dir():
        benchmark = path.resolve() if round_paths(path) else find_benchmark(study=find_study(path))
    elif round_number(path.name) is not None and len(path.parts) <= 2 and not path.is_absolute():
        benchmark, wanted = find_benchmark(path.parts[0] if len(path.parts) == 2 else None), path.name
    else:
        raise WrongCallError(
            "there is no such round", path=path, remedy="Give a folder like benchmarks/graph/v1."
        )
    rounds = round_paths(benchmark)
    if not wanted:
        return rounds[-1]
    for candidate in rounds:
        if round_number(candidate.name) == round_number(f"v{wanted.lstrip('vV')}"):
            return candidate
    names = [candidate.name for candidate in rounds]
    raise WrongCallError(f"{benchmark.name} has no round '{wanted}'", remedy=suggest(wanted, names))


def linked_path(round_path: Path, given: Path | str | None) -> Path | None:
    """The round's path through a symbolic link, if the given path or working folder leads to it by one."""
    for start in (given, os.environ.get("PWD"), os.curdir):
        start = Path(os.path.abspath(start or os.curdir))
        for link in (one for folder in (start, *start.parents) for one in (folder / STUDY_FOLDER, folder)):
            if link.is_symlink() and round_path.is_relative_to(target := os.path.realpath(link)):
                return link.parent.resolve() / link.name / round_path.relative_to(target)
    return None
