"""skill-creator: a `benchmark.json`, an iteration's folder with a `grading.json` for each run, or both.

A model writes most of these files, so their shapes differ. A run is whatever has a grade, an eval and an arm.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from graphbench.importers.outcomes import checked, graded, outcome, with_checks
from graphbench.importers.reasons import shortened
from graphbench.importers.source import Source, UnreadableError, parsed
from graphbench.importers.trial import Fields, SourceFile, Trial, counted_calls
from graphbench.model import limits
from graphbench.model.record import CheckResult
from graphbench.model.words import counted
from graphbench.transcripts.events import amount, as_text, at, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message

Data = dict[str, Any]

_ARM = re.compile(r"(with|without|no|old|new)[-_]skill\w*|baseline")
_RUN_FOLDER = re.compile(r"run[-_]?(\d{1,6})")
_CHECK_LISTS = ("expectations", "assertions", "assertion_results")
_SUMMARIES = ("run_summary", "summary", "delta")
_TRANSCRIPTS = ("transcript.md", "response.md", "output.md")
_ROUNDING = 0.011
_OUTPUT_BYTES, _MOST_OUTPUTS = limits.MIB // 4, 20


@dataclass
class _Run:
    arm: str
    eval_id: str | None
    name: str | None
    number: int | None
    data: Data = field(default_factory=dict)
    """Its entry in benchmark.json."""
    folder: str | None = None
    prompt: str | None = None
    outputs: Sequence[str] = ()
    """The files under its folder's `outputs/`."""


def recognises(data: Any) -> bool:
    top = mapping(data)
    if any(key in top for key in ("eval_id", "task", "arm")) and "summary" not in top:
        return False  # a row of a table
    return bool(_checks(top)) or "run_summary" in top or any(_entries(top))


def _entries(data: Any, under: str = "", context: tuple[Any, ...] = (None, None, None)) -> Iterator[_Run]:
    """The runs in a benchmark.json: in a flat list, by eval and then arm, or by arm and then eval."""
    if isinstance(data, list):
        for item in data:
            yield from _entries(item, under, context)
    if not isinstance(data, dict):
        return
    arm, eval_id, name = context
    arm = text(data.get("configuration")) or text(data.get("config")) or arm
    eval_id = data.get("eval_id", eval_id)
    name = text(data.get("eval_name")) or text(data.get("eval")) or name
    if under.startswith("config"):
        arm = text(data.get("name")) or arm
    elif "eval" in under:
        eval_id, name = data.get("id", eval_id), text(data.get("name")) or name
    flat = data | mapping(data.get("result"))
    is_run = "run_number" in flat or not flat.keys().isdisjoint(("pass_rate", "passed", *_CHECK_LISTS))
    if is_run and arm and (name or eval_id is not None) and not mappings(data.get("runs")):
        yield _Run(arm, None if eval_id is None else str(eval_id), name, count(data.get("run_number")), flat)
        return
    for key in ["runs"] if mappings(data.get("runs")) else (key for key in data if key not in _SUMMARIES):
        yield from _entries(data[key], key, (key if _ARM.fullmatch(key) else arm, eval_id, name))


def read(source: Source) -> Iterator[Trial]:
    in_folders = _folders(source)
    benchmarks: dict[str, tuple[SourceFile, Data]] = {}
    if source.named(f"{os.sep}benchmark.json") or not in_folders:
        for file, data in source.documents(recognises, f"{os.sep}benchmark.json"):
            is_usual = file.path.name == "benchmark.json"
            benchmarks[str(file.path.parent if is_usual else file.path.with_suffix(""))] = (file, data)
    for folder in sorted(benchmarks.keys() | in_folders.keys(), key=lambda name: (len(name), name)):
        found, data = benchmarks.get(folder, (None, {}))
        runs = _joined(list(_entries(data)), in_folders.get(folder, []))
        if found and not runs:
            source.leave_out(found.name, "it holds no single runs; give its iteration's folder instead")
        elif runs:
            yield from _trials(source, found, data, os.path.basename(folder), runs)


def _folders(source: Source) -> dict[str, list[_Run]]:
    """By iteration, the runs in `EVAL/ARM/` or `EVAL/ARM/run-N/`."""
    outputs: dict[str, list[str]] = defaultdict(list)
    for path, name in source.files.items():
        if (start := name.find("/outputs/")) >= 0:
            outputs[path[: len(path) - len(name) + start]].append(path)
    marked = {os.path.dirname(path) for path in source.named(f"{os.sep}grading.json", f"{os.sep}timing.json")}
    iterations: dict[str, list[_Run]] = defaultdict(list)
    for folder in sorted({one.removesuffix(f"{os.sep}outputs") for one in marked} | outputs.keys()):
        numbered = _RUN_FOLDER.fullmatch(os.path.basename(folder))
        arm = Path(folder).parent if numbered else Path(folder)
        if not numbered and any(f"{folder}{os.sep}run-{n}" in marked for n in (0, 1)):
            continue  # the arm's folder, whose runs are below it
        paths = (os.path.join(place, "eval_metadata.json") for place in (folder, arm, arm.parent))
        about = mapping(source.attached(next((path for path in paths if path in source.files), None), parsed))
        counted_from = re.match(r"eval[-_](\d+)", arm.parent.name)
        eval_id = about.get("eval_id", counted_from and int(counted_from[1]))
        iteration = arm.parent.parent.parent if arm.parent.parent.name == "runs" else arm.parent.parent
        name = text(about.get("eval_name")) or arm.parent.name
        run = _Run(arm.name, None if eval_id is None else str(eval_id), name, numbered and int(numbered[1]))
        run.folder, run.prompt, run.outputs = folder, text(about.get("prompt")), outputs.get(folder, ())
        iterations[str(iteration)].append(run)
    return iterations


def _joined(listed: list[_Run], in_folders: list[_Run]) -> list[_Run]:
    """Each entry of benchmark.json with its folder, and the folders that it does not list."""
    for runs in (listed, in_folders):
        repeats: dict[tuple[str | None, ...], int] = defaultdict(int)
        for run in runs:
            repeats[cell := (run.arm, run.eval_id, run.name)] += 1
            run.number = repeats[cell] if run.number is None else run.number
    by_name = {(run.arm, run.number, run.name): run for run in in_folders}
    by_id: dict[object, _Run] = {(run.arm, run.number, run.eval_id): run for run in in_folders if run.eval_id}
    names = {run.eval_id: run.name for run in (*in_folders, *listed) if run.eval_id and run.name}
    for run in listed:
        repeat = run.arm, run.number
        if own := by_name.get((*repeat, run.name)) or by_id.get((*repeat, run.eval_id)):
            run.folder, run.prompt, run.outputs = own.folder, own.prompt, own.outputs
            names[own.eval_id or ""] = run.name = run.name or own.name or ""
    taken = {run.folder for run in listed}
    rest = [run for run in in_folders if run.folder not in taken]
    for run in (*(run for run in listed if not run.name), *rest):
        run.name = names.get(run.eval_id) if run.eval_id in names else run.name
    return [*listed, *rest]


def _trials(
    source: Source, benchmark: SourceFile | None, data: Data, iteration: str, runs: list[_Run]
) -> Iterator[Trial]:
    about = data | mapping(data.get("metadata"))
    model = text(about.get("executor_model")) or text(about.get("model"))
    arms = {run.arm for run in runs}
    given = source.given_arm(benchmark, sorted(arms)) if benchmark else source.arm if len(arms) == 1 else None
    scores: dict[str, list[float]] = defaultdict(list)
    for run in runs:
        task = run.name or f"eval-{run.eval_id}"
        place = f"{task} ({run.arm}), run {run.number}"
        try:
            file, grading = _grading(source, run, benchmark)
        except UnreadableError as error:
            source.leave_out(f"{iteration}, {place}", error.cause)
            continue
        fields = _outcome(source, file, run, grading) | _usage(source, run, grading)
        if fields.get("score") is not None:
            scores[run.arm].append(fields["score"])
        diffs = (source.text(path) for path in run.outputs if path.endswith((".diff", ".patch")))
        yield Trial(
            file=file,
            place=place if file is benchmark else None,
            identity=(iteration, run.eval_id or task, run.arm, run.number, *filter(None, [source.arm])),
            experiment=iteration,
            arm=given or run.arm,
            arm_is_guess=not given,
            setup=None if run.arm.startswith(("without", "no")) else iteration,  # each has another skill
            model=None if model is None or model.startswith("<") else model,  # "<model-name>"
            task=task,
            prompt=run.prompt or text(run.data.get("prompt")),
            order=(iteration, run.number or 0),
            fields=fields,
            steps=_steps(source, run),
            diff=next(diffs, None),
        )
    summary = data.get("run_summary") or data.get("summary")
    for arm, own in scores.items() if benchmark else ():
        stated = at(summary, arm, "pass_rate")
        mean = _share(mapping(stated).get("mean", stated))
        source.compare(benchmark or file, given or arm, "mean pass_rate", mean, fmean(own), _ROUNDING)


def _grading(source: Source, run: _Run, benchmark: SourceFile | None) -> tuple[SourceFile, Data]:
    """The file that grades the run, and what it says."""
    for name in ("grading.json", f"outputs{os.sep}grading.json") if run.folder else ():
        if (path := f"{run.folder}{os.sep}{name}") in source.files:
            file, data = source.read(path)
            grading = parsed(data)
            grading = {"expectations": grading} if isinstance(grading, list) else mapping(grading)
            return file, grading | mapping(grading.get("summary"))
    if benchmark:
        return benchmark, run.data
    paths = (f"{run.folder}{os.sep}timing.json", *run.outputs)
    return source.read(next(path for path in paths if path in source.files))[0], {}


def _checks(grading: Data) -> list[CheckResult]:
    items = next((mappings(grading[key]) for key in _CHECK_LISTS if grading.get(key)), [])
    checks, names = [], ("text", "description", "assertion", "expectation", "name", "id")
    for place, item in enumerate(items, 1):
        name = next((as_text(item[key]) for key in names if item.get(key)), f"expectation {place}")
        if item.get("passed") is not None and (said := str(item["passed"]).lower()) not in ("n/a", "skipped"):
            passed = said in ("true", "pass", "passed", "yes", "1")
            checks.append(checked(shortened(name), passed, item.get("evidence") or item.get("reason")))
    return checks


def _share(value: Any) -> float | None:
    """0.75, 75 or "75%"."""
    is_percent = isinstance(value, str) and value.endswith("%")
    share = amount(value.removesuffix("%") if is_percent else value)
    return None if share is None or share > 100 else share / 100 if is_percent or share > 1 else share


def _outcome(source: Source, file: SourceFile, run: _Run, grading: Data) -> Fields:
    checks, stated = _checks(grading), _share(grading.get("pass_rate"))
    passed, total = (count(grading.get(key, grading.get(f"assertions_{key}"))) for key in ("passed", "total"))
    if checks:
        passed, total = sum(check.passed for check in checks), len(checks)
    # Its script writes zeros for a run whose grading.json has no summary.
    score = None if total == 0 else stated
    if passed is not None and total and passed <= total:
        score = passed / total
    if score is None:
        return outcome(None, text(grading.get("error")))
    if stated is not None and grading.get("total") != 0:
        what = f"the pass_rate of {run.name or run.eval_id}"
        source.compare(file, run.arm, what, stated, score, _ROUNDING, stated_is_used=True)
        score = stated
    reason = f"met {passed} of {counted(total, 'expectation')}" if total and not checks else None
    grade = with_checks(graded(score == 1, reason if score < 1 else None, score=score), checks)
    return outcome(grade, text(grading.get("error")))


def _usage(source: Source, run: _Run, grading: Data) -> Fields:
    timing = mapping(source.attached(f"{run.folder}{os.sep}timing.json", parsed))
    measured = mapping(grading.get("execution_metrics"))
    tokens = count(timing.get("total_tokens") or timing.get("tokens"))
    if not tokens:
        # Its script puts the output's characters under `tokens` unless it read a timing.json.
        tokens = count(run.data.get("tokens") or run.data.get("total_tokens"))
        tokens = None if tokens == count(measured.get("output_chars")) else tokens
        if tokens and not run.folder and "tokens" in run.data:
            source.remarks.note(
                "skill-creator's `tokens` can be a count of characters. The iteration's folder tells."
            )
    seconds = next(filter(None, map(_seconds, (timing, run.data, mapping(grading.get("timing"))))), None)
    made = count(measured.get("total_tool_calls") or run.data.get("tool_calls"))
    # 0 is what it writes for all that it did not measure.
    calls = counted_calls(made or None, measured.get("tool_calls"))
    return {"all_tokens": tokens or None, "wall_seconds": seconds, "tool_calls": calls}


def _seconds(timing: Data) -> float | None:
    keys = ("executor_duration_seconds", "time_seconds", "total_duration_seconds", "duration_seconds")
    milliseconds = amount(timing.get("duration_ms"))
    return next(filter(None, (amount(timing.get(key)) for key in keys)), milliseconds and milliseconds / 1000)


def _steps(source: Source, run: _Run) -> list[Message | Call] | None:
    """Its output files. The one that tells of the run comes last, as the answer."""
    beside = [path for name in _TRANSCRIPTS if (path := f"{run.folder}{os.sep}{name}") in source.files]
    paths = sorted((*run.outputs, *beside), key=lambda path: not path.endswith(_TRANSCRIPTS))
    steps: list[Message | Call] = []
    for index, path in enumerate(paths):
        name = os.path.relpath(path, run.folder)
        if index == _MOST_OUTPUTS:
            steps.append(Message(f"Not shown: {counted(len(paths) - index, 'more output file')}.", "notice"))
            break
        content = source.text(path) if os.path.getsize(path) <= _OUTPUT_BYTES else "\0"
        if "\0" in content or "\ufffd" in content:
            steps.append(Message(f"{name} is not shown: it is large, or not text.", "notice"))
        elif index == 0 and (path.endswith(_TRANSCRIPTS) or len(paths) == 1):
            steps.append(Message(content))
        else:
            steps.append(Message(f"{name}\n\n{content}", "notice"))
    return [*([Message(run.prompt, "user")] if run.prompt else []), *steps[1:], steps[0]] if steps else None
