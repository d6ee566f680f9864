"""The commands that the README and the first-run page give are run as they are written."""

import os
import re
import shlex
import signal
import socket
import subprocess
import time
import urllib.request

from graphbench.analysis.round import RoundAnalysis
from graphbench.store.rounds import read_round

from support.checkouts import copy_of_checkout, plain_environment
from support.studies import RoundFiles


def blocks(path, language):
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.MULTILINE | re.DOTALL)


def commands(path):
    return [line.split(" #")[0].strip() for block in blocks(path, "sh") for line in block.splitlines()]


def follow(lines, folder, page):
    """Runs the lines in order, as one shell would. Returns `page` as each server gave it."""
    context, served = ["set -e"], []
    for line in lines:
        if line.startswith(("cd ", ". ")):
            context.append(line)
        elif line.endswith(" serve"):
            served.append(serve(context, line, folder, page))
        else:
            # This test is part of `make test`, so make is asked only to plan that.
            script = "\n".join([*context, line.replace("make test", "make -n test | grep pytest")])
            done = subprocess.run(
                ["bash", "-c", script], cwd=folder, env=plain_environment(), capture_output=True
            )
            assert done.returncode == 0, f"{line}\n{done.stdout.decode()}\n{done.stderr.decode()}"
    return served


def serve(context, line, folder, page):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    option = shlex.quote(f"ARGS=-a {address}") if line.startswith("make") else f"-a {address}"
    script = "\n".join([*context, f"exec {line} {option}"])
    server = subprocess.Popen(
        ["bash", "-c", script], cwd=folder, env=plain_environment(), start_new_session=True
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(600):
            assert server.poll() is None, f"{line} ended"
            try:
                with opener.open(f"http://{address}/{page}", timeout=60) as reply:
                    return reply.read().decode()
            except urllib.error.URLError:
                time.sleep(0.2)
        raise AssertionError(f"{line} never served {page}")
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def test_the_readme(checkout, tmp_path):
    lines = commands(checkout / "README.md")
    assert lines[:2] == ["make serve", "make test"]
    (index,) = follow(lines, copy_of_checkout(tmp_path / "clone"), "benchmarks/")
    assert all(f"graph/v{number}/" in index for number in (1, 2, 3, 4))


def test_the_first_run(checkout, tmp_path):
    clone = copy_of_checkout(tmp_path / "clone", rounds=False)
    (page,) = follow(commands(checkout / "docs/first-run.md"), clone, "benchmarks/graph/v1/")
    assert "not shown" in page
    sealed = read_round(tmp_path / "demo/benchmarks/graph/v1")
    assert sealed.frozen
    assert {run.key for run in sealed.runs} == set(sealed.plan.runs())
    assert read_round(tmp_path / "demo/benchmarks/graph/v2").tasks == sealed.tasks


def test_the_examples_of_a_task_and_a_rule_are_valid(checkout, tmp_path):
    files = RoundFiles(tmp_path)
    for example in blocks(checkout / "docs/guides/tasks.md", "yaml"):
        files.write(example.partition("\n")[0].removeprefix("# "), example)
    files.write("round.yaml", "".join(["format: 1\n", *blocks(checkout / "docs/guides/rule.md", "yaml")]))
    analysis = RoundAnalysis(read_round(files.path))
    assert analysis.problems == []
    kinds = [task.oracle.kind for task in analysis.stored.tasks.values()]
    assert kinds == ["rubric", "cmd", "checks", "structured"]
    assert analysis.verdict.verdict == "undetermined"


def test_the_python_example(checkout, capsys, monkeypatch):
    monkeypatch.chdir(checkout)
    exec(blocks(checkout / "docs/reference/python.md", "python")[0])
    assert "graph-only" in capsys.readouterr().out
