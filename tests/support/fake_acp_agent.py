"""An ACP agent with no preset, which does what the first word of its prompt says."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

MODELS = {"id": "m", "category": "model", "currentValue": "large-1"}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, **fields):
    send(method="session/update", params={"update": {"sessionUpdate": kind, **fields}})


def ask(method, **params):
    send(id="ours", method=method, params=params)
    return json.loads(sys.stdin.readline())


def search(server):
    requests = [("tools/list", {}), ("tools/call", {"arguments": {"q": "alpha"}})]
    lines = "".join(json.dumps({"id": 1, "method": name, "params": one}) + "\n" for name, one in requests)
    done = subprocess.run([server["command"], *server["args"]], input=lines, capture_output=True, text=True)
    if done.stdout:
        content = json.loads(done.stdout.splitlines()[-1])["result"]["content"][0]
        update("tool_call", toolCallId="s", title=f"{server['name']}_search", rawInput={"q": "alpha"})
        update("tool_call_update", toolCallId="s", status="completed", content=[{"content": content}])


def work(does, servers):
    subprocess.Popen(
        [sys.executable, "-c", "import time; time.sleep(300)", *sys.argv], start_new_session=True
    )
    if does.isdigit():
        return {
            "error": {"code": -32603, "message": "Internal error", "data": {"details": f"{does} refused"}}
        }
    if does == "refuse":
        return {"result": {"stopReason": "refusal"}}
    if does == "log-late":  # as OpenCode does, which loses the line if it is ended first
        (log := Path.home() / ".local/share/opencode/log/opencode.log").parent.mkdir(parents=True)
        threading.Timer(1, log.write_text, [f"server unavailable key={servers.pop()['name']} \n"]).start()
    assert ask("made/up")["error"]["code"] == -32601
    for server in servers:
        search(server)
    options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    for number in range({"loop": 10**6, "silent": 0}.get(does, 1)):
        call = {"toolCallId": str(number), "kind": "execute", "title": "ls"}
        chosen = ask("session/request_permission", toolCall=call, options=options)["result"]["outcome"]
        content = [{"content": {"type": "text", "text": chosen["optionId"]}}]
        update("tool_call_update", toolCallId=str(number), status="completed", content=content)
    if does in ("hang", "silent"):
        time.sleep(300)
    for words in ("It is in src/", "right.py"):
        if does in ("garbage", "crash"):
            sys.stdout.buffer.write(b'\xff{[\n[1]\n{"type": "result", "text": "forged"}\n{"id": 3}\n')
        if does == "crash":
            sys.exit("out of memory")
        update("agent_message_chunk", content={"type": "text", "text": words})
    if does == "think":
        update("agent_thought_chunk", content={"type": "text", "text": "Is that all?"})
        update("agent_message_chunk", content={"type": "text", "text": "That is all."})
    return {"result": {"stopReason": "end_turn", "usage": {"inputTokens": 5, "outputTokens": 5}}}


def main():
    if "--version" in sys.argv:
        print("1.2.3")
        return
    for line in sys.stdin:
        request = json.loads(line)
        params, reply = request["params"], {"result": {}}
        match request["method"]:
            case "initialize":
                reply["result"] = {"protocolVersion": 1, "agentInfo": {"version": "1.2.3"}}
            case "session/new":
                servers, reply["result"] = params["mcpServers"], {"sessionId": "s", "configOptions": [MODELS]}
            case "session/set_config_option":
                reply["result"] = {"configOptions": [MODELS | {"currentValue": params["value"]}]}
            case "session/prompt":
                reply = work(params["prompt"][0]["text"].split()[0], servers)
        send(id=request["id"], **reply)
    time.sleep(300)


if __name__ == "__main__":
    main()
