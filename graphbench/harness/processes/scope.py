"""Running other people's programs so that nothing of them outlives the run."""

import contextlib
import math
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from graphbench.harness.processes import strays
from graphbench.harness.processes.run_folders import run_folder, tmp_of
from graphbench.model import limits
from graphbench.model.errors import GraphbenchError

MAX_LINES = 500_000
"""Of an agent's output. Reading costs by the line, and a loop can print far more within the size limit."""

_GRACE_SECONDS = 5.0
_POLL_SECONDS = 0.1
_CHUNK_BYTES = 1 << 16
_BATCH_SECONDS = 0.005
_KEPT_OF_A_FLOOD = (256 * 1024, 1000)  # bytes, lines

Ending = Literal["exited", "timeout", "stopped", "flooded", "limit"]
ShouldStop = Callable[[], bool]


class Listener(Protocol):
    """Hears a program's output line by line, as it comes."""

    replies: bool
    """Whether the program's input stays open for what `hear` gives."""
    ending: Ending | None
    """Set to end the program."""

    def hear(self, line: bytes) -> bytes: ...


@dataclass(frozen=True)
class Output:
    ending: Ending
    exit_code: int
    stdout: bytes
    """Of a flood, only its start."""
    stderr: str
    """Only its end."""
    seconds: float
    seconds_to_last_output: float
    bytes_in_time: int
    """How much of `stdout` came before we began to end it."""


@dataclass(frozen=True)
class ProcessScope:
    """A run's temporary folder, and the owner of its processes."""

    folder: Path
    should_stop: ShouldStop

    @property
    def mark(self) -> dict[str, str]:
        return {strays.MARK: self.folder.name}

    def temporary_folder(self) -> Path:
        """For an agent or an oracle."""
        path = tmp_of(self.folder)
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float,
        stdin: bytes = b"",
        max_lines: float = math.inf,
        listener: Listener | None = None,
        stop_signal: int = signal.SIGTERM,
    ) -> Output:
        """Run to the end, the timeout or a stop. What was printed until then is kept."""
        with contextlib.ExitStack() as stack:
            tracker = stack.enter_context(strays.tracking(command, self.folder.name))
            with tracker.starting():
                started = time.monotonic()
                process = stack.enter_context(_start(tracker, cwd, {**env, **self.mark}))
            selector = stack.enter_context(selectors.DefaultSelector())
            pipes = _Pipes(process, selector, stdin, max_lines, listener)
            try:
                ending = self._follow(process, pipes, started + timeout)
                ended, bytes_in_time = time.monotonic(), len(pipes.stdout)
                if ending != "exited":
                    pipes.listener = None
            finally:
                _end(process, pipes, tracker, stop_signal)
        if listener and listener.ending:
            ending, bytes_in_time = listener.ending, pipes.heard
        elif ending == "exited":
            bytes_in_time = len(pipes.stdout)
        if pipes.is_flooded and ending != "stopped":
            size, lines = _KEPT_OF_A_FLOOD
            ending, pipes.stdout = "flooded", bytearray().join(pipes.stdout[:size].splitlines(True)[:lines])
        return Output(
            ending,
            process.returncode,
            bytes(pipes.stdout),
            pipes.stderr.decode(errors="replace").strip(),
            ended - started,
            min(pipes.last_output or ended, ended) - started,
            bytes_in_time,
        )

    def _follow(self, process: "subprocess.Popen[bytes]", pipes: "_Pipes", deadline: float) -> Ending:
        # The end of output is no sign: a child of the agent may hold the pipes open.
        while process.poll() is None:
            if pipes.listener and pipes.listener.ending:
                return pipes.listener.ending
            if self.should_stop():
                return "stopped"
            if time.monotonic() > deadline:
                return "timeout"
            if pipes.is_flooded:
                return "flooded"
            if pipes.are_open:
                pipes.pump(_POLL_SECONDS)
            else:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        return "exited"


class _Pipes:
    """Output is held in memory, where a full disk cannot cut a paid run short."""

    def __init__(
        self,
        process: "subprocess.Popen[bytes]",
        selector: selectors.BaseSelector,
        stdin: bytes,
        max_lines: float,
        listener: Listener | None,
    ) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.stdout, self.stderr = bytearray(), bytearray()
        self.last_output: float | None = None
        self.listener, self.heard = listener, 0
        self._selector = selector
        self._bytes_left, self._lines_left = limits.TRANSCRIPT_BYTES, max_lines
        self._last_read = 0.0
        self._input, self._unsent = process.stdin, memoryview(stdin)
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, self.stdout)
        selector.register(process.stderr, selectors.EVENT_READ, self.stderr)

    @property
    def are_open(self) -> bool:
        return bool(self._selector.get_map())

    @property
    def is_flooded(self) -> bool:
        return self._bytes_left < 0 or self._lines_left < 0

    def pump(self, seconds: float) -> bool:
        """Move what is ready. False when nothing was."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if key.data is None:
                self._send()
            elif chunk := os.read(key.fd, _CHUNK_BYTES):
                self._keep(chunk, key.data)
            else:
                self._selector.unregister(key.fileobj)
        return bool(ready)

    def _keep(self, chunk: bytes, stream: bytearray) -> None:
        now = time.monotonic()
        self._bytes_left -= len(chunk)
        if stream is self.stderr:
            self.stderr += chunk
            del self.stderr[:-_CHUNK_BYTES]
        elif not self.is_flooded:
            self.stdout += chunk
            self._lines_left -= chunk.count(b"\n")
            self.last_output = now
            if b"\n" in chunk:
                self._tell_listener()
        # A stream of tiny writes would keep a core busy, so let them gather.
        if self.is_flooded or (len(chunk) < _CHUNK_BYTES // 8 and now - self._last_read < _BATCH_SECONDS):
            time.sleep(_BATCH_SECONDS)
        self._last_read = time.monotonic()

    def _tell_listener(self) -> None:
        while self.listener and not self.listener.ending and (end := self.stdout.find(b"\n", self.heard) + 1):
            line, self.heard = bytes(self.stdout[self.heard : end]), end
            if (reply := self.listener.hear(line)) and not self._input.closed:
                if not self._unsent:
                    self._selector.register(self._input, selectors.EVENT_WRITE)
                self._unsent = memoryview(bytes(self._unsent) + reply)

    def _send(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input.fileno(), self._unsent[:_CHUNK_BYTES]) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._unsent = memoryview(b"")
        if not self._unsent:
            self._selector.unregister(self._input)
            if not (self.listener and self.listener.replies):
                self._input.close()


def _start(tracker: strays.Tracker, cwd: Path, env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            tracker.command,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pass_fds=tracker.descriptors,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise GraphbenchError(
            f"{tracker.command[0]} cannot be started ({getattr(error, 'strerror', error)})",
            remedy="Check that it is executable, and that a script starts with a #! line.",
        ) from error


def _end(
    process: "subprocess.Popen[bytes]", pipes: _Pipes, tracker: strays.Tracker, stop_signal: int
) -> None:
    """Ask the program and its children to end, then kill its process group and whatever has left that."""
    family = []
    if process.poll() is None:
        family = strays.with_descendants([process.pid])
        strays.ask_to_end(family, stop_signal)
        deadline = time.monotonic() + _GRACE_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            pipes.pump(0.02)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    strays.kill(family)
    tracker.end_the_rest()
    deadline = time.monotonic() + _GRACE_SECONDS
    while pipes.pump(0) and time.monotonic() < deadline:
        pass


@contextlib.contextmanager
def process_scope(should_stop: ShouldStop) -> Iterator[ProcessScope]:
    with run_folder() as folder:
        yield ProcessScope(folder, should_stop)
