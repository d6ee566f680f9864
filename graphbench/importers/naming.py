"""Naming providers, arms and tasks so that runs which belong side by side are paired."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from graphbench.importers.source import Remarks
from graphbench.importers.trial import Trial
from graphbench.model.errors import GraphbenchError
from graphbench.model.hashes import fingerprint
from graphbench.model.record import RunRecord
from graphbench.model.task import Task
from graphbench.model.words import counted, joined

SUITE_KEY = "suite"
"""The key of an imported task that says which of the source's task sets it came from."""
TARGET_KEY = "target_hash"

_NAME_CHARS = 100
_BASELINE_OF_MODEL = re.compile(r"(.+)[-_.+](baseline|control|plain|vanilla)", re.IGNORECASE)
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def clean(name: str) -> str:
    """One line, short enough for a folder. A promptfoo arm may be a whole prompt."""
    name = unicodedata.normalize("NFC", _UNPRINTABLE.sub(" ", name)).strip() or "unnamed"
    if len(name.encode()) > _NAME_CHARS:
        return f"{name.encode()[: _NAME_CHARS - 7].decode(errors='ignore')}-{fingerprint(name)[:6]}"
    return name


def name_arms(
    trials: Sequence[Trial], stored: Sequence[RunRecord], read_again: Mapping[str, str], remarks: Remarks
) -> None:
    """Where the arm is a guess, runs that were set up differently get different arms.

    `read_again` has today's setup of the stored arms whose files were given again.
    """
    guessed = [trial for trial in trials if trial.arm_is_guess]
    by_model = all(record.arm == record.requested_model for record in stored) and (
        len({(trial.arm, trial.setup) for trial in trials}) == 1
        and all(trial.arm_is_guess and trial.model and not trial.provider for trial in trials)
        and len({trial.model for trial in trials} | {record.arm for record in stored}) > 1
    )
    setups = {record.arm: record.source.setup for record in stored if record.source} | dict(read_again)
    for trial in guessed:
        base = name = clean(trial.model or "" if by_model else trial.arm)
        number = 1
        while setups.setdefault(name, trial.setup) != trial.setup:
            name = f"{base}-{(number := number + 1)}"
        if name != base:
            remarks.note(f"Runs of {base} with other settings became the arm {name}. ARM=PATH names an arm.")
        trial.arm = name
    for trial in trials:
        trial.arm = clean(trial.arm)


def name_models(trials: Sequence[Trial], stored: Sequence[RunRecord]) -> None:
    """For a model's name that is free text: `m-baseline` and `m-skill` are two arms on the model `m`."""
    labels = {trial.model or "" for trial in trials} | {record.arm for record in stored}
    stems = sorted(found[1] for found in map(_BASELINE_OF_MODEL.fullmatch, labels) if found)
    for trial, stem in product(trials, stems):
        if trial.model and re.match(rf"{re.escape(stem)}[-_.+]", trial.model):
            trial.model = stem


def name_providers(trials: Sequence[Trial], stored: Sequence[RunRecord], chosen: str | None) -> None:
    """Arms are compared within a provider. It is the model, unless the model is what the arms differ in."""
    formats = {trial.format for trial in trials}
    fallback = formats.pop() if len(formats) == 1 else "imported"
    own: dict[str, set[str]] = defaultdict(set)
    by_agent = len({(trial.arm, trial.agent) for trial in trials}) > len({trial.arm for trial in trials})
    stated = any(trial.provider for trial in trials)
    for trial in trials:
        model = f"{trial.agent}/{trial.model}" if by_agent and trial.model else trial.model
        trial.provider = trial.provider or model
        own[trial.arm].update(filter(None, [trial.provider]))
    providers = [name for names in own.values() for name in names]
    all_differ = all(len(names) <= 1 for names in own.values()) and len(set(providers)) == len(providers)
    if stored:
        as_one = all_differ and {record.provider for record in stored} == {fallback}
    else:
        as_one = all_differ and len(providers) > 1
    known = {(record.arm, record.requested_model): record.provider for record in stored}
    everywhere = set(providers) | {record.provider for record in stored}
    for trial in trials:
        # A run that crashed early may not name its model.
        sole = next((next(iter(names)) for names in (own[trial.arm], everywhere) if len(names) == 1), None)
        earlier = None if stated or by_agent else known.get((trial.arm, trial.model))
        name = fallback if as_one and not stated else earlier or trial.provider or sole or fallback
        trial.provider = clean(chosen or name)


def name_tasks(trials: Sequence[Trial], stored: Mapping[str, Task], *, strip: bool) -> None:
    """A task keeps its id, unless another set of tasks uses that id for another question."""
    asked: dict[str, dict[str, str | None]] = defaultdict(dict)
    for name, task in stored.items():
        if suite := (task.model_extra or {}).get(SUITE_KEY):
            asked[name][str(suite)] = task.prompt
    for trial in trials:
        trial.task = clean(trial.task)
        if trial.suite:
            asked[trial.task].setdefault(trial.suite, trial.prompt)
    clashing = {suite for prompts in asked.values() if len(set(prompts.values())) > 1 for suite in prompts}
    for name, task in stored.items():  # a set that is in the round stays as it was named
        suite = str((task.model_extra or {}).get(SUITE_KEY))
        (clashing.add if name.startswith(f"{suite}/") else clashing.discard)(suite)
    for trial in trials:
        if trial.suite in clashing:
            trial.task = clean(f"{trial.suite}/{trial.task}")
    _part_questions(trials, stored)
    if strip:
        shorter = without_prefixes(tasks_by_arm((trial.arm, trial.task) for trial in trials), set(stored))
        first: dict[tuple[str, str], str] = {}
        for trial in trials:
            name = shorter[trial.arm][trial.task]
            if (other := first.setdefault((trial.arm, name), trial.task)) != trial.task:
                raise GraphbenchError(
                    f"without prefixes, the tasks {other} and {trial.task} of {trial.arm} are both {name}",
                    remedy="Leave out --strip-task-prefix, or name each arm with ARM=PATH.",
                )
            trial.task = name


def _part_questions(trials: Sequence[Trial], stored: Mapping[str, Task]) -> None:
    """Every dataset numbers its samples from 1. Arms may reword a question, but they keep its answer."""
    first = {name: (task.prompt, (task.model_extra or {}).get(TARGET_KEY)) for name, task in stored.items()}
    for trial in (trial for trial in trials if trial.target and trial.prompt):
        prompt, target = first.setdefault(trial.task, (trial.prompt, trial.target))
        if target not in (None, trial.target) and (prompt or "").strip() != (trial.prompt or "").strip():
            trial.task = clean(f"{trial.task}-{fingerprint(trial.prompt)[:6]}")


def tasks_by_arm(runs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    tasks = defaultdict(set)
    for arm, task in runs:
        tasks[arm].add(task)
    return tasks


def without_prefixes(tasks: Mapping[str, set[str]], fixed: set[str]) -> dict[str, dict[str, str]]:
    """By arm, each task's new name: `mcp/fix-a` and `mcp-fix-a` are both `fix-a`.

    All up to the last slash goes. Of a prefix that all of an arm's tasks share, no more goes than it takes to
    match the other arms, or the `fixed` names that the round already has.
    """
    ways = {arm: _ways_to_shorten(names) for arm, names in tasks.items()}

    def closest(target: set[str]) -> dict[str, dict[str, str]]:
        return {arm: max(ways[arm], key=lambda way: len(target.intersection(way.values()))) for arm in ways}

    def matched(target: set[str]) -> int:
        return sum(len(target.intersection(way.values())) for way in closest(target).values())

    targets = [fixed] if fixed else [set(way.values()) for way in next(iter(ways.values()), [{}])]
    return closest(max(targets, key=matched))


def _ways_to_shorten(names: set[str]) -> list[dict[str, str]]:
    """The mildest first."""
    last = {name: name.rstrip("/").rpartition("/")[2] or name for name in names}
    first, final = min(last.values()), max(last.values())  # what these two start with, all do
    cuts = [
        0,
        *(cut.end() for cut in re.finditer(r"[-_:. ]+", first) if final.startswith(first[: cut.end()])),
    ]
    return [{name: short[cut:] or short for name, short in last.items()} for cut in cuts]


def refuse_lookalikes(kind: str, names: Iterable[str]) -> None:
    """Such names are most often a slip, and share one folder on macOS and Windows."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.casefold(), name)) != name:
            raise GraphbenchError(
                f"the {kind}s '{other}' and '{name}' differ only in letter case",
                remedy="Spell them alike if they are one, or rename one of them.",
            )


def pairing_notes(keys: Iterable[tuple[str, str, str]], baseline: str | None) -> list[str]:
    """Why an arm cannot be compared with the baseline on every task. `keys` are provider, arm and task."""
    keys = set(keys)
    tasks = tasks_by_arm((arm, task) for _, arm, task in sorted(keys))
    providers = tasks_by_arm((arm, provider) for provider, arm, _ in keys)
    notes = []
    for arm in tasks if baseline in tasks else ():
        assert baseline is not None
        pair = {baseline: tasks[baseline], arm: tasks[arm]}
        shared, every = tasks[arm] & tasks[baseline], tasks[arm] | tasks[baseline]
        if shared != every:
            shorter = [set(way.values()) for way in without_prefixes(pair, set()).values()]
            note = f"{arm} and {baseline} share {len(shared):,} of their {counted(len(every), 'task')}"
            note += ", and are compared only on those." if shared else ", so they cannot be paired."
            note += f" Not shared: {joined(sorted(every - shared), most=4)}."
            if (better := len(shorter[0] & shorter[1])) > len(shared):
                note += f" Imported into a new round with --strip-task-prefix, they would share {better:,}."
            notes.append(note)
        if providers[arm].isdisjoint(providers[baseline]):
            notes.append(
                f"{arm} ran on {joined(sorted(providers[arm]))} and {baseline} on "
                f"{joined(sorted(providers[baseline]))}, so they cannot be paired. To compare them anyway, "
                "import them into a new round with --provider NAME."
            )
    return notes
