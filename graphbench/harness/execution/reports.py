"""Asking a test runner for its JUnit report, and taking it in."""

import os
import shlex
import stat
from collections.abc import Mapping
from pathlib import Path

from graphbench.grading.junit import Report, UnreadableReportError, read_report
from graphbench.grading.named_tests import REPORT
from graphbench.harness.processes.programs import Program
from graphbench.model import limits


class ReportFile:
    def __init__(self, folder: Path) -> None:
        """`folder` is one that the agent never had, and that the command may write to."""
        self._path = folder / "junit.xml"

    def program(self, shell: str, env: Mapping[str, str]) -> Program:
        """pytest takes its options from a variable, so it needs no flag, even behind `make test`."""
        options = ["--continue-on-collection-errors", "--maxfail=0"]  # so that every test is in the report
        options += [] if "junit" in shell else [f"--junitxml={self._path}"]
        added = {"PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}".strip()}
        return Program(
            ("/bin/sh", "-c", shell.replace(REPORT, shlex.quote(str(self._path)))), {**env, **added}
        )

    def read(self, workspace: Path) -> Report | str:
        """Or why there is none to use."""
        try:
            status = os.lstat(self._path)
            if not stat.S_ISREG(status.st_mode):
                raise FileNotFoundError
            if status.st_size > limits.REPORT_BYTES:
                raise UnreadableReportError(f"is over the limit of {limits.REPORT_BYTES // limits.MIB} MiB")
            return read_report(self._path.read_bytes(), str(workspace))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return "no JUnit report was written"
        except UnreadableReportError as error:
            return f"the JUnit report {error}"
