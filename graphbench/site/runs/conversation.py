"""A transcript as HTML. A study has thousands of steps, and a template would be several times slower."""

import itertools
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from markupsafe import Markup

from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunKey
from graphbench.model.secrets import Redactor
from graphbench.model.words import counted
from graphbench.site.runs import text
from graphbench.site.runs.calls import CallLine, brief, status_badge, status_of
from graphbench.site.runs.rendering import render
from graphbench.site.runs.task_page import RUNS_IN_FULL
from graphbench.site.runs.views import RoundView
from graphbench.store.cache import context
from graphbench.store.runs.transcripts import read_transcript
from graphbench.transcripts.neutral import Call, Message, Transcript
from graphbench.transcripts.token_use import new_input, request_sizes, tokens_added, within

_SPEAKERS = {
    "agent": "Agent",
    "answer": "Final answer",
    "thinking": "Thinking",
    "user": "Said to the agent",
    "notice": "Notice from the agent's program",
    "raw": "Other output",
}


class Conversation(NamedTuple):
    html: Markup
    """Every message and call in full, each with an anchor."""
    calls: tuple[CallLine, ...] = ()
    opening_tokens: int | None = None
    """The input of the first request: the system prompt, the tools' descriptions and the task."""


def conversation(view: RoundView, key: RunKey) -> Conversation | None:
    """A build needs it twice, close together: for its run and for its task."""
    latest = context().get(Conversation, None, view, lambda: lru_cache(RUNS_IN_FULL)(partial(_read, view)))
    return latest(key)


def _read(view: RoundView, key: RunKey) -> Conversation | None:
    run, redactor = view.analysis.stored.all_by_key[key], view.addresses.redactor
    if not view.transcripts or (path := run.transcript_path) is None:
        return None
    try:
        transcript = read_transcript(path, run.record.dialect)
    except GraphbenchError as problem:
        return Conversation(render("conversation.html", redactor, problem=problem.message))
    items, lines = [], list[CallLine]()
    messages, tokens = itertools.count(1), iter(within(tokens_added(transcript), new_input(run.record)))
    for step, kind in _steps(transcript):
        if isinstance(step, Message):
            items.append(_message(step.text, kind, next(messages), redactor))
            continue
        arguments, tested = redactor.data(step.input), view.tools.used_by(step)
        name = text.label(tested or step.tool, redactor)
        lines.append(CallLine(name, bool(tested), brief(arguments), status_of(step), *next(tokens)))
        items.append(_call(step, text.input_text(arguments), lines[-1], len(lines), redactor))
    values = {"transcript": transcript, "steps": Markup("\n".join(items)), "problem": None}
    opening = next(iter(request_sizes(transcript)), None)
    return Conversation(render("conversation.html", redactor, **values), tuple(lines), opening)


def _steps(transcript: Transcript) -> list[tuple[Message | Call, str]]:
    """Each with its kind. The final answer is among them, also where only the closing event held it."""
    shown = list(_with_raw_lines_joined(transcript.steps))
    final = None
    if answer := transcript.answer:
        said = (step for step in reversed(shown) if isinstance(step, Message) and step.kind == "agent")
        if (final := next(said, None)) is None or final.text != answer:
            shown.append(final := Message(answer))
    return [(step, "answer" if step is final else getattr(step, "kind", "call")) for step in shown]


def _with_raw_lines_joined(steps: list[Message | Call]) -> Iterator[Message | Call]:
    for is_raw, run in itertools.groupby(
        steps, lambda step: isinstance(step, Message) and step.kind == "raw"
    ):
        if is_raw:
            yield Message("\n".join(step.text for step in run if isinstance(step, Message)), "raw")
        else:
            yield from run


def _message(said: str, kind: str, number: int, redactor: Redactor) -> str:
    if kind == "agent":
        body = f'<div class="prose">{text.prose(said, redactor)}</div>'
    else:
        body = text.folded(said, "text", redactor)
    anchor = f'<a class="anchor" href="#message-{number}">{_SPEAKERS[kind]}</a>'
    return f'<li class="said {kind}" id="message-{number}">{anchor}\n{body}</li>'


def _call(call: Call, arguments: str, line: CallLine, number: int, redactor: Redactor) -> str:
    css = " tested" * line.is_tested
    title = f'<span class="tool{css}">{line.tool}</span>'
    if line.is_tested:
        title += f' <span class="name">{text.label(call.tool, redactor)}</span>'
    size = "" if call.output is None else f"returned {counted(len(call.output), 'character')}"
    texts = {"input": arguments, "result": call.output}
    body = "\n".join(text.folded(content, what, redactor) for what, content in texts.items() if content)
    anchor = f'<a class="anchor" href="#call-{number}" aria-label="Call {number}">{number}</a>'
    return (
        f'<li class="call{css}{" failed" * (line.status == "failed")}" id="call-{number}"><div class="head">'
        f'{anchor} {title} {status_badge(line.status)} <span class="size">{size}</span></div>\n{body}</li>'
    )
