"""A minimal agent for a small model behind llama-server: `agent.py URL`, in the `command` protocol.

The model makes one or two tool calls and then answers. Each reply is held to a JSON Schema, since a 3B model
left to itself answers in prose. It needs only the standard library.
"""

import json
import subprocess
import sys
import urllib.request
from pathlib import Path

MAX_CALLS = 2
MAX_REPLY_CHARS = 900
DESCRIPTIONS = {
    "grep": "lines of Python files that contain the text, each under the function that it is in",
    "search": "where the function or class of this name is defined",
    "callers": "the functions that call the function of this name",
}
# Each arm is shown the same two questions, answered with its own tools.
EXAMPLES = [
    (
        "Which file defines the function `add_tax`?",
        "add_tax",
        "shop/tax.py",
        {"grep": "shop/tax.py:8:def add_tax(net):", "search": "shop/tax.py:8-9 function add_tax"},
    ),
    (
        "Which function calls `ship_it`?",
        "ship_it",
        "checkout",
        {
            "grep": "shop/a.py=2=def checkout():\nshop/a.py:3:ship_it()\nshop/b.py:5:def ship_it():",
            "callers": "shop/b.py:5-6 function ship_it\nshop/a.py:3 call ship_it in checkout",
        },
    ),
]


def emit(**event):
    print(json.dumps(event), flush=True)


def grep(text):
    """Like `git grep --show-function`."""
    found = []
    for path in sorted(Path().rglob("*.py")):
        definition = ""
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if line.lstrip().startswith("def "):
                definition = f"{path}={number}={line.strip()}"
            if text in line:
                found += [definition] if definition and f"={number}=" not in definition else []
                found.append(f"{path}:{number}:{line.strip()}")
                definition = ""
    return "\n".join(found) or "no matches", False


class Server:
    """An MCP server on standard input and output."""

    def __init__(self, command, args, **_):
        self.process = subprocess.Popen(
            [command, *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        client = {"name": "small-model-agent", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, **params):
        self.send(id=1, method=method, params=params)
        return next(reply for reply in map(json.loads, self.process.stdout) if "id" in reply)["result"]

    def call(self, tool, name):
        result = self.ask("tools/call", name=tool, arguments={"names": [name]})
        return "\n".join(part["text"] for part in result["content"]), result.get("isError", False)


def exchange(call, result):
    return [{"role": "assistant", "content": call}, {"role": "user", "content": f"Result:\n{result}"}]


def json_object(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def complete(messages, schema, seed, usage):
    """The model's next message, and the size of the request."""
    form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    body = {"messages": messages, "response_format": form, "seed": seed, "temperature": 0.2, "max_tokens": 60}
    request = urllib.request.Request(
        f"{sys.argv[1]}/chat/completions", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    with urllib.request.urlopen(request) as response:
        reply = json.load(response)
    used = reply["usage"]
    cached = used["prompt_tokens_details"]["cached_tokens"]
    usage["input_tokens"] += used["prompt_tokens"] - cached
    usage["cache_read_tokens"] += cached
    usage["output_tokens"] += used["completion_tokens"]
    return reply["choices"][0]["message"]["content"], used["prompt_tokens"]


def main():
    job = json.load(sys.stdin)
    tools = {"grep": ("grep", grep)} if "files" in job["tools"] else {}
    for name, entry in job["mcp_servers"].items():
        server = Server(**entry)
        for tool in ("search", "callers"):
            tools[tool] = (f"mcp__{name}__{tool}", lambda text, on=server, tool=tool: on.call(tool, text))

    listing = "\n".join(f"- {tool}: {DESCRIPTIONS[tool]}" for tool in tools)
    messages = [{"role": "system", "content": f"Answer questions about a codebase. Tools:\n{listing}"}]
    for question, name, truth, results in EXAMPLES:
        tool = next(tool for tool in results if tool in tools)
        messages += [{"role": "user", "content": question}]
        messages += exchange(json.dumps({"tool": tool, "name": name}), results[tool])
        messages += [{"role": "assistant", "content": json.dumps({"answer": [truth]})}]
    messages += [{"role": "user", "content": job["prompt"]}]
    call = json_object(tool={"enum": list(tools)}, name={"type": "string", "pattern": "^[A-Za-z_]{1,40}$"})
    answer = json_object(answer={"type": "array", "items": {"type": "string"}})
    usage = dict.fromkeys(("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens"), 0)

    for turn, schema in enumerate([call, *[{"anyOf": [answer, call]}] * (MAX_CALLS - 1), answer]):
        text, context = complete(messages, schema, job["seed"], usage)
        try:
            reply = json.loads(text)
        except ValueError:  # Cut off at the limit. It is graded as it is.
            break
        if "answer" in reply:
            break
        tool, run = tools[reply["tool"]]
        emit(type="tool_call", id=str(turn), tool=tool, input={"name": reply["name"]}, context_tokens=context)
        output, failed = run(reply["name"])
        output = output[:MAX_REPLY_CHARS]
        emit(type="tool_result", id=str(turn), output=output, is_error=failed)
        messages += exchange(text, output)
    emit(type="message", text=text, context_tokens=context)
    emit(type="result", text=text, usage=usage)


if __name__ == "__main__":
    main()
