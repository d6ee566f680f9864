"""Run Python as a real process, without paying for its imports each time.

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

_LATE_IMPORTS = ("mkdocs.commands.build", "material.plugins.search.plugin", "pandas", "scipy.special")
_OWN_PROCESSES = ("__main__", "tool_listing")
_READ_AT_START = ("PYTHON", "LC_")
_in_use = threading.Lock()


def run_module(module, *arguments, **options):
    return run_python("-m", module, *arguments, **options)


def run_python(*arguments, fresh=False, under=(), **options):
    """Like `subprocess.run`, with the output as text. It takes `-m MODULE`, `-c CODE` or a script.

    `fresh` starts a new interpreter. `under` is a prefix, such as `unshare -n`, with a parent of its own.
    """
    command = [sys.executable, *map(str, arguments)]
    env = dict(os.environ if options.get("env") is None else options["env"])
    fresh |= not options.keys() <= {"cwd", "env", "timeout", "input"}
    fresh |= any(name.startswith(_READ_AT_START) and os.environ.get(name) != env[name] for name in env)
    # The parent serves one command at a time.
    if fresh or not _in_use.acquire(blocking=False):
        return subprocess.run([*under, *command], capture_output=True, text=True, check=False, **options)
    try:
        return _run_forked(_parent(*under), command, **options | {"env": env})
    finally:
        _in_use.release()


@cache
def _parent(*under):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    # A child's /proc entry shows the parent's environment, so keep the developer's variables out of it.
    env = {name: value for name, value in os.environ.items() if name.startswith(_READ_AT_START)}
    parent = subprocess.Popen(
        [*under, sys.executable, "-P", __file__], env=env | {"LANG": "C.UTF-8"}, **pipes
    )
    atexit.register(parent.communicate)
    return parent


def _run_forked(parent, command, env, cwd=".", timeout=None, input=None):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(input or "", encoding="utf-8")
        request = [command[1:], Path(cwd or ".").absolute(), env, streams]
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


def _warm_up():
    """What every command would do first, and that leaves no state of a study behind."""
    import graphbench

    ours = (one.name for one in pkgutil.walk_packages(graphbench.__path__, "graphbench."))
    for name in (*_LATE_IMPORTS, *(name for name in ours if not name.endswith(_OWN_PROCESSES))):
        # The command that needs a broken module reports it.
        with contextlib.suppress(Exception):
            for value in vars(importlib.import_module(name)).values():
                if getattr(value, "__pydantic_complete__", None) is False and value.__module__ == name:
                    value.model_rebuild(raise_errors=False)
    importlib.import_module("graphbench.text").decode("é".encode("cp1252"))


def _serve():
    """Returns only in a child, with its request."""
    gc.disable()
    _warm_up()
    gc.freeze()
    gc.enable()
    for line in sys.stdin.buffer:
        if not (child := os.fork()):
            return json.loads(line)
        os.write(1, b"%d\n" % child)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os._exit(0)


def _become(arguments, cwd, env, streams):
    for number, path in enumerate(streams):
        with open(path, "ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    run_as_main(*arguments)


def _run(first, *rest):
    sys.argv[:] = rest if first == "-m" else [first, *rest[first == "-c" :]]
    sys.path.insert(0, os.getcwd() if first in ("-m", "-c") else os.path.dirname(first))
    if first == "-m":
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        exec(rest[0], {"__name__": "__main__"})
    else:
        runpy.run_path(first, run_name="__main__")


def run_as_main(*arguments):
    """Ends as Python does, but frees no modules: in a forked child, that copies all of their memory."""
    code = 0
    try:
        _run(*arguments)
    except SystemExit as ended:
        if not isinstance(code := ended.code or 0, int):
            raise
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    _become(*_serve())
