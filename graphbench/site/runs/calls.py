"""A run's tool calls in brief: what each asked for, and how many tokens it added."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from graphbench.model.tools import ToolNames
from graphbench.model.treatments import Treatment
from graphbench.model.words import cut
from graphbench.site.charts.scales import compact
from graphbench.site.runs import text
from graphbench.store.runs.transcripts import server_tools_of
from graphbench.transcripts.neutral import Call
from graphbench.transcripts.signs import found_nothing

_BRIEF_CHARS = 140
_SHELL_WRAPPER = re.compile(r"""\S*sh -l?c (["']?)(?:cd \S+ && )?(.*)\1""", re.DOTALL)
_LONG_PATH = re.compile(r"(?<![\w./@~-])[\w.@~-]*(?:/[\w.@-]+)+((?:/[\w.@-]+){2})")


class ToolsUnderTest(NamedTuple):
    """Tells the calls that a round is about from the rest."""

    names: ToolNames
    shared: tuple[Treatment, ...]
    """What the baseline has too, and so is not under test."""

    def used_by(self, call: Call) -> str:
        """The short names of the tools under test that a call uses. Empty for any other call."""
        used = [one for one in self.names.uses(call.tool, call.input, call.command) if one not in self.shared]
        names = (server_tools_of(call, self.names) or [one.name for one in used]) if used else ()
        return ", ".join(dict.fromkeys(names))

    def named(self, tool: str) -> tuple[str, bool]:
        """A tool's name to show, and whether it is under test. All spellings of a tool give the same."""
        short = self.used_by(Call(tool))
        has_namesakes = sum(one.kind == "server" for one in self.names.treatments) > 1
        return (f"{self.names.server_of(tool)}: {short}" if short and has_namesakes else short or tool), bool(
            short
        )


class CallLine(NamedTuple):
    """Its texts are HTML."""

    tool: str
    is_tested: bool
    """Whether it uses what the round tests."""
    arguments: str
    status: str
    """`failed`, `no match`, `no result`, or empty."""
    tokens: int
    is_measured: bool


def status_of(call: Call) -> str:
    if not call.failed:
        return "no result" if call.output is None else ""
    return "no match" if found_nothing(call) else "failed"


def brief(arguments: Any) -> str:
    """Redacted arguments as one short line of HTML: the values, without the shell's boilerplate."""
    values = arguments.values() if isinstance(arguments, dict) else [arguments]
    if isinstance(arguments, dict) and isinstance(command := arguments.get("command"), str):
        values = [_unwrapped(command)]
    said = (
        one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)
        for one in values
        if one and one is not True
    )
    line = " ".join(_LONG_PATH.sub(r"…\1", " · ".join(said)[: 4 * _BRIEF_CHARS]).split())
    return text.escaped(cut(line, _BRIEF_CHARS))


def _unwrapped(command: str) -> str:
    if not (wrapped := _SHELL_WRAPPER.fullmatch(command)):
        return command
    return re.sub(r'\\([\\"$`])', r"\1", wrapped[2]) if wrapped[1] == '"' else wrapped[2]


def call_list(calls: Sequence[CallLine], page: str, beside: Sequence[CallLine] = ()) -> Markup:
    """Each call leads to its place in the transcript at `page`. Bars share a scale with `beside`."""
    most = max(call.tokens for call in (*calls, *beside)) or 1
    items = (
        f'<li><a href="{page!s}#call-{number}">'
        f'<span class="tool{" tested" * call.is_tested}">{call.tool}</span> '
        f"<code>{call.arguments}</code> {status_badge(call.status)} "
        f'<small style="--share:{100 * call.tokens // most}%">{"" if call.is_measured else "≈"}'
        f"{compact(call.tokens)}</small></a></li>"
        for number, call in enumerate(calls, 1)
    )
    return Markup(f'<ol class="sequence">{"".join(items)}</ol>')


def status_badge(status: str) -> str:
    return status and f'<span class="outcome {"fail" if status == "failed" else "quiet"}">{status}</span>'
