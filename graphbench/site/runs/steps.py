"""The steps of a run as HTML. A study has many thousands, and a template would take several times as long."""

import itertools
from collections.abc import Iterator, Sequence

from markupsafe import Markup

from graphbench.model.secrets import Redactor
from graphbench.model.tools import ToolNames
from graphbench.model.words import counted
from graphbench.site.charts.scales import compact
from graphbench.site.runs import text
from graphbench.store.runs.transcripts import CallDigest, graph_tools_of
from graphbench.transcripts.neutral import Call, Message, Transcript

HEAVY_CHARS = 20_000

_SPEAKERS = {
    "agent": "Agent",
    "answer": "Final answer",
    "thinking": "Thinking",
    "notice": "Notice from the agent's program",
    "raw": "Lines that are no known event",
}


def steps(transcript: Transcript, names: ToolNames, redactor: Redactor) -> Markup:
    """Every message and call in full, each with an anchor."""
    shown = list(_with_raw_lines_joined(transcript.steps))
    final = None
    if answer := transcript.answer:
        said = (step for step in reversed(shown) if isinstance(step, Message) and step.kind == "agent")
        if (final := next(said, None)) is None or final.text != answer:
            shown.append(final := Message(answer))
    largest = max((len(call.output or "") for call in transcript.calls), default=0) or 1
    calls, messages = itertools.count(1), itertools.count(1)
    items = (
        _message(step.text, "answer" if step is final else step.kind, next(messages), redactor)
        if isinstance(step, Message)
        else _call(step, next(calls), largest, names, redactor)
        for step in shown
    )
    return Markup("\n".join(items))


def sequence(calls: Sequence[CallDigest], page: Markup, names: ToolNames, redactor: Redactor) -> Markup:
    """The calls in brief. Each leads to its place in the transcript at `page`."""
    items = []
    for number, call in enumerate(calls, 1):
        chars = call.output_chars
        css: str = "graph" if call.graph_tools else names.kind(call.tool)
        css += " failed" * call.failed + " heavy" * ((chars or 0) >= HEAVY_CHARS)
        tool = text.label(call.graph_tools[0] if call.graph_tools else call.tool, redactor)
        size = "failed" if call.failed else "no result" if chars is None else compact(chars)
        items.append(
            f'<li><a class="{css}" href="{page!s}#call-{number}">{tool} <small>{size}</small></a></li>'
        )
    return Markup(f'<ol class="sequence">{" ".join(items)}</ol>')


def _with_raw_lines_joined(all_steps: list[Message | Call]) -> Iterator[Message | Call]:
    for is_raw, run in itertools.groupby(
        all_steps, lambda step: isinstance(step, Message) and step.kind == "raw"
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


def _call(call: Call, number: int, largest: int, names: ToolNames, redactor: Redactor) -> str:
    name = text.label(call.tool, redactor)
    if graph_tools := graph_tools_of(call, names):
        short = text.label(", ".join(dict.fromkeys(graph_tools)), redactor)
        css, title = (
            "graph",
            f'<span class="tool graph">graph: {short}</span> <span class="name">{name}</span>',
        )
    else:
        css, title = names.kind(call.tool), f'<span class="tool">{name}</span>'
    if call.failed:
        css, title = f"{css} failed", f'{title} <span class="outcome fail">failed</span>'
    size = "no result"
    if call.output is not None:
        bar = f'<span class="bar"><span style="width:{100 * len(call.output) // largest}%"></span></span>'
        size = counted(len(call.output), "character") + bar
    texts = {"input": text.input_text(call.input, redactor), "result": call.output}
    body = "\n".join(text.folded(content, what, redactor) for what, content in texts.items() if content)
    anchor = f'<a class="anchor" href="#call-{number}" aria-label="Call {number}">{number}</a>'
    return (
        f'<li class="call {css}" id="call-{number}">'
        f'<div class="head">{anchor} {title} <span class="size">{size}</span></div>\n{body}</li>'
    )
