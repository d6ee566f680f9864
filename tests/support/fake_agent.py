"""An agent of the `command` protocol that does as its second argument, a JSON object, says.

`fake_agent.py LOG BEHAVIOUR`. Each start adds a line to LOG with the request and the workspace's files.
"""

import fcntl
import json
import os
import subprocess
import sys
import time


def emit(**event):
    print(json.dumps(event), flush=True)


def main(log, behaviour):
    request, does = json.load(sys.stdin), json.loads(behaviour)
    files = sorted(os.path.relpath(f"{top}/{name}") for top, _, names in os.walk(".") for name in names)
    entry = request | {"files": files, "pid": os.getpid(), "script": __file__, "at": time.time()}
    entry["env"], entry["skill_files"] = (
        dict(os.environ),
        [sorted(os.listdir(one)) for one in request.get("skills", ())],
    )
    with open(log, "a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # or two that start together could count the same number
        file.write(json.dumps(entry) + "\n")
        file.seek(0)
        number = len(file.readlines())
    does |= does.get("on_start", {}).get(str(number), {})
    does |= does.get("in_arm", {}).get(request["arm"], {})

    tools = ["grep"] * ("files" in request["tools"]) + [
        f"mcp__{name}__search" for name in request["mcp_servers"]
    ]
    for index, tool in enumerate(does.get("calls", tools)):
        emit(type="tool_call", id=str(index), tool=tool, input={"q": "alpha"})
        emit(type="tool_result", id=str(index), output="src/right.py", is_error=False)
    for command in does.get("shell", ()):
        emit(type="tool_call", id=command, tool="shell", input={"command": command})
        done = subprocess.run(
            command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        emit(type="tool_result", id=command, output=done.stdout, is_error=bool(done.returncode))
    for name, text in does.get("write", {}).items():
        with open(name, "w") as file:
            file.write(text)
    if does.get("children"):
        sleeper = [sys.executable, "-c", "import time; time.sleep(300)", request["workspace"]]
        subprocess.Popen(sleeper)
        subprocess.Popen(sleeper, start_new_session=True)
    while "wait_for" in does and not os.path.exists(does["wait_for"]):
        time.sleep(0.02)
    time.sleep(does.get("sleep", 0))
    sys.stdout.write(does.get("print", ""))
    if "crash" in does:
        sys.exit(os.path.expandvars(does["crash"]))
    result = {"text": "It is in src/right.py", "usage": {"input_tokens": 90, "output_tokens": 10}}
    emit(type="result", **result | does.get("result", {}))
    time.sleep(does.get("linger", 0))


if __name__ == "__main__":
    main(*sys.argv[1:])
