"""What changed under the same name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import counted_by_provider, earlier_rounds, record_check, run_names
from graphbench.model.finding import Finding, Impact
from graphbench.model.grouping import group_by
from graphbench.model.words import counted, joined
from graphbench.store.runs.records import StoredRun
from graphbench.store.stored_round import StoredRound


@record_check(
    "caveat", "A provider's model changed within the round, or since the last round that it ran in."
)
def model_drift(analysis: RoundAnalysis) -> Iterator[Finding]:
    for provider, runs in counted_by_provider(analysis.stored).items():
        for alike in _meant_alike(analysis.stored, runs):
            if len(used := _models(alike)) > 1:
                uses = [f"{model} ({counted(count, 'run')})" for model, count in used.most_common()]
                usual = used.most_common(1)[0][0]
                yield Finding(
                    headline=f"{provider} ran on {len(used)} different models in this round",
                    found=f"Its runs used {joined(uses, most=5)}.",
                    why="A difference between arms may really be a difference between models.",
                    advice="Pin one model. To leave the odd runs out, use `graphbench exclude`.",
                    runs=run_names(run for run in alike if run.record.model not in (None, usual)),
                )
        history = ((one.name, counted_by_provider(one)) for one in earlier_rounds(analysis))
        last = next(((name, _models(ran[provider])) for name, ran in history if provider in ran), None)
        if last and last[1] and (new := sorted(_models(runs).keys() - last[1].keys())):
            name, old = last[0], joined(sorted(last[1]), most=3)
            yield Finding(
                headline=f"{provider}'s model changed since {name}",
                found=f"{provider} went from {old} in {name} to {joined(new, most=3)}.",
                why=f"Any change since {name} may be due to the model. Comparisons within this round are "
                "not affected.",
                advice="To compare the rounds, pin the earlier model in round.yaml.",
                impact=Impact.MINOR,
                runs=run_names(run for run in runs if run.record.model in new),
            )


def _meant_alike(stored: StoredRound, runs: Sequence[StoredRun]) -> Iterable[list[StoredRun]]:
    """In groups that should each have one model. An arm may set its own, or be imported under its name."""
    if all(run.record.source and run.record.model == run.key.arm for run in runs):
        return ()
    own = {name: arm.overrides(runs[0].key.provider).get("model") for name, arm in stored.config.arms.items()}
    return group_by(runs, lambda run: own.get(run.key.arm)).values()


def _models(runs: Sequence[StoredRun]) -> Counter[str]:
    return Counter(model for run in runs if (model := run.record.model))


@record_check(
    "caveat", "A task's prompt, oracle or query changed under the same name, in the round or since the last."
)
def task_drift(analysis: RoundAnalysis) -> Iterator[Finding]:
    stored = analysis.stored
    by_task = group_by(stored.runs, lambda run: run.key.task)
    outdated = {}
    for name, runs in by_task.items():
        stamps = [run.record.task_hash for run in runs if run.record.task_hash]
        current = stored.task_hashes.get(name, stamps[-1]) if stamps else None
        if others := [run for run in runs if run.record.task_hash not in (None, current)]:
            outdated[name] = others
    for name, runs in outdated.items():
        yield Finding(
            headline=f"{counted(len(outdated), 'task')} changed during the round",
            found=f"{counted(len(runs), 'run')} had another version of {name}.",
            why="Those runs answered a different question, or were graded differently.",
            advice="Restore the task. If only its oracle was fixed, use `graphbench regrade --apply`; to "
            "drop the task, `graphbench exclude --task TASK`.",
            path=stored.task_paths.get(name),
            runs=run_names(runs),
        )

    moved = [
        run
        for run in stored.runs
        if run.key in stored.journalled
        and run.record.task_class not in (None, stored.plan.classes[run.key.task])
    ]
    if names := sorted({run.key.task for run in moved}):
        yield Finding(
            headline=f"{counted(len(names), 'task')} moved to another class after running",
            found=f"The class of {joined(names, most=5)} is not the one in the records.",
            why="Tables and rules that go by class follow the new one.",
            advice="Put the class back, or say in METHOD.md why it changed.",
            impact=Impact.LIMITING,
            runs=run_names(moved),
        )

    if analysis.previous is None:
        return
    last = analysis.previous.stored
    edited = stored.tasks_edited_since(last)
    for name in edited:
        yield Finding(
            headline=f"{counted(len(edited), 'task')} changed since {last.name} under the same name",
            found=f"The prompt, oracle or query of {name} differs from that in {last.name}.",
            why="Results for that task cannot be compared across the two rounds.",
            advice="Rename a task when you change it.",
            impact=Impact.MINOR,
            path=stored.task_paths.get(name),
            runs=run_names(by_task.get(name, ())),
        )
