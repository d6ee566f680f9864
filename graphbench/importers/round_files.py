"""The round that an import goes into, and its files besides the runs: round.yaml and the tasks."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import orjson
import yaml

from graphbench.importers.naming import SUITE_KEY, TARGET_KEY, clean
from graphbench.importers.trial import Trial
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError, WrongCallError, suggest
from graphbench.model.words import joined
from graphbench.store import layout
from graphbench.store.files.editing import Edit, edited
from graphbench.store.files.reading import as_utf8, read_bytes
from graphbench.store.stored_round import StoredRound
from graphbench.text import decode

_BENCHMARK = "imported"
_TASKS = "tasks/imported.jsonl"
_USUAL_BASELINES = (
    re.compile(r"(.*[-_ :.])?(baseline|control|base|vanilla)|plain|generate|(no|without)([-_ ].*)?", re.I),
    re.compile(r"(old|before|original|previous)([-_ ].*)?", re.I),
)
_NEW_SETTINGS = """\
# An imported round. Its providers, arms and seeds are those of its runs.
# To tell readers what each arm is, list them all: `arms: {NAME: {about: One line.}}`.
# Add a `rule:` to get a verdict. The site will say that it was not pre-registered.
format: 1
"""


def find_target(given: Path) -> Path:
    """A round's folder, which may not exist yet. `v2` and `NAME/v2` are rounds of the nearest study."""
    if layout.round_number(given.name) is None and not layout.is_round(given):
        raise WrongCallError(
            "a round's folder is called v1, v2 and so on",
            path=given,
            remedy=f"Try --into {layout.STUDY_FOLDER}/{given.name or _BENCHMARK}/v1.",
        )
    is_name = len(given.parts) <= 2 and not given.is_absolute() and not given.parts[0].startswith(".")
    if given.exists() or not is_name:
        return given.resolve()
    try:
        study = layout.find_study()
    except WrongCallError:
        study = Path(layout.STUDY_FOLDER).resolve()
    if given.parent.name == layout.STUDY_FOLDER:
        raise WrongCallError(
            "the benchmark has no name", path=given, remedy=f"Try --into {given.parent}/NAME/v1."
        )
    if given.parent.name:
        return study / given
    has_rounds = study.is_dir() and layout.benchmark_paths(study)
    return (layout.find_benchmark(study=study) if has_rounds else study / _BENCHMARK) / given


def refuse_unfit(stored: StoredRound) -> None:
    if stored.problems:
        raise stored.problems[0]
    if stored.frozen or stored.config.providers:
        raise GraphbenchError(
            "the round is frozen" if stored.frozen else "the round names providers, so sweeps fill it",
            path=stored.path,
            remedy="Import into a new round.",
        )


def choose_baseline(stored: StoredRound, arms: Sequence[str], chosen: str | None) -> str | None:
    """The user's, the round's, one with the usual name, or the first. One arm needs none."""
    written = stored.config.baseline
    if chosen and (chosen := clean(chosen)) not in arms:
        raise WrongCallError(f"--baseline: there is no arm '{chosen}'", remedy=suggest(chosen, arms))
    if chosen and written not in (None, chosen):
        raise WrongCallError(
            f"the round's baseline is {written}", path=stored.path, remedy="To change it, edit round.yaml."
        )
    if stored.config.arms and (unknown := [arm for arm in arms if arm not in stored.config.arms]):
        cause = f"round.yaml lists its arms, and not {joined(unknown, most=5)}"
        raise GraphbenchError(cause, path=stored.path, remedy="Add them under `arms:`, or use ARM=PATH.")
    usual = next((arm for usual in _USUAL_BASELINES for arm in arms if usual.fullmatch(arm)), None)
    return chosen or written or (usual or arms[0] if len(arms) > 1 else None)


def settings_file(stored: StoredRound, baseline: str | None, metrics: Iterable[str]) -> dict[Path, bytes]:
    """round.yaml with the keys that it lacks added at its end. What its author wrote stays as it is."""
    source = stored.config_source
    wanted: dict[str, object] = {"baseline": baseline, "metrics": {name: {} for name in metrics}}
    lacking = {
        key: value for key, value in wanted.items() if value and key not in (source.data if source else ())
    }
    added = yaml.safe_dump(lacking, allow_unicode=True, sort_keys=False) if lacking else ""
    if source is None:
        return {stored.path / layout.CONFIG_NAMES[0]: (_NEW_SETTINGS + added).encode()}
    data = read_bytes(source.path, limits.YAML_BYTES)
    *lines, last = decode(data).split("\n")
    end = (len(lines) + 1, len(last))
    changed = edited(data, [Edit(*end, *end, f"\n{added}" if last else added)])
    try:
        yaml.safe_load(decode(changed))
    except yaml.YAMLError:  # written as JSON, say
        cause = f"{joined(list(lacking))} cannot be added at the end of this file"
        raise GraphbenchError(cause, path=source.path, remedy=f"Add this yourself: {lacking}") from None
    return {source.path: changed} if added else {}


def tasks_file(stored: StoredRound, trials: Iterable[Trial]) -> dict[Path, bytes]:
    """A line for each new task. It has no oracle: the source did the grading."""
    tasks: dict[str, dict[str, str]] = {}
    for trial in trials:
        if trial.task not in stored.tasks:
            keys = {
                "class": trial.task_class and clean(trial.task_class),
                SUITE_KEY: trial.suite,
                "prompt": trial.prompt,
                TARGET_KEY: trial.target,
            }
            task = tasks.setdefault(trial.task, {"task_id": trial.task})
            task |= {key: value for key, value in keys.items() if value and key not in task}
    path = stored.path / _TASKS
    lines = as_utf8(read_bytes(path, limits.TASK_LIST_BYTES)).splitlines() if path.exists() else []
    data = b"\n".join([*lines, *(orjson.dumps(tasks[name]) for name in sorted(tasks)), b""])
    if len(data) > limits.TASK_LIST_BYTES:
        cause = f"the tasks' prompts come to over {limits.TASK_LIST_BYTES // limits.MIB} MiB"
        raise GraphbenchError(cause, remedy="Import them into several rounds.")
    return {path: data} if tasks else {}
