"""Older shapes and spellings, turned into today's as they are read. No file is ever rewritten."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from graphbench.model import limits
from graphbench.model.arms import DEFAULT_ARMS, DEFAULT_SERVER, Arm, ToolSet
from graphbench.model.config import RoundConfig
from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import InvalidValueError, Location, Value, as_list
from graphbench.model.record import TOKEN_COUNTS, RunRecord, Source
from graphbench.model.settings import Server
from graphbench.model.task import ORACLE_KINDS, CmdOracle, Oracle, Task
from graphbench.model.tools import ToolNames
from graphbench.model.treatments import Treatment, treatments_of
from graphbench.store.files.reading import read_text

M = TypeVar("M", bound=BaseModel)

_LOOKUP_SECONDS = 0.02
_FORMAT_0_TOOLS = ("*orbit_graph_*", "orbit.graph.*")
_DEFAULT_TOOLS: tuple[tuple[ToolSet, ...], ...] = (("files",), ("graph",), ("files", "graph"))
_IN_A_TASK: Mapping[tuple[str, ...], type[Value]] = {
    (): Task,
    ("oracle",): Oracle,
    ("oracle", "cmd"): CmdOracle,
}
_ASIDE = " "
"""After a key's name, it keeps validation from taking that key for ours."""


def with_authors_keys(model: type[M], data: Any) -> M:
    """One of its `later_keys` in another shape than ours is the author's, and stays in `model_extra`."""
    parts = _IN_A_TASK if model is Task else {(): model}
    theirs = _second_oracles(data) if model is Task else set()
    try:
        value = model.model_validate(_set_aside(data, theirs))
    except ValidationError as error:
        later = {(*at, key) for at, part in parts.items() for key in getattr(part, "later_keys", ())}
        theirs |= {at for at in later if any(one["loc"][: len(at)] == at for one in error.errors())}
        value = model.model_validate(_set_aside(data, theirs))
    for at in {at[:-1] for at in theirs}:
        extra = reduce(getattr, at, value).model_extra or {}
        for key in [key for key in extra if (*at, key.removesuffix(_ASIDE)) in theirs]:
            extra[key.removesuffix(_ASIDE)] = extra.pop(key)
    return value


def _second_oracles(task: Any) -> set[tuple[str, ...]]:
    """Beside an older kind of oracle, a later one is a note, whatever its shape."""
    oracle = task.get("oracle") if isinstance(task, dict) else None
    given = [kind for kind in ORACLE_KINDS if isinstance(oracle, dict) and oracle.get(kind) is not None]
    return {("oracle", kind) for kind in given[1:] if kind in Oracle.later_keys}


def _set_aside(data: Any, places: set[tuple[str, ...]]) -> Any:
    if not places:
        return data
    return {
        key + _ASIDE * ((key,) in places): _set_aside(
            item, {at[1:] for at in places if at[1:] and at[0] == key}
        )
        for key, item in data.items()
    }


def misfits(task: Task) -> Iterator[tuple[Location, str]]:
    """Each key that has one of our names and was left to the author, with what does not fit."""
    for at, model in _IN_A_TASK.items():
        part: Any = task
        for key in at:
            part = part and getattr(part, key)
        for key in filter(model.later_keys.__contains__, part.model_extra if part else ()):
            try:
                TypeAdapter(model.model_fields[key].rebuild_annotation()).validate_python(
                    part.model_extra[key]
                )
                yield (*at, key), "it cannot stand beside the other keys"
            except ValidationError as error:
                first = error.errors()[0]
                below = getattr(first.get("ctx", {}).get("error"), "at", ())
                yield (*at, key, *first["loc"], *below), first["msg"].removeprefix("Value error, ")


class _OneServer(Value):
    format: Any = None  # so that a newer format is refused first
    server: Server | None = None


def upgraded_config(data: Any, validate: Callable[[type[Any], Any], Any]) -> RoundConfig:
    """From round.yaml's data. `server` becomes an entry of `servers`, and each arm names its servers."""
    one = validate(_OneServer, data).server
    written = {key: value for key, value in data.items() if key != "server"}
    if one and isinstance(others := written.get("servers") or {}, dict):
        if one.name in others:
            raise InvalidValueError("`server` has this name too. Keep one of them", "servers", one.name)
        written["servers"] = {one.name: one} | others
    if isinstance(arms := written.get("arms"), dict):  # the short form of an arm is a list of tool sets
        written["arms"] = {
            name: arm if isinstance(arm, dict) else {"tools": as_list(arm)} for name, arm in arms.items()
        }
    config: RoundConfig = validate(RoundConfig, written)
    if len(config.servers) > 1 and not (one or DEFAULT_SERVER in config.servers):
        vague = [("arms", name) for name, arm in config.arms.items() if "graph" in arm.tools]
        if vague or (config.providers and not config.arms):
            cause = "there are several servers. Say which each arm has: {tools: [files], servers: [NAME]}"
            raise InvalidValueError(cause, *next(iter(vague), ("servers",)))
    server = one.name if one else _one_server(config)
    arms = {name: _upgraded_arm(arm, server) for name, arm in config.arms.items()}
    return config.model_copy(update={"arms": arms})


def _upgraded_arm(arm: Arm, server: str) -> Arm:
    """`graph` among its tools stands for the round's one server."""
    if "graph" not in arm.tools:
        return arm
    tools = tuple(tool for tool in arm.tools if tool != "graph")
    servers = arm.servers if server in arm.servers else (server, *arm.servers)
    return arm.model_copy(update={"tools": tools, "servers": servers})


def _one_server(config: RoundConfig) -> str:
    return DEFAULT_SERVER if DEFAULT_SERVER in config.servers else next(iter(config.servers), DEFAULT_SERVER)


def tool_names(config: RoundConfig) -> ToolNames:
    servers = config.servers or [DEFAULT_SERVER]
    given = (one for arm in config.arms.values() for one in treatments_of(arm))
    return ToolNames(
        config.graph_tools or (*(f"mcp__{name}__*" for name in servers), *_FORMAT_0_TOOLS),
        _one_server(config),
        tuple(dict.fromkeys((*(Treatment("server", name) for name in config.servers), *given))),
    )


def implied_arms(config: RoundConfig, records: Sequence[RunRecord]) -> dict[str, Arm]:
    """The arms that round.yaml need not describe: by their names, else by the tools that they offered."""
    names, offered = tool_names(config), dict[str, set[str]]()
    for arm, tools in {(record.arm, record.allowed_tools or ()) for record in records}:
        offered.setdefault(arm, set()).update(map(names.kind, tools))
    seen = {
        arm: Arm(tools=("files",) * ("files" in kinds), servers=(names.default_server,) * ("server" in kinds))
        for arm, kinds in offered.items()
        if kinds - {"other"}
    }
    defaults = zip(DEFAULT_ARMS, _DEFAULT_TOOLS, strict=True)
    return seen | {name: _upgraded_arm(Arm(tools=tools), names.default_server) for name, tools in defaults}


def upgraded_record(record: RunRecord) -> RunRecord:
    if record.source:
        return _without_replayed_spending(record, record.source)
    # Format 0 writes zeros for the tokens of a run that timed out, which it never learnt.
    if record.format or record.outcome != "error" or any(getattr(record, name) for name in TOKEN_COUNTS):
        return record
    return record.model_copy(update=dict.fromkeys(TOKEN_COUNTS))


def _without_replayed_spending(record: RunRecord, source: Source) -> RunRecord:
    """Earlier imports kept a replay's time and cost, which were those of a look in the cache."""
    if record.wall_seconds is None and record.total_cost_usd is None:
        return record
    if "replayed" not in source.notes:
        names = f"{record.provider} {record.arm}"
        if source.format != "promptfoo" or not is_cache_lookup(vars(record), names, record.model):
            return record
        source = source.model_copy(update={"notes": (*source.notes, "replayed")})
    unknown = (*TOKEN_COUNTS, "gross_input_tokens", "total_cost_usd", "wall_seconds")
    return record.model_copy(update=dict.fromkeys(unknown) | {"source": source})


def is_cache_lookup(fields: Mapping[str, Any], provider: str, model: str | None) -> bool:
    """Older promptfoo marks no replay of a script, but neither a new process nor a model answers so fast."""
    seconds = fields.get("wall_seconds")
    if (
        seconds is None
        or seconds > _LOOKUP_SECONDS
        or fields["verdict"] == "error"
        or fields.get("output_tokens")
    ):
        return False
    return bool(model or re.search(r"\b(python|exec):", provider))


def calls_counted_twice(record: RunRecord, names: ToolNames) -> int:
    """Format 0 counts a server's tool that was run through the shell as a call of each."""
    offered = record.allowed_tools
    if record.format or not offered or any(one.startswith("mcp") or names.server_of(one) for one in offered):
        return 0
    calls = (record.tool_calls or {}).items()
    run = sum(count for tool, count in calls if names.server_of(tool) and not tool.startswith("mcp"))
    return min(run, sum(count for tool, count in calls if names.kind(tool) == "files"))


def is_the_authors_own(amendments: Path) -> bool:
    """A round without journals may use the name amendments.yaml for notes of its own."""
    try:
        return not re.search(r"""\b(exclude|regrade)["']?\s*:""", read_text(amendments, limits.YAML_BYTES))
    except GraphbenchError:
        return False
