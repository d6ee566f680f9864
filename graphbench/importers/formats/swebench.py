"""SWE-bench: a run's report, its instances' reports, its predictions and its transcripts, in any layout."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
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
_TRAJECTORY = ".traj.json"
_LOGS = (f"{os.sep}run_instance.log", f"{os.sep}test_output.txt")
_HUNG = re.compile(r"Timeout error: \d+ seconds exceeded|Test timed out after \d+")


@dataclass
class _Evaluation:
    """One grading of one set of predictions."""

    name: str
    """`<model>.<run id>`, as SWE-bench names its report."""
    path: Path
    summary_file: SourceFile | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    reports: dict[str, Report] = field(default_factory=dict)
    patches: dict[str, str] = field(default_factory=dict)
    transcripts: dict[str, str] = field(default_factory=dict)
    logs: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    @property
    def label(self) -> str:
        label = self.model or (self.name.rpartition(".")[0] if self.summary else None)
        if label or self.transcripts:
            return label or "mini-swe-agent"
        return self.name if self.path.suffix == ".json" else self.path.name

    def listed(self, key: str) -> list[str]:
        return list(map(str, names)) if isinstance(names := self.summary.get(key), list) else []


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
    evaluations, tasks = _evaluations(source)
    labels = Counter(one.label for one in evaluations)
    for evaluation in evaluations:
        summary, label = evaluation.summary, evaluation.label
        listed = {name: grade for key, grade in reversed(_LISTS.items()) for name in evaluation.listed(key)}
        made = evaluation.patches.keys() | evaluation.transcripts.keys() | evaluation.logs.keys()
        # The leaderboard's summary lists no plain failure.
        if summary and summary.keys().isdisjoint(("unresolved_ids", "generated")):
            if not (others := made | tasks | evaluation.reports.keys()):
                _lacks_failures(source, evaluation, listed, alone=len(evaluations) == 1)
                continue
            listed = dict.fromkeys(others, _UNRESOLVED) | listed
        for name in sorted(made - listed.keys() - evaluation.reports.keys()) if summary else ():
            source.leave_out(f"{evaluation.name}, {name}", "the run's report does not list it")
        # Gradings of one model are told apart by their run ids, which is where people put the arm.
        arm = evaluation.name if labels[label] > 1 else label
        if arm != label and not source.arm:
            source.remarks.note(f"Each run id of {label} became an arm. ARM=PATH makes them repeats.")
        passes = 0
        for name in sorted(listed.keys() | evaluation.reports.keys() | (set() if summary else made)):
            trial = _trial(source, evaluation, arm, name, listed.get(name))
            passes += trial.fields["verdict"] == "pass"
            yield trial
        if file := evaluation.summary_file:
            source.compare(file, source.arm, "passes", number(summary.get("resolved_instances")), passes)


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


def _evaluations(source: Source) -> tuple[list[_Evaluation], set[str]]:
    """Also the dataset's instances, if a file lists them."""
    evaluations: list[_Evaluation] = []
    reports: dict[Path, dict[str, Report]] = defaultdict(dict)
    predictions, others, tasks = [], [], set[str]()
    paths = source.named(".json", ".jsonl") or source.files
    for file, items in source.each((one for one in paths if not one.endswith(_TRAJECTORY)), json_items):
        if items and _is_summary(items[0]):
            name = file.path.stem if "resolved_ids" in items[0] else _run_name(file.path)
            evaluations.append(_Evaluation(name, file.path, file, items[0]))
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
        name = _named_by(folder)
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
    for path in source.named(_TRAJECTORY):
        if len(owners := _nearest(evaluations, Path(path))) == 1:
            owners[0].transcripts[os.path.basename(path).removesuffix(_TRAJECTORY)] = path
        else:
            source.leave_out(source.files[path], "it could belong to several reports; import each by itself")
    for path in source.named(*_LOGS):
        instance = Path(path).parent
        named = [one for one in evaluations if one.name == _named_by(instance.parent)]
        if len(owners := _nearest(named or evaluations, instance)) == 1:
            owners[0].logs[instance.name].append(path)
    return evaluations, tasks


def _named_by(folder: Path) -> str:
    """SWE-bench keeps the instances' reports and logs in RUN_ID/MODEL/."""
    return f"{folder.name}.{folder.parent.name}"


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
    file, report = evaluation.reports.get(name, (evaluation.summary_file, {}))
    trial = Trial(
        file=file or next(iter(evaluation.reports.values()))[0],
        place=name,
        identity=(source.arm, evaluation.name, name),
        experiment=evaluation.name,
        arm=source.arm or arm,
        arm_is_guess=not source.arm,
        splits_by_settings=False,
        # `model_name_or_path` is free text that often carries the arm, so it would keep arms apart.
        provider=None if evaluation.transcripts else "swebench",
        model=None if evaluation.transcripts else evaluation.model,
        task=name,
        task_class=name.rpartition("-")[0].rpartition("__")[2] if "__" in name else None,
        order=(evaluation.name, 0),
        fields={},
    )
    status = source.attached(evaluation.transcripts.get(name), partial(mini_swe_agent.describe, trial))
    trial.diff = patch = evaluation.patches.get(name, trial.diff)
    if report:
        grade = graded(report["resolved"] is True, _why(report))
        trial.diff = source.text(str(trial.file.path.with_name("patch.diff"))) or patch
    else:
        grade = listed or (_EMPTY if patch == "" else _NO_REPORT if name in evaluation.logs else _UNGRADED)
    if grade["verdict"] != "pass":
        if status and (cause := mini_swe_agent.cause_of_stop(status)):
            failed = grade if grade["verdict"] == "fail" else None
            grade = outcome(failed, f"the agent stopped with {status}", cause)
        else:
            grade = _grading_fault(source, evaluation, name, report, grade)
    trial.fields |= grade
    return trial


def _grading_fault(source: Source, evaluation: _Evaluation, name: str, report: Any, grade: Fields) -> Fields:
    """SWE-bench counts a bad patch and a broken environment alike. Its notes and logs tell them apart."""
    noted = report.get("infra_failure_reason") or at(evaluation.summary, "failure_reasons", name)
    reason = (text(noted) or "infrastructure").replace("_", " ")
    if noted in ("tests_timed_out", "out_of_memory"):
        return outcome(None, f"its tests were stopped: {reason}", Cause.BROKE_TESTS)
    if report.get("infra_failure") or name in evaluation.listed("infra_failure_ids"):
        return outcome(None, f"grading failed: {reason}", Cause.GRADER)
    log = "\n".join(map(source.text, evaluation.logs.get(name, ()))) if grade["verdict"] == "error" else ""
    if "Patch Apply Failed" in log:
        return outcome(None, "the patch did not apply", Cause.MALFORMED)
    if hung := _HUNG.search(log):
        return outcome(None, f"its tests were stopped: {hung[0]}", Cause.BROKE_TESTS)
    if (cause := cause_of(log)) is Cause.DISK:  # other signs may be words of the patch or its tests
        return outcome(None, f"grading failed: {cause.value}", cause)
    return grade


def _why(report: dict[str, Any]) -> str:
    if report["resolved"] is True:
        return "resolved"
    if report.get("patch_successfully_applied") is False:
        return "the patch did not apply" if report["patch_exists"] else "the patch is empty"
    lists = (at(report, "tests_status", kind, "failure") for kind in ("FAIL_TO_PASS", "PASS_TO_PASS"))
    failing = [str(test) for tests in lists if isinstance(tests, list) for test in tests]
    return f"failing tests: {joined(failing, most=5)}" if failing else "not resolved"
