"""Enough of an MCP client to list and call the tools of a stdio server.

The official SDK takes a second to import, which every run with a server would pay in wall time.
"""

import contextlib
import json
import os
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from graphbench.scripted.conversation import Tool, ToolError
from graphbench.scripted.policy import GiveUpError

PROTOCOL_VERSION = "2025-11-25"
# From this version on there is no handshake, and every request says who asks.
LATER_VERSION = "2026-07-28"
_CLIENT = {"name": "graphbench-scripted", "version": "1"}
_META = "io.modelcontextprotocol/"
REPLY_SECONDS = 120
EXIT_SECONDS = 2


class Server:
    """A running server, to be closed after use. Losing it ends the run; a refused call does not."""

    def __init__(self, name: str, launch: Mapping[str, Any], workspace: Path) -> None:
        self.name = name
        self.identity = ""
        """What the server calls itself."""
        self.tools: list[Tool] = []
        self._requests = 0
        self._in_every_request: dict[str, Any] = {}
        self._inbox: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115 - open until close()
        try:
            self._process = subprocess.Popen(
                [launch["command"], *(launch.get("args") or ())],
                cwd=workspace,
                env=os.environ | (launch.get("env") or {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
            )
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise GiveUpError(f"The MCP server '{name}' did not connect: {error}") from None
        threading.Thread(target=self._listen, daemon=True).start()

    def connect(self) -> None:
        try:
            self._greet()
            self.tools = list(self._list_tools())
        except (ToolError, LookupError, TypeError, AttributeError, ValueError) as error:
            raise GiveUpError(f"The MCP server '{self.name}' did not connect: {error!r}") from None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if self._process.stdin:
                self._process.stdin.close()
        self._process.terminate()
        try:
            self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._stderr.close()

    def _greet(self) -> None:
        try:
            hello = self._request(
                "initialize", {"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": _CLIENT}
            )
            self._send(method="notifications/initialized")
            about = hello.get("serverInfo", {})
        except ToolError:
            meta = {"protocolVersion": LATER_VERSION, "clientCapabilities": {}, "clientInfo": _CLIENT}
            self._in_every_request = {"_meta": {_META + key: value for key, value in meta.items()}}
            about = self._request("server/discover", {}).get("_meta", {}).get(f"{_META}serverInfo", {})
        self.identity = str(about.get("name", ""))

    def _list_tools(self) -> Iterator[Tool]:
        cursors: list[str] = []
        while True:
            page = self._request("tools/list", {"cursor": cursors[-1]} if cursors else {})
            for tool in page["tools"]:
                yield Tool(
                    f"mcp__{self.name}__{tool['name']}",
                    tool.get("description") or "",
                    dict(tool.get("inputSchema") or {}),
                    partial(self._call, tool["name"]),
                    dict(tool.get("annotations") or {}),
                )
            if not page.get("nextCursor") or page["nextCursor"] in cursors:
                return
            cursors.append(page["nextCursor"])

    def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        result = self._request("tools/call", {"name": tool, "arguments": arguments})
        blocks = [block for block in result.get("content") or () if isinstance(block, dict)]
        text = "\n".join(str(block.get("text", f"[{block.get('type')}]")) for block in blocks)
        if result.get("isError"):
            raise ToolError(text)
        return text or json.dumps(result.get("structuredContent", ""))

    def _request(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        self._requests += 1
        self._send(id=self._requests, method=method, params=params | self._in_every_request)
        deadline = time.monotonic() + REPLY_SECONDS
        while True:
            try:
                message = self._inbox.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise self._lost(f"gave no reply to {method} in {REPLY_SECONDS} seconds") from None
            if message is None:
                raise self._lost(f"exited before it replied to {method}")
            if "method" in message:
                self._answer(message)
            elif message.get("id") == self._requests:
                if isinstance(result := message.get("result"), dict):
                    return result
                raise ToolError(json.dumps(message.get("error")))

    def _answer(self, message: dict[str, Any]) -> None:
        if "id" in message and message["method"] == "ping":
            self._send(id=message["id"], result={})
        elif "id" in message:
            self._send(id=message["id"], error={"code": -32601, "message": "Method not found"})

    def _send(self, **message: Any) -> None:
        # A broken pipe is reported when the reply fails to come, with the server's own words.
        with contextlib.suppress(OSError):
            if self._process.stdin:
                self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
                self._process.stdin.flush()

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            with contextlib.suppress(ValueError, RecursionError):  # servers print banners too
                if isinstance(message := json.loads(line), dict):
                    self._inbox.put(message)
        self._inbox.put(None)

    def _lost(self, what: str) -> GiveUpError:
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - 1000))
        said = self._stderr.read().decode(errors="replace").strip()
        state = "was lost" if self.tools else "did not connect"
        return GiveUpError(f"The MCP server '{self.name}' {state}: it {what}. {said}".strip())
