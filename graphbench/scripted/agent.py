"""One run: take the request, take up the tools, answer."""

import json
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random
from typing import Any, TextIO

from graphbench.scripted.conversation import Conversation
from graphbench.scripted.file_policy import FilePolicy
from graphbench.scripted.file_tools import FileTools
from graphbench.scripted.graph_policy import SERVER_IDENTITY, GraphPolicy
from graphbench.scripted.hybrid_policy import HybridPolicy
from graphbench.scripted.mcp_client import Server
from graphbench.scripted.policy import GiveUpError, Policy
from graphbench.scripted.query import Query, parse_query
from graphbench.scripted.reasoning import answer
from graphbench.scripted.trial_calls import try_files, try_server

_SHAPES = {"prompt": str, "workspace": str, "tools": list}


def run(request_text: bytes, out: TextIO) -> None:
    """Print the events of one run. The last is always a result."""
    talk = Conversation(out, Path.cwd())
    try:
        request = _read_request(request_text)
        talk = Conversation(out, Path(request["workspace"]).absolute())
        with ExitStack() as servers:
            text = _work(request, talk, servers)
    except GiveUpError as error:
        talk.finish(str(error), is_error=True)
    else:
        talk.finish(text)


def _read_request(text: bytes) -> dict[str, Any]:
    try:
        request = json.loads(text)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict) or any(not isinstance(request.get(k), t) for k, t in _SHAPES.items()):
        raise GiveUpError(f"Standard input must hold one JSON object with: {', '.join(_SHAPES)}.")
    if not isinstance(request.get("mcp_servers") or {}, dict):
        raise GiveUpError("'mcp_servers' must be an object, with an entry for each server's name.")
    if not Path(request["workspace"]).is_dir():
        raise GiveUpError(f"The workspace is not a folder: {request['workspace']}")
    return request


def _work(request: Mapping[str, Any], talk: Conversation, cleanup: ExitStack) -> str:
    workspace, has_files = Path(request["workspace"]), "files" in request["tools"]
    is_trial = request.get("probe") or request.get("query") is None
    query = None if is_trial else parse_query(request["query"])

    tools = FileTools(workspace).tools() if has_files else []
    servers = []
    for name, launch in (request.get("mcp_servers") or {}).items():
        servers.append(cleanup.enter_context(closing(Server(name, launch, workspace))))
        servers[-1].connect()
        tools += servers[-1].tools
    talk.hear(request["prompt"])
    for tool in tools:
        talk.offer(tool)

    if query is None:
        report = ([try_files(talk)] if has_files else []) + [try_server(talk, server) for server in servers]
        if not request.get("probe"):
            report.append("No answer: the task has no query, so this run only tests the set-up.")
        return " ".join(report) or "This arm has no tools."
    dice = Random(f"{request.get('seed')} {query.find} {query.owner} {query.name} {query.path}")
    policy = _choose_policy(talk, query, dice, servers, has_files=has_files)
    return json.dumps({"answer": answer(query, policy)}, ensure_ascii=False)


def _choose_policy(
    talk: Conversation, query: Query, dice: Random, servers: list[Server], *, has_files: bool
) -> Policy:
    files = FilePolicy(talk, query, dice) if has_files else None
    for server in servers:
        if server.identity == SERVER_IDENTITY:
            graph = GraphPolicy(talk, query, dice, server.name)
            return HybridPolicy(files, graph, dice) if files else graph
    report = " ".join(try_server(talk, server) for server in servers)
    limit = "The scripted agent can answer only with file tools or the reference graph's"
    if files is None:
        # An error, since a failure here would be counted against the server.
        raise GiveUpError(f"{report} {limit}, so this run says nothing of the arm.".strip())
    if report:
        talk.say(f"{report} {limit}, so it goes on with the file tools.")
    return files
