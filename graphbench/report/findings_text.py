"""Findings for a terminal, as JSON, and as GitHub Actions annotations."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from graphbench.model.errors import display_path
from graphbench.model.finding import Finding, grouped
from graphbench.model.words import counted
from graphbench.report.text import one_line

_INDENT = "    "
_WRAPPER = textwrap.TextWrapper(100, _INDENT, _INDENT, break_long_words=False, break_on_hyphens=False)


def place_of(finding: Finding) -> str:
    """`path:line`, or as much of it as there is."""
    if finding.path is None:
        return ""
    return display_path(finding.path) + (f":{finding.line}" if finding.line else "")


def findings_text(findings: Sequence[Finding]) -> str:
    lines: list[str] = []
    section = None
    for group in grouped(findings):
        first = group[0]
        title = f"{first.benchmark}/{first.round}" if first.round else "Outside the rounds"
        if title != section:
            lines += [title, ""]
            section = title
        kind = "note" if first.is_author_note and first.severity == "caveat" else first.severity
        lines += [f"  {kind} [{first.code}] {first.headline}", *_details(group), ""]
    return "".join(f"{one_line(line)}\n" for line in lines)


def _details(group: Sequence[Finding]) -> Iterator[str]:
    for one in group:
        # A place stays on one line with its finding, for grep and for editors.
        yield from [f"{_INDENT}{place_of(one)}: {one.found}"] if one.path else _wrapped(one.found)
    yield from _wrapped(group[0].closing)


def _wrapped(text: str) -> list[str]:
    """A command in backticks stays on one line, so that it can be pasted."""
    glued = re.sub("`[^`]+`", lambda command: command[0].replace(" ", "\0"), text)
    return [line.replace("\0", " ") for line in _WRAPPER.wrap(glued)]


def summary(findings: Sequence[Finding]) -> str:
    """A caveat with several places counts once, as on the site, where the author's notes stand apart."""
    errors = sum(finding.severity == "error" for finding in findings)
    are_notes = [group[0].is_author_note for group in grouped(findings) if group[0].severity == "caveat"]
    notes = f", {counted(sum(are_notes), 'note')} for the author" if any(are_notes) else ""
    return f"{counted(errors, 'error')}, {counted(are_notes.count(False), 'caveat')}{notes}."


def findings_data(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    return [
        {
            "code": one.code,
            "severity": one.severity,
            "benchmark": one.benchmark,
            "round": one.round,
            "headline": one.headline,
            "message": one.message,
            "path": display_path(one.path) if one.path else None,
            "line": one.line,
            "runs": list(one.runs),
            "correction": one.correction,
        }
        for one in findings
    ]


def findings_github(findings: Sequence[Finding], repository: Path) -> str:
    """Workflow commands. GitHub places them by their path from the top of the repository."""
    lines = []
    for one in findings:
        properties = {}
        if one.path is not None:
            inside = one.path.is_relative_to(repository)
            properties["file"] = (one.path.relative_to(repository) if inside else one.path).as_posix()
        if one.line:
            properties["line"] = str(one.line)
        properties["title"] = " ".join(filter(None, (one.round, f"[{one.code}]", one.headline)))
        joined = ",".join(f"{key}={_escaped(value, '%:,')}" for key, value in properties.items())
        lines.append(
            f"::{'error' if one.severity == 'error' else 'warning'} {joined}::{_escaped(one.message, '%')}\n"
        )
    return "".join(lines)


def _escaped(text: str, characters: str) -> str:
    return one_line(text).translate({ord(character): f"%{ord(character):02X}" for character in characters})
