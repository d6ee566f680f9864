"""SWE-bench: a run's report, its instances' reports, its predictions and its transcripts, in any layout."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphbench.importers.formats import mini_swe_agent
from graphbench.importers.outcomes import graded, outcome
from graphbench.importers.source import Source, json_items
from graphbench.importers.trial import Fields, SourceFile, Trial, number
from graphbench.model.blame import Cause, cause_of
from graphbench.model.errors import WrongCallError
from graphbench.model.words import joined
from graphbench.transcripts.events import at, mapping, mappings, text

Report = tuple[SourceFile, dict[str, Any]]

_EMPTY = graded(False, "the patch is empty")
_UNRESOLVED = graded(False, "not resolved")
_NO_REPORT = outcome(
    None, "SWE-bench left no report: grading failed, or the patch did not apply", Cause.GRADER
)
_UNGRADED = outcome(None, "the patch was submitted and not graded", Cause.UNGRADED)
# Of the lists that name an instance, the first here gives its outcome. The leaderboard's lack the _ids.
_LISTS = {
    **dict.fromkeys(("resolved_ids", "resolved"), graded(True, "resolved")),
    **dict.fromkeys(("error_ids", "no_logs", "install_fail", "reset_failed"), _NO_REPORT),
    **dict.fromkeys(("empty_patch_ids", "no_generation"), _EMPTY),
    **dict.fromkeys(("unresolved_ids", "no_apply", "test_timeout", "applied", "generated"), _UNRESOLVED),
    "submitted_ids": _UNGRADED,
}
_LOGS = (f"{os.sep}run_instance.log", f"{os.sep}test_output.txt")
_HUNG = re.compile(r"Timeout error: \d+ seconds exceeded|Test timed out after \d+")


@dataclass
class _Evaluation:
    """One grading of one set of predictions."""

    name: str
    """`<model>.<run id>`, as SWE-bench names its report."""
    path: Path
    summary: Report | None = None
    model: str | None = None
    reports: dict[str, Report] = field(default_factory=dict)
    patches: dict[str, str] = field(default_factory=dict)
    transcripts: dict[str, str] = field(default_factory=dict)
    logs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    tasks: set[str] = field(default_factory=set)
    """From a list of the dataset's instances."""

    @property
    def names_only_passes(self) -> bool:
        """Whether its summary is the leaderboard's, which lists no plain failure."""
        return self.summary is not None and self.summary[1].keys().isdisjoint(("unresolved_ids", "generated"))


def recognises(data: Any) -> bool:
    return _is_summary(data) or bool(_instance_reports(data, "") or _predictions([data]))


def _is_summary(data: Any) -> bool:
    keys = mapping(data).keys()
    if "resolved_ids" in keys:  # Terminal-Bench has these lists too
        return "unresolved_ids" in keys and "results" not in keys
    return "no_generation" in keys and isinstance(data.get("resolved"), list)


def _instance_reports(data: Any, folder: str) -> dict[str, dict[str, Any]]:
    """One or several keyed by instance, or a flat one in its instance's folder."""
    keyed = {folder: data} if "patch_exists" in mapping(data) else mapping(data)
    return {name: one for name, one in keyed.items() if {"resolved", "patch_exists"} <= mapping(one).keys()}


def _predictions(items: list[Any]) -> list[dict[str, Any]]:
    """They come as lines, as a list, or keyed by instance."""
    if len(items) == 1 and "model_patch" not in mapping(items[0]):
        keyed = mapping(items[0]).items()
        items = [{"instance_id": name} | mapping(item) for name, item in keyed]
    return [item for item in mappings(items) if {"instance_id", "model_patch"} <= item.keys()]


def read(source: Source) -> Iterator[Trial]:
    evaluations = _evaluations(source)
    labels = Counter(_label(one) for one in evaluations)
    for evaluation in evaluations:
        file, summary = evaluation.summary or (None, {})
        listed = {name: grade for key, grade in reversed(_LISTS.items()) for name in _listed(summary, key)}
        made = evaluation.patches.keys() | evaluation.transcripts.keys() | evaluation.logs.keys()
        if evaluation.names_only_passes:
            if not (others := made | evaluation.tasks | evaluation.reports.keys()):
                _lacks_failures(source, evaluation, listed, alone=len(evaluations) == 1)
                continue
            listed = dict.fromkeys(others, _UNRESOLVED) | listed
        for name in sorted(made - listed.keys() - evaluation.reports.keys()) if summary else ():
            source.leave_out(f"{evaluation.name}, {name}", "the run's report does not list it")
        # Gradings of one model are told apart by their run ids, which is where people put the arm.
        arm = evaluation.name if labels[_label(evaluation)] > 1 else _label(evaluation)
        if arm != _label(evaluation) and not source.arm:
            source.remarks.note(
                f"Each run id of {_label(evaluation)} became an arm. ARM=PATH makes them repeats."
            )
        passes = 0
        for name in sorted(listed.keys() | evaluation.reports.keys() | (set() if summary else made)):
            trial = _trial(source, evaluation, arm, name, listed.get(name))
            passes += trial.fields["verdict"] == "pass"
            yield trial
        if file:
            source.compare(file, source.arm, "passes", number(summary.get("resolved_instances")), passes)


def _listed(summary: dict[str, Any], key: str) -> list[str]:
    return list(map(str, summary[key])) if isinstance(summary.get(key), list) else []


def _label(evaluation: _Evaluation) -> str:
    label = evaluation.model or (evaluation.name.rpartition(".")[0] if evaluation.summary else None)
    if label or evaluation.transcripts:
        return label or "mini-swe-agent"
    return evaluation.name if evaluation.path.suffix == ".json" else evaluation.path.name


def _lacks_failures(
    source: Source, evaluation: _Evaluation, listed: dict[str, Fields], *, alone: bool
) -> None:
    passes = sum(grade["verdict"] == "pass" for grade in listed.values())
    cause = (
        f"this leaderboard file names {passes:,} that passed and {len(listed) - passes:,} without a patch or "
        "logs, but not the instances that failed, so it gives no pass rate"
    )
    if alone:
        remedy = "Give the task list too: the predictions, the logs, or JSON Lines with each instance_id."
        raise WrongCallError(cause, path=evaluation.path, remedy=remedy)
    source.leave_out(source.files[str(evaluation.path)], cause)


def _evaluations(source: Source) -> list[_Evaluation]:
    evaluations: list[_Evaluation] = []
    reports: dict[Path, dict[str, Report]] = defaultdict(dict)
    predictions, others, tasks = [], [], set[str]()
    paths = source.named(".json", ".jsonl") or source.files
    for file, items in source.each(
        (one for one in paths if not one.endswith(mini_swe_agent.SUFFIX)), json_items
    ):
        if items and _is_summary(items[0]):
            name = file.path.stem if "resolved_ids" in items[0] else _run_name(file.path)
            evaluations.append(_Evaluation(name, file.path, (file, items[0])))
        elif items and (keyed := _instance_reports(items[0], file.path.parent.name)):
            own = {name: (file, report) for name, report in keyed.items()}
            if len(own) > 1:
                evaluations.append(_Evaluation(_run_name(file.path), file.path, reports=own))
            else:
                reports[file.path.parent.parent] |= own
        elif found := _predictions(items):
            predictions.append((file, found))
        elif items and all("instance_id" in mapping(item) for item in items):
            tasks.update(str(item["instance_id"]) for item in items)
        else:
            others.append(file.name)
    source.pass_over(others)

    summarised = [one for one in evaluations if one.summary]
    for combined in (one for one in list(evaluations) if not one.summary):
        # A report of all instances beside the run's summary is the same grading.
        if beside := [one for one in summarised if one.path.parent == combined.path.parent]:
            evaluations.remove(combined)
            beside[0].reports |= combined.reports if len(beside) == 1 else {}
    for folder, found_reports in reports.items():
        name = f"{folder.name}.{folder.parent.name}"
        named = [one for one in summarised if one.name == name or len(summarised) == len(reports) == 1]
        named = named or [
            one
            for one in evaluations
            if one.path.suffix == ".json" and one.path.parent.name == "results"
            if one.path.parent.parent == folder.parent
        ]
        if not named:
            evaluations += (named := [_Evaluation(name, folder)])
        _nearest(named, folder)[0].reports |= found_reports
    if not evaluations:
        raise WrongCallError(
            "found no SWE-bench report, and predictions and transcripts do not say what passed",
            remedy="Give the folder that also holds the report of `run_evaluation`.",
        )
    for file, found in predictions:
        _add_predictions(source, evaluations, file, found)
    for path in source.named(mini_swe_agent.SUFFIX):
        if len(owners := _nearest(evaluations, Path(path))) == 1:
            owners[0].transcripts[os.path.basename(path).removesuffix(mini_swe_agent.SUFFIX)] = path
        else:
            source.leave_out(source.files[path], "it could belong to several reports; import each by itself")
    for path in source.named(*_LOGS):
        instance = Path(path).parent
        named = [
            one for one in evaluations if one.name == f"{instance.parent.name}.{instance.parent.parent.name}"
        ]
        if len(owners := _nearest(named or evaluations, instance)) == 1:
            owners[0].logs[instance.name].append(path)
    for one in evaluations:
        one.tasks = tasks
    return evaluations


def _run_name(path: Path) -> str:
    """The leaderboard's are all SUBMISSION/results/results.json."""
    names = (path.stem, *(folder.name for folder in path.parents))
    return next((name for name in names if name not in ("results", "report")), path.stem)


def _add_predictions(
    source: Source, evaluations: list[_Evaluation], file: SourceFile, found: list[dict[str, Any]]
) -> None:
    model = text(found[0].get("model_name_or_path"))
    named = [one for one in evaluations if one.name.startswith(f"{model}.".replace("/", "__"))]
    owners = _nearest(named or evaluations, file.path)
    if not named:
        owners = [one for one in owners if len(owners) == 1 and not one.patches]
    for owner in owners:
        owner.model = model
        owner.patches = {str(item["instance_id"]): text(item["model_patch"]) or "" for item in found}
    if not owners:
        source.leave_out(file.name, "no report is known to grade these predictions")


def _nearest(evaluations: list[_Evaluation], path: Path) -> list[_Evaluation]:
    shared = [len(os.path.commonpath([one.path, path])) for one in evaluations]
    return [one for one, length in zip(evaluations, shared, strict=True) if length == max(shared)]


def _trial(source: Source, evaluation: _Evaluation, arm: str, name: str, listed: Fields | None) -> Trial:
    told = source.attached(evaluation.transcripts.get(name), mini_swe_agent.read_trajectory)
    file, report = (
        evaluation.reports.get(name) or evaluation.summary or next(iter(evaluation.reports.values()))
    )
    patch = evaluation.patches.get(name, told.patch if told else None)
    if name in evaluation.reports:
        fields = graded(report["resolved"] is True, _why(report))
        patch = source.text(str(file.path.with_name("patch.diff"))) or patch
    else:
        fields = listed or (_EMPTY if patch == "" else _NO_REPORT if name in evaluation.logs else _UNGRADED)
    if fields["verdict"] != "pass":
        if told and told.cause:
            grade = fields if fields["verdict"] == "fail" else None
            fields = outcome(grade, f"the agent stopped with {told.status}", told.cause)
        else:
            fields = _grading_fault(source, evaluation, name, fields["verdict"] == "error") or fields
    return Trial(
        file=file,
        place=name,
        identity=(source.arm, evaluation.name, name),
        experiment=evaluation.name,
        arm=source.arm or arm,
        arm_is_guess=not source.arm,
        settings=told.settings if told else None,
        splits_by_settings=False,
        # `model_name_or_path` is free text that often carries the arm, so it would keep arms apart.
        provider=None if evaluation.transcripts else "swebench",
        model=told.model if told else None if evaluation.transcripts else evaluation.model,
        task=name,
        task_class=name.rpartition("-")[0].rpartition("__")[2] if "__" in name else None,
        prompt=told.prompt if told else None,
        order=(evaluation.name, 0),
        fields=fields | (told.fields if told else {}),
        steps=told.steps if told else None,
        shows_every_reply=bool(told and told.fields["turns"] == 0),
        diff=patch or None,
    )


def _grading_fault(source: Source, evaluation: _Evaluation, name: str, lacks_report: bool) -> Fields | None:
    """SWE-bench counts a bad patch and a broken environment alike. Its notes and logs tell them apart."""
    summary = evaluation.summary[1] if evaluation.summary else {}
    report = evaluation.reports[name][1] if name in evaluation.reports else {}
    reason = text(report.get("infra_failure_reason") or at(summary, "failure_reasons", name))
    if reason in ("tests_timed_out", "out_of_memory"):
        return outcome(None, f"its tests were stopped: {reason.replace('_', ' ')}", Cause.BROKE_TESTS)
    if report.get("infra_failure") or name in _listed(summary, "infra_failure_ids"):
        return outcome(
            None, f"grading failed: {(reason or 'infrastructure').replace('_', ' ')}", Cause.GRADER
        )
    log = "\n".join(map(source.text, evaluation.logs.get(name, ()))) if lacks_report else ""
    if "Patch Apply Failed" in log:
        return outcome(None, "the patch did not apply", Cause.MALFORMED)
    if hung := _HUNG.search(log):
        return outcome(None, f"its tests were stopped: {hung[0]}", Cause.BROKE_TESTS)
    if (cause := cause_of(log)) is Cause.DISK:  # other signs may be words of the patch or its tests
        return outcome(None, f"grading failed: {cause.value}", cause)
    return None


def _why(report: dict[str, Any]) -> str:
    if report["resolved"] is True:
        return "resolved"
    if report.get("patch_successfully_applied") is False:
        return "the patch did not apply" if report["patch_exists"] else "the patch is empty"
    statuses = mapping(report.get("tests_status"))
    lists = (at(statuses, kind, "failure") for kind in ("FAIL_TO_PASS", "PASS_TO_PASS"))
    failing = [str(test) for tests in lists if isinstance(tests, list) for test in tests]
    return f"failing tests: {joined(failing, most=5)}" if failing else "not resolved"
