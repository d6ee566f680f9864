"""Inspect: a log for each task and model, as one JSON file or as a `.eval` zip."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from graphbench.importers import archives
from graphbench.importers.formats.inspect_samples import (
    as_score,
    flattened,
    never_started,
    prompt_of,
    resolved,
    solver_calls,
    steps_of,
    usage_of,
)
from graphbench.importers.source import Source, UnreadableError, parsed
from graphbench.importers.trial import (
    Fields,
    SourceFile,
    Trial,
    call_counts,
    ends_unanswered,
    error_run,
    number,
    shortened,
)
from graphbench.transcripts.events import amount, as_text, count, mapping, mappings, text

HEADERS = ("header.json", "_journal/start.json")  # a log that was cut off has only the second


def recognises(data: Any) -> bool:
    return {"task", "model"} <= mapping(mapping(data).get("eval")).keys()


def read(source: Source) -> Iterator[Trial]:
    others = []
    for path in source.named(".eval", ".json") or source.files:
        try:
            file, data = source.read(path)
            header, samples = _open(source, file, data)
        except UnreadableError as error:
            source.leave_out(source.files[path], error.cause)
            continue
        if recognises(header):
            yield from _Log(source, file, header).trials(samples)
        else:
            others.append(file.name)
    source.pass_over(others)


def _open(source: Source, file: SourceFile, data: bytes) -> tuple[Any, Iterable[dict[str, Any]]]:
    if not data.startswith(archives.MARK):
        header = parsed(data, file.path)
        return header, mappings(mapping(header).get("samples"))
    archive = archives.Archive(file, data)

    def samples() -> Iterator[dict[str, Any]]:
        for name in sorted(archive.members):
            if name.startswith("samples/") and name.endswith(".json"):
                try:
                    yield mapping(parsed(archive.read(name), file.path))
                except UnreadableError as error:
                    source.leave_out(f"{file.name}, {name}", error.cause)

    name = next((name for name in HEADERS if name in archive.members), None)
    return name and parsed(archive.read(name), file.path), samples()


class _Log:
    def __init__(self, source: Source, file: SourceFile, header: dict[str, Any]) -> None:
        self._source, self._file, self._header = source, file, header
        self._about = mapping(header["eval"])
        self._plan = mappings(mapping(header.get("plan")).get("steps"))
        solver = text(self._plan[-1].get("solver")) if self._plan else None
        self._arm = source.arm or (solver or "solver").partition("(")[0].rpartition("/")[2]
        self._deciding = source.options.scorer
        self._scores: dict[str, list[float]] = defaultdict(list)
        """The deciding scores, by sample."""

    def trials(self, samples: Iterable[dict[str, Any]]) -> Iterator[Trial]:
        found = 0
        for sample in samples:
            found += 1
            try:
                yield self._trial(sample)
            except UnreadableError as error:
                self._source.leave_out(f"{self._file.name}, sample {sample.get('id', found)}", error.cause)
        if not found:
            self._source.leave_out(self._file.name, "the log holds no samples")
        else:
            self._compare_summary(found)

    def _trial(self, sample: dict[str, Any]) -> Trial:
        if sample.get("id") is None:
            raise UnreadableError("the sample has no id")
        epoch = count(sample.get("epoch")) or 1
        attached = mapping(sample.get("attachments"))
        model_calls = solver_calls(sample)
        steps = steps_of(mappings(resolved(sample.get("messages"), attached)), model_calls)
        calls = call_counts(steps)
        said = resolved(mapping(sample.get("output")).get("completion"), attached)
        fields = self._outcome(sample) | usage_of(model_calls)
        fields |= {
            "wall_seconds": amount(sample.get("total_time")),
            # An agent that runs as a subprocess makes its calls where Inspect does not see them.
            "tool_calls": calls if calls or model_calls else None,
            "started_at": text(sample.get("started_at")) or text(self._about.get("created")),
        }
        log = self._about.get("eval_id") or [self._about.get(key) for key in ("run_id", "task_id", "created")]
        trial = Trial(
            file=self._file,
            place=f"sample {sample['id']}, epoch {epoch}",
            identity=(sample.get("uuid") or log, sample["id"], epoch),
            arm=self._arm,
            arm_is_guess=not self._source.arm,
            setup=[
                [[step.get("solver"), step.get("params")] for step in self._plan],
                self._about.get("task_args"),
            ],
            model=text(self._about["model"]),
            task=str(sample["id"]),
            suite=str(self._about["task"]).rpartition("/")[2],
            prompt=prompt_of(resolved(sample.get("input"), attached)),
            order=(str(self._about.get("created")), epoch),
            fields=fields,
            steps=steps,
            answer=text(said),
        )
        if fields["verdict"] != "error" and ends_unanswered(steps):
            trial.notes.append("unanswered-calls")
        if (
            fields["verdict"] != "error"
            and not model_calls
            and not calls
            and never_started(steps, trial.answer)
        ):
            trial.notes.append("never-started")
        return trial

    def _outcome(self, sample: dict[str, Any]) -> Fields:
        given = {name: mapping(score) for name, score in mapping(sample.get("scores")).items()}
        if not given and sample.get("score"):  # before there could be several
            given = {"score": mapping(sample["score"])}
        values = flattened(given)
        if sample.get("error") or not values:
            cause = mapping(sample.get("error")).get("message") or sample.get("error")
            return error_run(as_text(cause) or "Inspect recorded no score")
        deciding = self._choose(values)
        scores = {name: score for name, value in values.items() if (score := as_score(value)) is not None}
        value = values.get(deciding)
        if deciding not in scores and (deciding in values or not self._source.options.scorer):
            if value is None or isinstance(value, float):  # NaN is how a scorer declines
                return error_run(f"{deciding} gave no score")
            raise UnreadableError(f"{deciding} gave {as_text(value)[:50]}, which is no score; try --scorer")
        fields = self._source.scored(scores, deciding, self._file, f"sample {sample['id']}")
        self._scores[str(sample["id"])].append(scores[deciding])
        if limit := mapping(sample.get("limit")):
            fields["diagnostic"] += f", after it reached its {limit.get('type')} limit"
        explanation = text(given.get(deciding, {}).get("explanation"))
        return fields | {"oracle_reason": explanation and shortened(explanation)}

    def _choose(self, values: dict[str, Any]) -> str:
        """One scorer decides every sample of a log, also one that it left unscored."""
        if self._deciding is None:
            listed = [str(scorer.get("name")) for scorer in mappings(self._about.get("scorers"))]
            is_split = listed and any(name.startswith(f"{listed[0]}.") for name in values)
            is_listed = listed and not is_split and not values.keys().isdisjoint(listed)
            self._deciding = listed[0] if is_listed else next(iter(values))
            if len(values) > 1:
                self._source.remarks.note(f"The scorer {self._deciding} decides, and the others are metrics.")
        return self._deciding

    def _compare_summary(self, found: int) -> None:
        results = mapping(self._header.get("results"))
        planned = number(results.get("total_samples"))
        if planned is None and isinstance(ids := mapping(self._about.get("dataset")).get("sample_ids"), list):
            planned = len(ids) * (count(mapping(self._about.get("config")).get("epochs")) or 1)
        self._source.compare(self._file, self._source.arm, "samples", planned, found)
        for score in mappings(results.get("scores")) if self._scores else ():
            if score.get("name") != self._deciding or score.get("reducer") not in (None, "mean"):
                continue
            stated = mapping(score.get("metrics"))
            value = number(mapping(stated.get("accuracy") or stated.get("mean")).get("value"))
            computed = fmean(map(fmean, self._scores.values()))
            # vitals writes a percentage.
            if value is not None and value > (self._source.options.max_score or 1):
                value /= 100
            self._source.compare(self._file, self._source.arm, "mean score", value, computed)
