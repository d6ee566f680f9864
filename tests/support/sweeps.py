"""A small project with a round that the harness can run, in an environment of its own."""

import contextlib
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from support.studies import RoundFiles, graphbench

SUPPORT = Path(__file__).parent
PYTHON = [sys.executable, "-S"]
"""For our own stand-in programs, which start faster without site-packages."""
# No agent program is among them, so no test can find one that is installed on this machine.
_ON_PATH = ("git", "tee", "cat", "grep", "sleep", "sh", "bash", "env", "node", "make", "bwrap", "socat")


def server(mode=""):
    return {"command": [*PYTHON, str(SUPPORT / "mcp_server.py"), "{workspace}", mode]}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


class Project:
    """By default: one task, one seed, three arms, and the fake agent as the provider `mine`."""

    def __init__(self, folder, tasks=("t1",)):
        self.folder = Path(folder).resolve()
        self.root = self.folder / "project"
        self.round = RoundFiles(self.root)
        self.runs = self.round.path / "runs"
        self.log = self.folder / "starts.jsonl"
        self.tmp, self.home, self.bin = (self.folder / name for name in ("tmp", "home", "bin"))
        for path in (self.tmp, self.home, self.bin):
            path.mkdir()
        for program in filter(None, map(shutil.which, _ON_PATH)):
            (self.bin / Path(program).name).symlink_to(program)
        self.env = {"PATH": str(self.bin), "HOME": str(self.home), "TMPDIR": str(self.tmp), "LANG": "C.UTF-8"}
        self.write("src/right.py", "def alpha():\n    pass\n\n\ndef beta():\n    alpha()\n")
        shutil.copy(SUPPORT / "fake_agent.py", self.round.path / "agent.py")
        for task in tasks:
            self.round.task(task)
        self.configure()

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def agent(self, does=None, **keys):
        command = [*PYTHON, "./agent.py", str(self.log), json.dumps(does or {})]
        return {"kind": "command", "command": command, "model": "m1", "backoff_seconds": 0.01} | keys

    def configure(self, does=None, **keys):
        config = {"corpus": {"path": "../../.."}, "server": server(), "seeds": 1}
        config["sandbox"] = False  # the fake agent keeps a log outside, and not every machine has a sandbox
        self.round.config(**config | {"providers": {"mine": self.agent(does)}} | keys)

    def only_files(self, does=None, **keys):
        """One arm and no server, for tests in which the arms do not matter."""
        self.configure(does, **{"arms": {"no-graph": ["files"]}, "server": None} | keys)

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.check_output(command, cwd=self.root, env=self.env, text=True).strip()

    def commit(self):
        self.git("init", "-q")
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    def call(self, *arguments, exits=0, env=None, **options):
        done = graphbench(*arguments, cwd=self.root, env=self.env | (env or {}), timeout=300, **options)
        assert done.returncode == exits and "Traceback" not in done.stderr, done.stdout + done.stderr
        return done

    def sweep(self, *arguments, **options):
        return self.call("sweep", "--no-probe", *arguments, **options)

    @contextlib.contextmanager
    def started(self, *arguments):
        """A sweep in the background, which does not outlive the block."""
        command = [sys.executable, "-m", "graphbench", "sweep", "--no-probe", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.root, env=self.env, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def starts(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [json.loads(line) for line in lines]

    def record_files(self, runs=None):
        runs = runs or self.runs
        paths = (path for path in sorted(runs.glob("[!_.]*/*/*/*.json")) if path.stem.isdigit())
        return {str(path.relative_to(runs).with_suffix("")): path for path in paths}

    def records(self, runs=None):
        return {name: json.loads(path.read_text()) for name, path in self.record_files(runs).items()}

    def record(self):
        (record,) = self.records().values()
        return record

    def orders(self):
        return [json.loads(path.read_text()) for path in sorted(self.runs.glob("_sweeps/*/*/order.json"))]

    def contents(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def leftovers(self):
        """The runs' temporary folders, and processes that name one."""
        folders = [path.name for path in self.tmp.glob("graphbench-run-*")]
        processes = (" ".join(process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"]))
        return folders + [command for command in processes if f"{self.tmp}/graphbench-run-" in command]
