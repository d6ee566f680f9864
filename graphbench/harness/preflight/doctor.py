"""Everything that can be found wrong before money is spent."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from graphbench.harness.execution.pool import Pool
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.planning.plan import JUDGE, SCRIPTED, SweepPlan
from graphbench.harness.planning.task_inputs import TaskReader
from graphbench.harness.preflight.drift import changed_settings, repeat_warnings
from graphbench.harness.preflight.inspection import Inspection, inspect_machine
from graphbench.harness.preflight.isolation import exposure_of, inspect_isolation
from graphbench.harness.preflight.task_checks import task_errors, task_warnings
from graphbench.harness.preflight.treatments import (
    leak_errors,
    sweep_inputs,
    treatment_errors,
    treatment_warnings,
)
from graphbench.harness.providers.settings import resolve_judge
from graphbench.model.errors import GraphbenchError
from graphbench.model.settings import Provider
from graphbench.model.words import counted, joined
from graphbench.store.git import ignored
from graphbench.store.layout import DIFF_SUFFIX, record_path, transcript_path


@dataclass
class Diagnosis:
    inputs: SweepInputs | None = None
    """None when there is no corpus to run on."""
    reader: TaskReader | None = None
    judge: Provider | None = None
    machine: Inspection = field(default_factory=Inspection)
    facts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[GraphbenchError] = field(default_factory=list)


def examine_round(plan: SweepPlan, timeout_seconds: float) -> Diagnosis:
    """What the files tell. Nothing that the round names is run."""
    stored, names = plan.stored, plan.tasks_in_use
    # An unreadable record would look like a run that is still to do.
    found = Diagnosis(errors=list(stored.problems))
    _examine_settings(plan, found)
    found.errors += treatment_errors(plan)
    found.warnings += treatment_warnings(plan)
    try:
        found.judge = resolve_judge(stored, names)
    except GraphbenchError as error:
        found.errors.append(error)
    reader = TaskReader(stored, names, found.judge)
    try:
        found.inputs, found.reader = sweep_inputs(plan, reader.corpus), reader
    except GraphbenchError as error:
        found.errors.append(error)
    if found.inputs is None and reader.uses_round_corpus:
        return found
    kinds = {provider.kind for provider in plan.providers.values()}
    faults = {name: task_errors(stored, name, reader, kinds) for name in names}
    # By their text: a fault of the round's corpus is one of each task that uses it.
    found.errors = list({str(one): one for one in chain(found.errors, *faults.values())}.values())
    found.warnings += task_warnings(stored, names, reader, kinds)
    if found.inputs is None:
        return found
    found.errors += leak_errors(plan, reader.corpus)
    _examine_corpus(plan, reader, found)
    if any(faults.values()):
        return found
    found.facts.append(f"tasks: {len(names)}, and the corpus has every path that they expect")
    if first := plan.pending[0].task if plan.pending else next(iter(names), None):
        sample = Submission(stored.tasks[first], reader.inputs_for_agent(first), timeout_seconds)
        found.inputs = replace(found.inputs, sample=sample)
    if not plan.why_scratch:
        errors, warnings = changed_settings(plan, reader, found.judge)
        found.errors += errors
        found.warnings += [*warnings, *repeat_warnings(plan)]
    return found


def inspect_machines(plan: SweepPlan, found: Diagnosis, pool: Pool, tell: Callable[[str], None]) -> None:
    """Try the agents, the judge, the servers and the arms on each machine that will do runs."""
    providers = {**plan.providers, **({JUDGE: found.judge} if found.judge else {})}
    if found.inputs and any(server.setup for server in found.inputs.servers.values()):
        tell("Checking the servers. A setup that has not been run on this corpus yet may take a while.")
    machines = pool.on_each_machine(inspect_machine, providers)
    isolation = pool.on_each_machine(inspect_isolation, exposure_of(plan, found.judge))
    found.facts += isolation[0].facts
    found.machine = first = machines[0]
    reports = (*isolation, *machines)
    found.errors += map(GraphbenchError, dict.fromkeys(text for each in reports for text in each.errors))
    found.warnings += dict.fromkeys(text for each in reports for text in each.warnings)
    if any((each.versions, each.servers) != (first.versions, first.servers) for each in machines):
        found.errors.append(
            GraphbenchError(
                "the workers differ in their agents' versions or their servers",
                remedy="Install the same on each.",
            )
        )
    for name, version in first.versions.items():
        provider = providers[name]
        program = " ".join(filter(None, (provider.kind, version)))
        found.facts.append(f"{name}: {program}, model {provider.model or 'not named'}")
        earlier = (record.cli_version for key, record in plan.recorded.items() if key.provider == name)
        found.warnings += _other_versions(name, version, earlier)
        reused = (
            run.record.cli_version for run in plan.stored.runs if run.reused and run.key.provider == name
        )
        for cause in () if plan.why_scratch else _other_versions(name, version, reused):
            remedy = "Install that version, or take the arm out of `reuse` to run it again."
            found.errors.append(
                plan.stored.config_error(f"{cause}, so they cannot be reused", "reuse", remedy=remedy)
            )
    for name, server in first.servers.items():
        earlier = ((record.server_versions or {}).get(name) for record in plan.recorded.values())
        found.warnings += _other_versions(f"server {name}", server.version, earlier)
    found.facts += first.facts


def _other_versions(name: str, version: str | None, earlier: Iterable[str | None]) -> list[str]:
    others = sorted(filter(None, set(earlier) - {version}))
    return (
        [f"{name}: earlier runs used version {', '.join(others)}, not {version}"]
        if version and others
        else []
    )


def _examine_settings(plan: SweepPlan, found: Diagnosis) -> None:
    stored = plan.stored
    found.errors += [
        stored.config_error(f"nothing says which tools the arm '{arm}' has", remedy="Add it under `arms`.")
        for arm in plan.arms
        if arm not in stored.plan.given
    ]
    for name, provider in plan.providers.items():
        written = stored.config.providers.get(name)
        if provider.kind != SCRIPTED and provider.model and provider.model != (written and written.model):
            found.warnings.append(f"{name}: the model is {provider.model}, which round.yaml does not pin")
    if JUDGE in plan.providers and stored.config.judge:
        cause = f"a provider cannot be called '{JUDGE}' in a round that has a judge"
        found.errors.append(stored.config_error(cause, "providers", JUDGE, remedy="Rename the provider."))
    if plan.why_scratch:
        return
    if extra := [seed for seed in plan.seeds if seed not in stored.plan.seeds]:
        found.warnings.append(f"seed {extra[-1]} is beyond the round's plan; raise `seeds` in round.yaml")
    runs, first = Path(stored.runs_path.name), plan.order[0]
    paths = [record_path(runs, first), transcript_path(runs, first)]
    if any(stored.tasks[task].may_edit for task in plan.tasks_in_use):
        paths.append(paths[0].with_suffix(DIFF_SUFFIX))
    for source in map(stored.task_sources.__getitem__, plan.tasks_in_use):
        files = map(source.file, source.task.named_files.values())
        paths += [path.relative_to(stored.path) for path in files if path.is_relative_to(stored.path)]
    if lost := ignored(stored.path, map(str, paths)):
        found.warnings.append(f"git ignores {lost[0]}, so such files would not be committed; see .gitignore")
    if any(sweep.order.rule_hash not in (None, stored.rule_hash) for sweep in stored.sweeps):
        found.warnings.append("the rule has changed since an earlier sweep, which `graphbench check` reports")


def _examine_corpus(plan: SweepPlan, reader: TaskReader, found: Diagnosis) -> None:
    corpus, stored = reader.corpus, plan.stored
    if reader.uses_round_corpus:
        state = f"at {corpus.commit[:12]}" if corpus.commit else f"as they are now ({corpus.digest[:12]})"
        found.facts.append(f"corpus: {len(corpus.files):,} files {state}")
    if own := sum(map(reader.has_own_corpus, plan.tasks_in_use)):
        found.facts.append(f"corpus: one of its own in {counted(own, 'task')}")
    moving = {}
    for name in plan.tasks_in_use:
        with suppress(GraphbenchError):  # named among the task's errors
            commit, settings = reader.corpora.source(name).commit, stored.corpus_of(name)
            if commit and settings and not commit.startswith(str(settings.commit).lower()):
                moving[settings.commit] = commit
    found.warnings += [
        f"corpus: '{written}' can move; pin {now[:12]} instead" for written, now in moving.items()
    ]
    if corpus.left_out:
        shown = joined(corpus.left_out, most=5)
        found.warnings.append(f"corpus: submodules and links that lead out of it are left out: {shown}")
