"""Inspect: a log for each task and model, as one JSON file or as a `.eval` zip."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import fmean
from typing import Any

from graphbench.importers import archives
from graphbench.importers.source import Source, UnreadableError, parsed
from graphbench.importers.trial import (
    TOKEN_COUNTS,
    Fields,
    SourceFile,
    Trial,
    call_counts,
    ends_unanswered,
    error_run,
    from_one_request,
    last_said,
    number,
    shortened,
    total,
)
from graphbench.transcripts.events import amount, as_text, content_text, count, mapping, mappings, text
from graphbench.transcripts.neutral import Call, Message

HEADERS = ("header.json", "_journal/start.json")  # a log that was cut off has only the second
_WORDS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_COUNTS = {
    "input_tokens": ("input_tokens",),
    "cache_read_tokens": ("input_tokens_cache_read", "cache_read_input_tokens"),
    "cache_creation_tokens": ("input_tokens_cache_write", "cache_creation_input_tokens"),
    "output_tokens": ("output_tokens",),
}
_LAUNCH_FAILURE = re.compile(
    r"no such file|command not found|not (found in|installed|set)|no module named|permission denied|enoent"
    r"|cannot find|(failed|unable) to (start|launch|spawn)|traceback \(most|invalid api key|not logged in",
    re.IGNORECASE,
)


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
        model_calls = _solver_s_calls(sample)
        steps = _steps(mappings(_resolved(sample.get("messages"), attached)), model_calls)
        calls = call_counts(steps)
        said = _resolved(mapping(sample.get("output")).get("completion"), attached)
        fields = self._outcome(sample) | _usage(model_calls)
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
            prompt=_prompt(_resolved(sample.get("input"), attached)),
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
            and _never_started(steps, trial.answer)
        ):
            trial.notes.append("never-started")
        return trial

    def _outcome(self, sample: dict[str, Any]) -> Fields:
        given = {name: mapping(score) for name, score in mapping(sample.get("scores")).items()}
        if not given and sample.get("score"):  # before there could be several
            given = {"score": mapping(sample["score"])}
        values = _flattened(given)
        if sample.get("error") or not values:
            cause = mapping(sample.get("error")).get("message") or sample.get("error")
            return error_run(as_text(cause) or "Inspect recorded no score")
        deciding = self._choose(values)
        scores = {name: score for name, value in values.items() if (score := _as_score(value)) is not None}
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


def _flattened(scores: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A scorer that gives several values has each under `scorer.key`."""
    values: dict[str, Any] = {}
    for name, score in scores.items():
        value = score.get("value")
        values |= (
            {f"{name}.{key}": part for key, part in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
    return values


def _as_score(value: Any) -> float | None:
    if isinstance(value, list):
        parts = [part for part in map(_as_score, value) if part is not None]
        return fmean(parts) if parts and len(parts) == len(value) else None
    if isinstance(value, str):
        with suppress(ValueError):
            return number(float(value))
        return _WORDS.get(value, _WORDS.get(value.lower()))
    return number(value)


def _solver_s_calls(sample: dict[str, Any]) -> list[dict[str, Any]]:
    """The usage of each model call, without a model grader's, which `model_usage` includes."""
    events = mappings(sample.get("events") or mapping(sample.get("transcript")).get("events"))
    if not events:
        return mappings(list(mapping(sample.get("model_usage")).values()))
    calls, scoring_spans, in_scoring_step = [], set(), False
    for event in events:
        kind, is_scorer = event.get("event"), event.get("type") in ("scorer", "scorers")
        if kind == "span_begin" and (is_scorer or str(event.get("parent_id")) in scoring_spans):
            scoring_spans.add(str(event.get("id")))
        elif kind == "step" and is_scorer:
            in_scoring_step = event.get("action") == "begin"
        elif kind == "model" and not in_scoring_step and str(event.get("span_id")) not in scoring_spans:
            calls.append(mapping(mapping(event.get("output")).get("usage")))
    return calls


def _usage(calls: list[dict[str, Any]]) -> Fields:
    fields: Fields = {
        name: total(total(count(usage.get(key)) for key in keys) for usage in calls)
        for name, keys in _COUNTS.items()
    }
    if None in fields.values():  # it leaves out a cache count that the model does not report
        spent = total(count(usage.get("total_tokens")) for usage in calls)
        fields["gross_input_tokens"] = count(spent and spent - (fields["output_tokens"] or 0))
    return fields | {"total_cost_usd": total(amount(usage.get("total_cost")) for usage in calls)}


def _resolved(value: Any, attachments: dict[str, Any]) -> Any:
    """Long text is stored once, and referred to by its key."""
    if isinstance(value, str):
        return (
            attachments.get(value[len("attachment://") :], value)
            if value.startswith("attachment://")
            else value
        )
    if isinstance(value, list) and attachments:
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, dict) and attachments:
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return value


def _prompt(given: Any) -> str | None:
    messages = [message for message in mappings(given) if message.get("role") == "user"]
    return text(given) or "\n\n".join(content_text(message.get("content")) for message in messages) or None


def _steps(messages: list[dict[str, Any]], model_calls: list[dict[str, Any]]) -> list[Message | Call]:
    # With subagents or retries there are more calls than replies, and no telling which gave which.
    replies = sum(message.get("role") == "assistant" for message in messages)
    usages = iter(model_calls if len(model_calls) == replies else ())
    steps: list[Message | Call] = []
    waiting: dict[str, Call] = {}
    for message in messages:
        role, content, start = message.get("role"), message.get("content"), len(steps)
        if role == "tool" and (call := waiting.pop(str(message.get("tool_call_id")), None)):
            call.failed = bool(message.get("error"))
            call.output = content_text(content) or as_text(mapping(message.get("error")).get("message"))
            continue
        if isinstance(content, list):
            thoughts = [part for part in mappings(content) if part.get("type") == "reasoning"]
            shown = (
                part.get("summary") if part.get("redacted") else part.get("reasoning") for part in thoughts
            )
            steps += [Message(as_text(thought), "thinking") for thought in shown if thought]
            content = [part for part in content if mapping(part).get("type") != "reasoning"]
        if said := content_text(content):
            steps.append(
                Message(said, "agent" if role == "assistant" else "user" if role == "user" else "notice")
            )
        for item in mappings(message.get("tool_calls")):
            waiting[str(item.get("id"))] = call = Call(str(item.get("function")), item.get("arguments"))
            steps.append(call)
        if role == "assistant":
            counts = _usage([next(usages, {})])
            from_one_request(steps[start:], total(counts[name] for name in TOKEN_COUNTS[:3]))
    return steps


def _never_started(steps: list[Message | Call], answer: str | None) -> bool:
    """For a run that called no model and no tool: whether its answer is nothing, or a program's error."""
    said = (answer or last_said(steps)).strip()
    return not said or (len(said) < 1000 and bool(_LAUNCH_FAILURE.search(said)))
