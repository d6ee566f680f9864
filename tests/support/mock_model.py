"""A scripted model on loopback, behind the APIs of Anthropic, Google and OpenAI (Responses and Chat).

`mock_model.py SCRIPT LOG ROUND_YAML COMMAND...` serves while COMMAND runs, having put its address in
place of MOCK_URL in ROUND_YAML and the environment. It is a wrapper so that the two can share a network
namespace. A COMMAND that starts with `-m` is a module, which runs in a fork of this interpreter.

SCRIPT is JSON. `calls` is a list of [tool, input]: the model makes those whose tool it was offered (all of
them with `insist`, and without end with `loop`), one a turn, and then gives `answer`. In that, RUN_FOLDER
becomes the name of the run's folder, so that a transcript tells which requests were its own.

| Key | Effect |
|---|---|
| `refusals` | That many requests get `status`, with `error`, `message` and `headers` if given |
| `fails_at` | From that turn on, each request is refused so, or else gets `garbage`, or hangs |
| `first_part` | Is said before the answer, and cut off by the output limit |
| `capture` | Maps a word in the calls to a pattern, whose group in the request takes its place |
| `serves` | The model that answers, whichever was asked for |
| `when` | Maps a word to other keys, for the requests that hold the word |
| `files` | Are written, with MOCK_URL filled in, before COMMAND starts |

Every answer is billed 700 input tokens, 400 of them read from the cache, and 50 output tokens.

MOCK_URL/mcp is a streamable HTTP MCP server, which wants MCP_KEY as its bearer token. With `mcp_dies`, it
hangs up on every tool call, or at /mcp?proxied answers 502. At /mcp?down it is there only for the doctor.
"""

import fcntl
import json
import os
import re
import socket
import struct
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

MCP_KEY = "hosted-0123456789abcdef"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    429: "rate_limit_error",
    500: "server_error",
    529: "overloaded_error",
}
RUN_FOLDER = re.compile(r"graphbench-run-([0-9a-f]+)")


def offered(request):
    """The tools in a request, by name. Codex puts them in `tools` or in the input, by the model."""
    extra = [item for item in request.get("input", ()) if item.get("type") == "additional_tools"]
    found = {}
    for tool in (*request.get("tools", ()), *(tool for item in extra for tool in item["tools"])):
        if tool.get("type") == "namespace":
            prefix = "" if tool["name"] == "functions" else f"{tool['name']}__"
            found |= {prefix + inner["name"]: inner for inner in tool["tools"]}
            continue
        for one in tool.get("functionDeclarations", [tool.get("function", tool)]):
            found[one.get("name") or one["type"]] = one
    return found


def results(request):
    """What the tools have answered so far, as text."""
    blocks = [block for message in request.get("messages", ()) for block in message.get("content") or ()]
    found = [block["content"] for block in blocks if isinstance(block, dict) and "tool_use_id" in block]
    found += [item["output"] for item in request.get("input", ()) if item.get("type", "").endswith("_output")]
    found += [message["content"] for message in request.get("messages", ()) if message["role"] == "tool"]
    parts = (part for content in request.get("contents", ()) for part in content["parts"])
    found += [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    return [json.dumps(result) for result in found]


def messages_events(request, call, answer, turn):
    usage = {"input_tokens": 100, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 400}
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": request["model"]}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{turn}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {
            "type": "message_start",
            "message": message | {"content": [], "usage": usage | {"output_tokens": 1}},
        },
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 50}},
        {"type": "message_stop"},
    ]


def responses_events(request, call, answer, turn):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    if call:
        namespace, _, name = call[0].rpartition("__")
        item = {"type": "function_call", "call_id": f"call_{turn}", "name": name}
        item |= {"arguments": json.dumps(call[1])} | ({"namespace": namespace} if namespace else {})
        if isinstance(call[1], str):  # a patch
            item = {"type": "custom_tool_call", "call_id": f"call_{turn}", "name": name, "input": call[1]}
    cached = {"cached_tokens": 400, "cache_write_tokens": 200}
    usage = {"input_tokens": 700, "input_tokens_details": cached, "output_tokens": 50, "total_tokens": 750}
    return [
        {"type": "response.created", "response": {"id": f"resp_{turn}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{turn}", "usage": usage}},
    ]


def chat_events(request, call, answer, turn):
    delta = {"role": "assistant", "content": answer}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        made = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [made]}
    usage = {
        "prompt_tokens": 700,
        "prompt_tokens_details": {"cached_tokens": 400},
        "completion_tokens": 50,
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
    chunk = {"id": f"chat_{turn}", "model": request["model"]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}
    return [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [end], "usage": usage}]


def gemini_events(request, call, answer, turn):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": answer}
    usage = {"promptTokenCount": 700, "cachedContentTokenCount": 400, "totalTokenCount": 750}
    usage |= {"candidatesTokenCount": 30, "thoughtsTokenCount": 20}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    return [{"candidates": [candidate], "usageMetadata": usage, "modelVersion": request["model"]}]


WRITERS = {
    "/messages": messages_events,
    "/responses": responses_events,
    "/chat/completions": chat_events,
    "/models/": gemini_events,
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.startswith("/mcp"):
            self.serve_mcp(request)
            return
        text, turn = json.dumps(request), len(results(request))
        if named := re.search(r"/models/([^:]+):", self.path):
            request["model"] = named[1]
        keys = {"authorization": self.headers["Authorization"], "path": self.path}
        keys["api_key"] = self.headers["X-Api-Key"] or self.headers["X-Goog-Api-Key"]
        with self.server.lock:
            with open(self.server.log, "a") as log:
                log.write(json.dumps(request | keys) + "\n")
            self.server.script["refusals"] = self.server.script.get("refusals", 0) - 1
            script = dict(self.server.script)
        for word, other in script.get("when", {}).items():
            script |= other if word in text else {}
        fails = turn >= script.get("fails_at", turn + 1)
        if script["refusals"] >= 0 or (fails and "status" in script):
            self.refuse(script)
        elif fails and "garbage" in script:
            self.send(200, "text/event-stream", script["garbage"])
        elif fails:
            time.sleep(600)
        else:
            self.answer(script, request | {"model": script.get("serves", request["model"])}, text, turn)

    def refuse(self, script):
        status = script["status"]
        error = {"type": script.get("error") or ERROR_TYPES[status]}
        error |= {"code": status} if "/models/" in self.path else {}
        body = {"type": "error", "error": error | {"message": script.get("message", "refused by the mock")}}
        self.send(status, "application/json", json.dumps(body), script.get("headers", {}))

    def answer(self, script, request, text, turn):
        calls = [call for call in script["calls"] if script.get("insist") or call[0] in offered(request)]
        for word, pattern in script.get("capture", {}).items():
            if found := re.search(pattern, text):
                calls = json.loads(json.dumps(calls).replace(word, found[1]))
        call = calls[turn % len(calls)] if calls and (script.get("loop") or turn < len(calls)) else None
        folder = RUN_FOLDER.search(text)
        write = next(writer for path, writer in WRITERS.items() if path in self.path)
        events = write(
            request, call, script["answer"].replace("RUN_FOLDER", folder[1] if folder else ""), turn
        )
        if "first_part" in script and script["first_part"] not in text:
            events = messages_events(request, None, script["first_part"], "cut")
            events[-2]["delta"]["stop_reason"] = "max_tokens"
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        lines = (f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        self.send(200, "text/event-stream", "".join(lines))

    def serve_mcp(self, request):
        from mcp_server import reply

        if self.headers["Authorization"] != f"Bearer {MCP_KEY}":
            self.send(401, "text/plain", "wrong key")
        elif (
            "down" in self.path
            and request.get("params", {}).get("clientInfo", {}).get("name", "mcp") != "mcp"
        ):
            self.send(503, "text/plain", "Service Unavailable")
        elif "id" not in request:
            self.send(202, "text/plain", "")
        elif request["method"] != "tools/call":
            answer = reply(request, None, "")
            self.send(200, "application/json", json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}))
        elif self.server.script.get("mcp_dies") and "proxied" in self.path:
            self.send(502, "text/plain", "Bad Gateway")
        elif not self.server.script.get("mcp_dies"):
            result = {"content": [{"type": "text", "text": f"hosted found it, for {MCP_KEY}"}]}
            self.send(
                200, "application/json", json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})
            )

    def do_GET(self):
        # 426 turns Codex from WebSockets to plain requests.
        self.send(405 if self.path.startswith("/mcp") else 426, "text/plain", "")

    def send(self, status, content_type, text, headers=()):
        self.send_response(status)
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def raise_loopback():
    """In a new network namespace it starts down."""
    get_flags, set_flags, up, layout = 0x8913, 0x8914, 1, "16sh22x"
    with socket.socket() as probe:
        _, flags = struct.unpack(layout, fcntl.ioctl(probe, get_flags, struct.pack(layout, b"lo", 0)))
        if not flags & up:
            fcntl.ioctl(probe, set_flags, struct.pack(layout, b"lo", flags | up))


def main(script, log, round_yaml, *command):
    from forking import run_as_main

    if sys.platform == "linux":
        raise_loopback()
    earlier = re.search(r"http://127\.0\.0\.1:(\d+)", Path(round_yaml).read_text())
    with ThreadingHTTPServer(("127.0.0.1", int(earlier[1]) if earlier else 0), Handler) as server:
        server.script, server.log, server.lock = json.loads(script), log, threading.Lock()
        config, url = Path(round_yaml), f"http://127.0.0.1:{server.server_port}"
        config.write_text(config.read_text().replace("MOCK_URL", url))
        for name, text in server.script.get("files", {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text.replace("MOCK_URL", url))
        os.environ.update({name: value.replace("MOCK_URL", url) for name, value in os.environ.items()})
        if child := os.fork():
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return run_as_main(*command) if command[0] == "-m" else os.execvp(command[0], command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
