"""SWE-bench: a run's report, its instances' reports, its predictions and its transcripts, in any layout."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from graphbench.importers.formats import mini_swe_agent
from graphbench.importers.source import Source, UnreadableError, json_rows
from graphbench.importers.trial import Fields, SourceFile, Trial, error_run, graded_run, number
from graphbench.model.errors import WrongCallError
from graphbench.model.words import joined
from graphbench.transcripts.events import mapping, mappings, text

Report = tuple[SourceFile, dict[str, Any]]

# Of the lists that name an instance, the first here gives its outcome.
_LISTS = {
    "resolved_ids": graded_run(True, "resolved"),
    "error_ids": error_run("SWE-bench left no report: grading failed, or the patch did not apply"),
    "empty_patch_ids": graded_run(False, "the patch is empty"),
    "unresolved_ids": graded_run(False, "not resolved"),
    "submitted_ids": error_run("the patch was submitted and not graded"),
}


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


def recognises(data: Any) -> bool:
    return _is_summary(data) or bool(_instance_report(data) or _predictions([data]))


def _is_summary(data: Any) -> bool:
    return {"resolved_ids", "unresolved_ids"} <= mapping(data).keys()


def _instance_report(data: Any) -> dict[str, Any]:
    """It is keyed by the instance's id, or flat."""
    candidates = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    return next((found for found in mappings(candidates) if {"resolved", "patch_exists"} <= found.keys()), {})


def _predictions(items: list[Any]) -> list[dict[str, Any]]:
    """They come as lines, as a list, or keyed by instance."""
    if len(items) == 1 and "model_patch" not in mapping(items[0]):
        keyed = mapping(items[0]).items()
        items = [{"instance_id": name} | mapping(item) for name, item in keyed]
    return [item for item in mappings(items) if {"instance_id", "model_patch"} <= item.keys()]


def read(source: Source) -> Iterator[Trial]:
    for evaluation in _evaluations(source):
        file, summary = evaluation.summary or (None, {})
        listed = {
            str(name): outcome
            for key, outcome in reversed(_LISTS.items())
            for name in (summary[key] if isinstance(summary.get(key), list) else ())
        }
        made = evaluation.patches.keys() | evaluation.transcripts.keys()
        for name in sorted(made - listed.keys() - evaluation.reports.keys()) if summary else ():
            source.leave_out(f"{evaluation.name}, {name}", "the run's report does not list it")
        passes = 0
        for name in sorted(listed.keys() | evaluation.reports.keys() | (set() if summary else made)):
            trial = _trial(source, evaluation, name, listed.get(name))
            passes += trial.fields["verdict"] == "pass"
            yield trial
        if file:
            source.compare(file, source.arm, "passes", number(summary.get("resolved_instances")), passes)


def _evaluations(source: Source) -> list[_Evaluation]:
    evaluations: list[_Evaluation] = []
    reports: dict[Path, dict[str, Report]] = defaultdict(dict)
    predictions, others = [], []
    for path in source.named(".json", ".jsonl") or source.files:
        if path.endswith(mini_swe_agent.SUFFIX):
            continue
        try:
            file, data = source.read(path)
            items = [item for _, item in json_rows(data, path)]
        except UnreadableError as error:
            source.leave_out(source.files[path], error.cause)
            continue
        if items and _is_summary(items[0]):
            evaluations.append(_Evaluation(file.path.stem, file.path, (file, items[0])))
        elif items and (report := _instance_report(items[0])):
            name = file.path.parent.name if report is items[0] else next(iter(items[0]))
            reports[file.path.parent.parent][name] = (file, report)
        elif found := _predictions(items):
            predictions.append((file, found))
        else:
            others.append(file.name)
    source.pass_over(others)

    summarised = list(evaluations)
    for folder, found_reports in reports.items():
        name = f"{folder.name}.{folder.parent.name}"
        named = [one for one in summarised if one.name == name or len(summarised) == len(reports) == 1]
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
    return evaluations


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


def _trial(source: Source, evaluation: _Evaluation, name: str, listed: Fields | None) -> Trial:
    told = _transcript(source, evaluation.transcripts.get(name))
    file, report = (
        evaluation.reports.get(name) or evaluation.summary or next(iter(evaluation.reports.values()))
    )
    patch = evaluation.patches.get(name, told.patch if told else None)
    if name in evaluation.reports:
        outcome = graded_run(report["resolved"] is True, _why(report))
        patch = source.attached(str(file.path.with_name("patch.diff"))) or patch
    else:
        outcome = listed or _LISTS["empty_patch_ids" if patch == "" else "submitted_ids"]
    if told and told.crash and outcome["verdict"] != "pass":
        outcome = error_run(f"the agent's harness stopped with {told.crash}")
    label = evaluation.model or (evaluation.name.rpartition(".")[0] if evaluation.summary else None)
    arm = source.arm or label or ("mini-swe-agent" if evaluation.transcripts else evaluation.path.name)
    return Trial(
        file=file,
        place=name,
        identity=(source.arm, evaluation.name, name),
        arm=arm,
        arm_is_guess=not source.arm,
        # `model_name_or_path` is free text that often carries the arm, so it would keep arms apart.
        provider=None if evaluation.transcripts else "swebench",
        model=told.model if told else None if evaluation.transcripts else evaluation.model,
        task=name,
        task_class=name.rpartition("-")[0].rpartition("__")[2] if "__" in name else None,
        prompt=told.prompt if told else None,
        order=(evaluation.name, 0),
        fields=outcome | (told.fields if told else {}),
        steps=told.steps if told else None,
        diff=patch or None,
    )


def _transcript(source: Source, path: str | None) -> mini_swe_agent.Trajectory | None:
    if path is None:
        return None
    try:
        data = source.read_json(path)[1]
        if mini_swe_agent.recognises(data):
            return mini_swe_agent.read_trajectory(data)
        cause = "this is not a mini-swe-agent trajectory"
    except UnreadableError as error:
        cause = error.cause
    source.do_without(path, cause)
    return None


def _why(report: dict[str, Any]) -> str:
    if report["resolved"] is True:
        return "resolved"
    if report.get("patch_successfully_applied") is False:
        return "the patch did not apply" if report["patch_exists"] else "the patch is empty"
    statuses = mapping(report.get("tests_status"))
    lists = (mapping(statuses.get(kind)).get("failure") for kind in ("FAIL_TO_PASS", "PASS_TO_PASS"))
    failing = [str(test) for tests in lists if isinstance(tests, list) for test in tests]
    return f"failing tests: {joined(failing, most=5)}" if failing else "not resolved"
