"""Inspect: a log for each task and model, as one JSON file or as a `.eval` zip."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any

from graphbench.importers import archives
from graphbench.importers.formats.inspect_samples import (
    as_score,
    failed_in_scoring,
    flattened,
    prompt_of,
    resolved,
    solver_calls,
    steps_of,
    usage_of,
)
from graphbench.importers.outcomes import outcome
from graphbench.importers.reasons import judge_line, shortened
from graphbench.importers.source import Source, UnreadableError, parsed
from graphbench.importers.trial import Fields, SourceFile, Trial, call_counts, number, settings_among
from graphbench.model.blame import Cause
from graphbench.model.hashes import fingerprint
from graphbench.transcripts.events import amount, as_text, at, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call

HEADERS = ("header.json", "_journal/start.json")  # a log that was cut off has only the second
_EXPLANATION_CHARS = 8000


def recognises(data: Any) -> bool:
    return {"task", "model"} <= mapping(at(data, "eval")).keys()


def read(source: Source) -> Iterator[Trial]:
    logs = []
    paths = source.named(".eval", ".json") or source.files
    for file, (header, archive) in source.each(paths, _open, lambda log: recognises(log[0])):
        logs.append(_Log(source, file, header))
        samples = _archived_samples(source, file, archive) if archive else mappings(header.get("samples"))
        yield from logs[-1].trials(samples)
    latest = {log.task_id: log for log in sorted(logs, key=lambda log: log.created)}
    for log in logs:  # one that was retried is not expected to be whole
        if log.is_complete or not log.task_id or latest[log.task_id] is log:
            log.compare_summary()


def _open(data: bytes) -> tuple[Any, archives.Archive | None]:
    """The log's header, which holds the samples unless an archive does."""
    if not data.startswith(archives.MARK):
        return parsed(data), None
    archive = archives.Archive(data)
    return next((parsed(archive.read(name)) for name in HEADERS if name in archive.members), None), archive


def _archived_samples(source: Source, file: SourceFile, archive: archives.Archive) -> Iterator[Any]:
    for name in sorted(archive.members):
        if name.startswith("samples/") and name.endswith(".json"):
            with source.leaving_out(f"{file.name}, {name}"):
                yield mapping(parsed(archive.read(name)))


class _Log:
    def __init__(self, source: Source, file: SourceFile, header: dict[str, Any]) -> None:
        self._source, self._file = source, file
        self._results = mapping(header.get("results"))
        self.is_complete = header.get("status") in (None, "success")
        self._about = mapping(header["eval"])
        plan = [[step.get("solver"), step.get("params")] for step in mappings(at(header, "plan", "steps"))]
        self.task_id, self.created = text(self._about.get("task_id")), str(self._about.get("created"))
        configs = [mapping(self._about.get(key)) for key in ("config", "model_generate_config")]
        configs.append(mapping(at(header, "plan", "config")))
        self._settings = settings_among(*configs)
        system_messages = [said for config in configs if (said := config.get("system_message"))]
        self._setup = [plan, self._about.get("task_args"), *system_messages[-1:]]
        self._found = 0
        solver = text(plan[-1][0]) if plan else None
        self._arm = source.arm or (solver or "solver").partition("(")[0].rpartition("/")[2]
        self._deciding = source.options.scorer
        self._scores: dict[str, list[float]] = defaultdict(list)
        """The deciding scores, by sample."""

    def trials(self, samples: Iterable[dict[str, Any]]) -> Iterator[Trial]:
        for sample in samples:
            self._found += 1
            with self._source.leaving_out(f"{self._file.name}, sample {sample.get('id', self._found)}"):
                yield self._trial(sample)

    def _trial(self, sample: dict[str, Any]) -> Trial:
        if sample.get("id") is None:
            raise UnreadableError("the sample has no id")
        epoch = count(sample.get("epoch")) or 1
        attached = mapping(sample.get("attachments"))
        model_calls = solver_calls(sample)
        steps = steps_of(mappings(resolved(sample.get("messages"), attached)), model_calls)
        calls = call_counts(steps)
        said = resolved(at(sample, "output", "completion"), attached)
        fields = self._outcome(sample, text(said)) | usage_of(model_calls)
        replays = sum(call.get("cache") == "read" for call in model_calls)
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
            series=(self.task_id, self._about["model"], sample["id"], epoch) if self.task_id else None,
            may_be_replaced=not self.is_complete or fields["verdict"] not in ("pass", "fail"),
            is_replay=0 < replays == len(model_calls),
            arm=self._arm,
            arm_is_guess=not self._source.arm,
            setup=self._setup,
            settings=self._settings,
            model=text(self._about["model"]),
            task=str(sample["id"]),
            suite=str(self._about["task"]).rpartition("/")[2],
            prompt=prompt_of(resolved(sample.get("input"), attached)),
            target=fingerprint(sample["target"])[:12] if sample.get("target") else None,
            order=(self.created, epoch),
            fields=fields,
            steps=steps,
            # An agent in a sandbox may do all of its work out of the log's sight.
            shows_every_reply=not (model_calls or sample.get("sandbox") or self._about.get("sandbox")),
            answer=text(said),
        )
        if trial.has_grade and steps and isinstance(steps[-1], Call) and steps[-1].output is None:
            trial.notes.append("unanswered-calls")
        if 0 < replays < len(model_calls):
            trial.notes.append("replayed")
        return trial

    def _outcome(self, sample: dict[str, Any], answer: str | None) -> Fields:
        given = {name: mapping(score) for name, score in mapping(sample.get("scores")).items()}
        if not given and sample.get("score"):  # before there could be several
            given = {"score": mapping(sample["score"])}
        values = flattened(given)
        error = as_text(at(sample, "error", "message") or sample.get("error"))
        cause = Cause.GRADER if failed_in_scoring(sample) else None
        if sample.get("invalidation"):
            why = text(at(sample, "invalidation", "reason"))
            error, cause = ": ".join(filter(None, (Cause.INVALIDATED.value, why))), Cause.INVALIDATED
        elif (limit := mapping(sample.get("limit"))) and not error:
            error, cause = f"it reached its {limit.get('type')} limit", Cause.TURNS
        if not values:
            return outcome(None, error, cause)
        deciding = self._choose(values)
        scores = {name: score for name, value in values.items() if (score := as_score(value)) is not None}
        value = values.get(deciding)
        if deciding not in scores and (deciding in values or not self._source.options.scorer):
            if value is None or isinstance(value, float):  # NaN is how a scorer declines
                cause = cause or (None if error else Cause.GRADER)
                return outcome(None, error or f"{deciding} gave no score", cause)
            raise UnreadableError(f"{deciding} gave {as_text(value)[:50]}, which is no score; try --scorer")
        fields = self._source.scored(scores, deciding, self._file, f"sample {sample['id']}")
        self._scores[str(sample["id"])].append(scores[deciding])
        explanation = (text(given.get(deciding, {}).get("explanation")) or "").strip()
        if explanation == (answer or "").strip():  # the scorers that match text only repeat it
            if fields["verdict"] == "fail" and sample.get("target"):
                fields["oracle_reason"] = shortened(f"expected: {as_text(sample['target'])}", 400)
        elif explanation:
            fields["oracle_reason"] = line = judge_line(explanation, passed=fields["verdict"] == "pass")
            fields["grader_output"] = None if line == explanation else explanation[-_EXPLANATION_CHARS:]
        return outcome(fields, error, cause)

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

    def compare_summary(self) -> None:
        results, found = self._results, self._found
        if not found:
            self._source.leave_out(self._file.name, "the log holds no samples")
            return
        planned = number(results.get("total_samples"))
        if planned is None and isinstance(ids := at(self._about, "dataset", "sample_ids"), list):
            planned = len(ids) * (count(at(self._about, "config", "epochs")) or 1)
        self._source.compare(self._file, self._source.arm, "samples", planned, found)
        for score in mappings(results.get("scores")) if self._scores else ():
            if score.get("name") != self._deciding:
                continue
            stated = mapping(score.get("metrics"))
            value = number(mapping(stated.get("accuracy") or stated.get("mean")).get("value"))
            computed = fmean(map(fmean, self._scores.values()))
            # vitals writes a percentage.
            if value is not None and value > (self._source.options.max_score or 1):
                value /= 100
            what = f"score (each sample's {score.get('reducer')} over epochs)"
            what = "mean score" if score.get("reducer") in (None, "mean") else what
            self._source.compare(self._file, self._source.arm, what, value, computed)
