"""One case of a suite, on its way to being a task."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from graphbench.model import limits
from graphbench.model.errors import GraphbenchError
from graphbench.model.task import NOT_IMPORTED, Check
from graphbench.store.files.reading import read_bytes

_MOST_INPUTS = 10_000


@dataclass
class Case:
    name: str
    path: Path
    """The file that it was read from."""
    root: Path
    """The skill or plugin. No file outside it is taken, since a suite may be a stranger's."""
    prompt: str
    edits: bool = False
    checks: list[dict[str, Any]] = field(default_factory=list)
    inputs: dict[str, Path] = field(default_factory=dict)
    """By their path in the workspace."""
    setup: Path | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    """Keys that are kept in the task, and have no effect."""
    left_out: list[str] = field(default_factory=list)

    @property
    def task_id(self) -> str:
        return "-".join(re.findall(r"[^\W_][\w.]*", self.name))[:80].rstrip("-._") or "case"

    def add_check(self, name: str, keys: dict[str, Any]) -> None:
        try:
            check = Check.model_validate(keys)
        except ValidationError as error:
            first = error.errors()[0]
            why = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
            self.left_out.append(f"the grader {name} ({why})")
        else:
            self.checks.append(check.model_dump(mode="json", exclude_defaults=True))

    def find(self, folder: Path, written: object, what: str) -> Path | None:
        path = Path(os.path.realpath(folder / str(written).replace("\\", "/").replace("\0", "")))
        if not path.is_relative_to(self.root):
            self.left_out.append(f"the {what} {written} (it lies outside {self.root.name}/)")
        elif not os.path.exists(path):
            self.left_out.append(f"the {what} {written} (there is no such file)")
        else:
            return path
        return None

    def add_input(self, folder: Path, written: object) -> None:
        """A file or a folder, under the path by which the case names it."""
        if (path := self.find(folder, written, "input")) is None:
            return
        if path == self.path or path in self.path.parents:
            self.left_out.append(f"the input {written} (it holds the graders)")
            return
        target = Path(*(part for part in Path(str(written).replace("\\", "/")).parts if part not in "/.."))
        inside = [one for one in sorted(path.rglob("*")) if not one.is_dir()] if path.is_dir() else [path]
        if len(inside) > _MOST_INPUTS:
            self.left_out.append(f"the input {written} (it has over {_MOST_INPUTS:,} files)")
            return
        for one in (one for one in inside if ".git" not in one.relative_to(path).parts):
            if found := self.find(self.root, one.relative_to(self.root), "input"):
                self.inputs[(target / one.relative_to(path)).as_posix()] = found

    def as_task(self, name: str) -> tuple[dict[str, Any], dict[str, bytes], list[str]]:
        """The task's data, its files by their path from `tasks/`, and which of those are programs."""
        if not any(check.get("weight", 1) for check in self.checks):
            lost = f". Not imported: {'; '.join(self.left_out)}" if self.left_out else ""
            cause = f"{self.name} has no grader that can be imported{lost}"
            raise GraphbenchError(cause, path=self.path, remedy="Write its task by hand.")
        sources = {f"{name}/workspace/{target}": path for target, path in self.inputs.items()}
        # The case brings its own files, so nothing of the round's corpus applies.
        corpus = {"path": f"{name}/workspace", "commit": "", "setup": [], "history": False}
        if self.setup:
            sources[f"{name}/setup.sh"], corpus["setup"] = self.setup, ["bash", f"./{name}/setup.sh"]
        files = {target: read_bytes(path, limits.TASK_FILE_BYTES) for target, path in sources.items()}
        if not self.inputs:
            files[f"{name}/workspace/.gitkeep"] = b""
        task = {
            "task_id": name,
            "prompt": f"{self.prompt.strip()}\n",
            "corpus": corpus,
            "edits": self.edits or any("file" in check for check in self.checks),
            "oracle": {"checks": self.checks},
            **({"imported_with": self.notes} if self.notes else {}),
            **({NOT_IMPORTED: self.left_out} if self.left_out else {}),
        }
        return task, files, [target for target, path in sources.items() if os.access(path, os.X_OK)]
