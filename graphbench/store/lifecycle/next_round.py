"""Starting the next round from the last one."""

import os
import secrets
import shutil
from pathlib import Path

import yaml

from graphbench.model.errors import GraphbenchError
from graphbench.store import layout
from graphbench.store.files.listing import MARKDOWN_SUFFIXES, Lister
from graphbench.store.files.reading import read_text
from graphbench.store.files.yamlfile import YamlFile, read_yaml
from graphbench.store.rounds import StoredRound

_README = """\
# {benchmark} {name}

**Status:** living

This round starts from [{last}](../{last}/). See its [method](METHOD.md) and [results](RESULTS.md).
"""
# A section that holds only a comment counts as missing, so these cannot be frozen as they are.
_METHOD = """\
# {name}: method

## Harness SHA

<!-- The commit of graphbench that made the runs. Each record has it as harness_commit. -->

## Delta from {last}

<!-- The one thing that changed, and why. `graphbench compare` lists what did. -->

## Scope

<!-- Providers, arms, tasks and seeds. A `scope` block writes them out. -->

## Fixtures

<!-- Each task, and what it is there to test. -->

## Caveats

<!-- What this design cannot show. -->

## Reproduction

<!-- The commands that run the round again. -->
"""
_RESULTS = """\
# {name}: results

## Headline

<!-- The answer first: a `verdict` block, then what you make of it, with each number marked. -->

## Primary table

<!-- A `table primary` block. -->

## Recommendations

<!-- What to change in the tools, and what to change in the next round. -->
"""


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
    """Carry over the settings, less the decision, and every file but the runs and the write-up."""
    if last.config_problem:
        raise last.config_problem
    target = last.path.with_name(f"v{(last.number or 0) + 1}")
    if target.exists():
        raise GraphbenchError("this is in the way of the next round", path=target, remedy="Move it.")
    # Built under a name that is not evidence, so that a failure leaves no half of a round.
    staging = target.with_name(f".{target.name}-{secrets.token_hex(4)}")
    try:
        staging.mkdir()
        _fill(staging, last, target.name)
        staging.rename(target)
    except OSError as error:
        cause = f"the round cannot be written ({error.strerror})"
        raise GraphbenchError(cause, path=target, remedy="Check the space and the permissions.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return target


def _fill(folder: Path, last: StoredRound, name: str) -> None:
    source = last.config_source
    programs = filter(None, (last.config.server, *last.config.providers.values()))
    named = {os.path.basename(argument) for program in programs for argument in program.command}
    # What starts with _ is no evidence, but an agent may need its __init__.py.
    for path in Lister(last.study_path).files(last.path, underscored=True):
        is_document = path.parent == last.path and path.suffix.lower() in MARKDOWN_SUFFIXES
        is_write_up = is_document and path.name not in named
        is_settings = source is not None and path == source.path
        if not (
            is_write_up or is_settings or path == last.freeze_path or path.is_relative_to(last.runs_path)
        ):
            copy = folder / path.relative_to(last.path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            copy.chmod(path.stat().st_mode | 0o200)  # an agent's script stays executable
    _write_settings(folder / "round.yaml", source)
    for file, template in {"README.md": _README, "METHOD.md": _METHOD, "RESULTS.md": _RESULTS}.items():
        text = template.format(benchmark=last.benchmark, name=name, last=last.path.name)
        (folder / file).write_bytes(text.encode())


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
