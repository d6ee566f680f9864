"""Everything that can be found wrong before money is spent."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.grading.oracles import ORACLES
from graphbench.harness.execution.job import SweepInputs
from graphbench.harness.planning.corpus import Snapshot, read_corpus
from graphbench.harness.planning.plan import SCRIPTED, SweepPlan
from graphbench.harness.preflight.drift import changed_settings, missing_paths, repeat_warnings
from graphbench.harness.preflight.inspection import Inspection
from graphbench.harness.preflight.treatments import (
    leak_errors,
    sweep_inputs,
    treatment_errors,
    treatment_warnings,
)
from graphbench.model.errors import GraphbenchError, display_path
from graphbench.model.task import Task, near_misses
from graphbench.store.git import ignored
from graphbench.store.layout import record_path, transcript_path

_ATTACHMENT = re.compile(r"""(?<!\S)@"?(?:\./)?([^\s"#]+)""")


@dataclass
class Diagnosis:
    inputs: SweepInputs | None = None
    """None when there is no corpus to run on."""
    machine: Inspection = field(default_factory=Inspection)
    facts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[GraphbenchError] = field(default_factory=list)


def examine_round(plan: SweepPlan) -> Diagnosis:
    """What the files tell. Nothing that the round names is run."""
    stored = plan.stored
    # An unreadable record would look like a run that is still to do.
    found = Diagnosis(errors=list(stored.problems))
    _examine_settings(plan, found)
    found.errors += treatment_errors(plan)
    found.warnings += treatment_warnings(plan)
    try:
        corpus = read_corpus(stored)
    except GraphbenchError as error:
        found.errors.append(error)
        return found
    found.inputs = sweep_inputs(plan, corpus)
    found.errors += leak_errors(plan, corpus)
    _examine_corpus(plan, corpus, found)
    errors_before = len(found.errors)
    for name in plan.tasks_in_use:
        _examine_task(plan, stored.tasks[name], corpus, found)
    if len(found.errors) == errors_before:
        found.facts.append(f"tasks: {len(plan.tasks_in_use)}, and the corpus has every path that they expect")
    if not plan.why_scratch:
        errors, warnings = changed_settings(plan, corpus)
        found.errors += errors
        found.warnings += [*warnings, *repeat_warnings(plan)]
    return found


def add_machines(plan: SweepPlan, found: Diagnosis, machines: Sequence[Inspection]) -> None:
    """Take in what each machine that will do runs has found."""
    found.machine = first = machines[0]
    found.errors += map(GraphbenchError, dict.fromkeys(text for each in machines for text in each.errors))
    found.warnings += dict.fromkeys(text for each in machines for text in each.warnings)
    if any((each.versions, each.servers) != (first.versions, first.servers) for each in machines):
        found.errors.append(
            GraphbenchError(
                "the workers differ in their agents' versions or their servers",
                remedy="Install the same on each.",
            )
        )
    for name, version in first.versions.items():
        provider = plan.providers[name]
        program = " ".join(filter(None, (provider.kind, version)))
        found.facts.append(f"{name}: {program}, model {provider.model or 'not named'}")
        earlier = {run.record.cli_version for run in plan.stored.runs if run.key.provider == name}
        if version and (others := sorted(filter(None, earlier - {version}))):
            found.warnings.append(f"{name}: earlier runs used version {', '.join(others)}, not {version}")
    found.facts += first.facts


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
    if plan.why_scratch:
        return
    if extra := [seed for seed in plan.seeds if seed not in stored.plan.seeds]:
        found.warnings.append(f"seed {extra[-1]} is beyond the round's plan; raise `seeds` in round.yaml")
    runs, first = Path(stored.runs_path.name), plan.order[0]
    if lost := ignored(stored.path, map(str, (record_path(runs, first), transcript_path(runs, first)))):
        found.warnings.append(f"git ignores {lost[0]}, so the runs would not be committed; see .gitignore")
    if any(sweep.order.rule_hash not in (None, stored.rule_hash) for sweep in stored.sweeps):
        found.warnings.append("the rule has changed since an earlier sweep, which `graphbench check` reports")


def _examine_corpus(plan: SweepPlan, corpus: Snapshot, found: Diagnosis) -> None:
    state = f"at {corpus.commit[:12]}" if corpus.commit else f"as they are now ({corpus.digest[:12]})"
    found.facts.append(f"corpus: {len(corpus.files):,} files {state}")
    written = plan.stored.config.corpus and plan.stored.config.corpus.commit
    if corpus.commit and not corpus.commit.startswith(str(written).lower()):
        found.warnings.append(f"corpus: '{written}' can move; pin {corpus.commit[:12]} instead")
    if corpus.left_out:
        shown = ", ".join(corpus.left_out[:5]) + (", …" if corpus.left_out[5:] else "")
        found.warnings.append(f"corpus: submodules and links that lead out of it are left out: {shown}")


def _examine_task(plan: SweepPlan, task: Task, corpus: Snapshot, found: Diagnosis) -> None:
    path = plan.stored.task_paths[task.task_id]
    prompt = task.prompt or ""
    kinds = {provider.kind for provider in plan.providers.values()}

    def refuse(cause: str, remedy: str) -> None:
        found.errors.append(GraphbenchError(cause, path=path, remedy=remedy))

    if not prompt.strip():
        refuse("the task has no prompt", "Write one.")
    if task.oracle is None or task.oracle.kind not in ORACLES:
        refuse("the task has no oracle that can grade it", f"Give it one of {', '.join(ORACLES)}.")
    for location, meant in near_misses(task):
        refuse(f"{'.'.join(map(str, location))}: unknown key", f"Did you mean '{meant}'?")
    if missing := missing_paths(task, corpus):
        where = f"commit {corpus.commit[:12]}" if corpus.commit else "the corpus"
        refuse(
            f"task drift: {task.task_id} expects {', '.join(missing)}, which {where} lacks",
            "Correct the oracle, or pin the commit that it was written for.",
        )
    if task.oracle and task.oracle.cmd and (program := _unknown_program(task.oracle.cmd.shell)):
        found.warnings.append(f"{display_path(path)}: there is no {program} here, so every run would fail")
    attached = [
        name for word in _ATTACHMENT.findall(prompt) if (name := word.rstrip(".,;:?!)")) in corpus.files
    ]
    if attached and "claude" in kinds:
        refuse(f"Claude Code would attach @{attached[0]} even in an arm without file tools", "Drop the @.")
    if task.oracle and task.oracle.structured and "answer" not in prompt.lower() and kinds != {SCRIPTED}:
        found.warnings.append(f'{display_path(path)}: the prompt does not ask for {{"answer": [...]}}')
    if task.commit_sha and corpus.commit and not corpus.commit.startswith(task.commit_sha[:40].lower()):
        found.warnings.append(f"{display_path(path)}: its answer was worked out at {task.commit_sha}")


def _unknown_program(script: str) -> str | None:
    """Its first word, if that is a plain name which the shell does not know."""
    name = re.match(r"\s*(\w[\w.+-]*)(?:\s(?!\s*\()|$)", script)
    if name is None:
        return None
    lookup = subprocess.run(["/bin/sh", "-c", 'command -v "$0"', name[1]], capture_output=True, check=False)
    return name[1] if lookup.returncode else None
