"""Run `python -m MODULE` as a real process, without paying for its imports each time.

A parent imports everything once, and forks for each command. The child has its own folder, environment,
streams and exit code, so commands share no state, as they would inside the test's process.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import pkgutil
import runpy
import select
import signal
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

_LATE_IMPORTS = ("mkdocs.commands.build", "material.plugins.search.plugin", "mcp", "pandas", "scipy.special")
_READ_AT_START = ("PYTHON", "LC_")
_in_use = threading.Lock()


def run_module(module, *arguments, fresh=False, **options):
    """Like `subprocess.run`, with the output as text. `fresh` starts a new interpreter."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    env = dict(os.environ if options.get("env") is None else options["env"])
    fresh |= not options.keys() <= {"cwd", "env", "timeout", "input"}
    fresh |= any(name.startswith(_READ_AT_START) and os.environ.get(name) != env[name] for name in env)
    # The parent serves one command at a time.
    if fresh or not _in_use.acquire(blocking=False):
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)
    try:
        return _run_forked(command, **options | {"env": env})
    finally:
        _in_use.release()


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    # A child's /proc entry shows the parent's environment, so keep the developer's variables out of it.
    env = {name: value for name, value in os.environ.items() if name.startswith(_READ_AT_START)}
    parent = subprocess.Popen([sys.executable, "-P", __file__], env=env | {"LANG": "C.UTF-8"}, **pipes)
    atexit.register(parent.communicate)
    return parent


def _run_forked(command, env, cwd=".", timeout=None, input=None):
    parent = _parent()
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(input or "", encoding="utf-8")
        request = [command[2:], Path(cwd or ".").absolute(), env, streams]
        parent.stdin.write(json.dumps(request, default=str).encode() + b"\n")
        child = int(parent.stdout.readline())
        ended = False
        try:
            ended = select.select([parent.stdout], [], [], timeout)[0]
        finally:
            if not ended:
                os.kill(child, signal.SIGKILL)
            code = int(parent.stdout.readline())
        if not ended:
            raise subprocess.TimeoutExpired(command, timeout)
        return subprocess.CompletedProcess(command, code, *(one.read_text("utf-8") for one in streams[1:]))


def _serve():
    """Returns only in a child, with its request."""
    import graphbench

    ours = (one.name for one in pkgutil.walk_packages(graphbench.__path__, "graphbench."))
    for name in (*_LATE_IMPORTS, *(name for name in ours if not name.endswith("__main__"))):
        # The command that needs a broken module reports it.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    gc.freeze()
    for line in sys.stdin.buffer:
        if not (child := os.fork()):
            return json.loads(line)
        os.write(1, b"%d\n" % child)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    sys.exit()


def _become(arguments, cwd, env, streams):
    for number, path in enumerate(streams):
        with open(path, "ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    sys.argv[:] = arguments
    sys.path.insert(0, os.getcwd())
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _become(*_serve())
