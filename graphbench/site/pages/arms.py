"""What each arm was given: in a line for the overview, and in full for the page of arms and tasks."""

import shlex
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.model.arms import Arm
from graphbench.model.errors import GraphbenchError
from graphbench.model.grouping import group_by
from graphbench.model.record import RunRecord
from graphbench.model.settings import Server
from graphbench.model.treatments import UNNAMED_SERVER, treatments_of
from graphbench.model.words import capitalised, joined
from graphbench.site.charts.colours import arms_of
from graphbench.store.files.reading import read_text
from graphbench.store.named_files import ArmFile
from graphbench.store.stored_round import StoredRound

_FILE_LABELS = {
    "instructions": "Instructions",
    "skills": "Skill",
    "plugins": "Plugin",
    "programs": "Program",
    "setup": "Set-up script",
}
_MOST_FILES = 30


class ArmLine(NamedTuple):
    name: str
    line: str
    is_described: bool


class Detail(NamedTuple):
    label: str
    text: str
    """Backticks mark code."""
    content: str | None = None
    """What the agent could read, word for word."""


def arm_lines(stored: StoredRound) -> list[ArmLine]:
    """The baseline comes first."""
    baseline = stored.plan.baseline
    examples = _server_tools(stored)
    lines = []
    for name in sorted(arms_of(stored), key=lambda arm: arm != baseline):
        arm, written = stored.plan.given.get(name), stored.config.arms.get(name)
        about = (written.about or "").strip().removesuffix(".") if written else ""
        given = "" if arm is None else ", plus ".join(_parts(arm, examples)) or "no tools"
        examples = "" if arm and arm.has_server else examples  # Once is enough.
        sentences = ("The baseline" * (name == baseline), capitalised(given), about)
        lines.append(ArmLine(name, " ".join(f"{one}." for one in sentences if one), bool(given or about)))
    return lines


def _server_tools(stored: StoredRound) -> str:
    """The tools that were called most, for a server whose name tells a reader nothing."""
    calls: Counter[str] = Counter()
    for run in stored.runs:
        calls.update(run.record.tool_calls or {})
    names = dict.fromkeys(
        filter(None, (stored.tool_names.server_tool(tool) for tool, _ in calls.most_common()))
    )
    return f" ({joined(list(names), most=3)})" if names else ""


def _parts(arm: Arm, examples: str) -> Iterator[str]:
    if arm.has_files:
        yield "file tools (read and search)"
    if arm.has_shell:
        yield "a shell"
    for one in treatments_of(arm):
        if one == UNNAMED_SERVER:
            yield f"{one.phrase}{examples}"
        else:
            yield f"the MCP {one}" if one.kind == "server" else one.phrase
    for key, value in (("model", arm.model), ("effort", arm.effort)):
        if value:
            each = (
                [f"{one} for {name}" for name, one in value.items()] if isinstance(value, dict) else [value]
            )
            yield f"the {key} {joined(each)}"
    if arm.instructions:
        yield f"the instructions in {PurePosixPath(arm.instructions).name}"
    if arm.system_prompt:
        yield "an addition to the system prompt"
    if arm.env:
        yield f"{joined(list(arm.env), most=2)} set in the environment"
    if arm.setup:
        yield "a set-up step before each run"


def arm_details(stored: StoredRound) -> dict[str, list[Detail]]:
    """Of the arms that have any. Variables and headers are named without their values, which may be keys."""
    records = group_by((run.record for run in stored.runs), lambda record: record.arm)
    found = {name: list(_details(stored, name, records.get(name, []))) for name in arms_of(stored)}
    return {name: details for name, details in found.items() if details}


def _details(stored: StoredRound, name: str, records: list[RunRecord]) -> Iterator[Detail]:
    offered: dict[str, set[str]] = {}
    for provider, tools in {(record.provider, record.allowed_tools or ()) for record in records}:
        offered.setdefault(provider, set()).update(tools)
    for provider in sorted(filter(offered.get, offered)):
        yield Detail(f"Tools of {provider}", _codes(sorted(offered[provider])))
    arm = stored.plan.given.get(name, Arm())
    for server in filter(None, map(stored.config.servers.get, arm.servers)):
        yield Detail(f"Server {server.name}", _server(server, records))
    if arm.system_prompt:
        yield Detail("System prompt", "Text added to the agent's own", arm.system_prompt)
    files = stored.arm_files.get(name, ())
    yield from map(_file, files[:_MOST_FILES])
    if len(files) > _MOST_FILES:
        yield Detail("More files", _codes(file.name for file in files[_MOST_FILES:]))
    if installed := [program for program in arm.programs if "/" not in program]:
        yield Detail("Programs", _codes(installed))
    if arm.env:
        yield Detail("Variables", _codes(arm.env))
    if arm.setup:
        took = _took(record.arm_setup_seconds for record in records)
        yield Detail("Set-up", f"`{shlex.join(arm.setup)}`, before each run.{took}")


def _server(server: Server, records: list[RunRecord]) -> str:
    if server.url:
        # A key may stand in the path, the query or before the host.
        host = urlsplit(server.url).netloc.rpartition("@")[2] or server.url.partition("/")[0]
        text = f"Over HTTP, at `{host}`."
    else:
        text = f"Started with `{shlex.join(server.command)}`."
    versions = {(record.server_versions or {}).get(server.name) for record in records}
    if known := sorted(filter(None, versions)):
        text += f" Version {joined(known, most=3)}."
    for label, names in (("Headers", server.headers), ("Variables", server.env)):
        text += f" {label}: {_codes(names)}." if names else ""
    if server.setup:
        took = _took((record.server_setup_seconds or {}).get(server.name) for record in records)
        text += f" Set up once with `{shlex.join(server.setup)}`.{took}"
    return text


def _took(seconds: Iterable[float | None]) -> str:
    known = [value for value in seconds if value is not None]
    if not known:
        return ""
    median = format_value(statistics.median(known), Unit.SECONDS, grouped=True)
    return f" That took {median}{' (median)' if len(set(known)) > 1 else ''}, which is in no run's time."


def _file(file: ArmFile) -> Detail:
    label = _FILE_LABELS[file.key]
    if not file.may_show:
        return Detail(label, f"`{file.name}` (not published)")
    try:
        return Detail(label, file.name, read_text(file.path))
    except GraphbenchError as problem:
        return Detail(label, f"`{file.name}` cannot be shown: {problem.cause}")


def _codes(names: Iterable[str]) -> str:
    return joined([f"`{name}`" for name in names], most=60)
