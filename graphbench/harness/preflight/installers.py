"""An arm's `setup` that installs an agent's settings: no run would read them, and the user's are not its."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.harness.providers.agent import Agent
from graphbench.model.errors import GraphbenchError
from graphbench.model.words import joined

_EXTENSIONS = ("hooks", "skills", "commands", "agents", "rules")
_NOT_SETTINGS = frozenset({"node_modules", "site-packages", "__pycache__", ".git", "logs"})
_ASIDE = ".from-setup"
_OTHER_ENDINGS = (_ASIDE, ".log", ".jsonl")  # the hooks of an open session write logs


@dataclass(frozen=True)
class _File:
    provider: str = field(compare=False)
    settings: object
    content: bytes = field(compare=False)
    mode: int = field(compare=False)


_Files = dict[Path, _File]


@dataclass
class _Seen:
    files: _Files = field(default_factory=dict)
    """Also those that a link leads to."""
    links: _Files = field(default_factory=dict)
    """Their content is their target."""

    def changed_since(self, before: "_Seen") -> dict[Path, str]:
        return _changed(before.files, self.files) | _changed(before.links, self.links)


def _changed(old: _Files, new: _Files) -> dict[Path, str]:
    """Each path, in order, with the provider that it is for."""
    return {path: one.provider for path, one in sorted((old | new).items()) if old.get(path) != new.get(path)}


def furnish(home: Path, agents: Iterable[Agent]) -> None:
    """An installer looks for an agent's folder and settings before it adds to them."""
    for agent in agents:
        for path in map(home.joinpath, agent.home_settings):
            for file in [path] if path.suffix == ".json" else map(path.joinpath, agent.settings_files):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text("{}" if file.suffix == ".json" else "")


@contextmanager
def refusing_settings(agents: Mapping[str, Agent], workspace: Path, stand_in: Path | None) -> Iterator[None]:
    """Raise if the block writes any, once the user's own are put back. `stand_in` is a home for the trial."""
    homes = [*filter(None, [stand_in]), Path.home()]
    in_project, *at_home = _in_project(agents, workspace), *(_at_home(agents, home) for home in homes)
    try:
        yield
    finally:
        changed = _in_project(agents, workspace).changed_since(in_project)
        found = [(path.relative_to(workspace), name) for path, name in changed.items() if path.is_file()]
        remedy = "Give them as the arm's `plugins`, `instructions`, `skills` or `servers`."
        for home, before in zip(homes, at_home, strict=True):
            changed = _at_home(agents, home).changed_since(before)
            found += [("~" / path.relative_to(home), name) for path, name in changed.items()]
            if changed and home != stand_in:
                names = joined([f"~/{path.relative_to(home)}" for path in changed], most=5)
                remedy += (
                    f" {_put_back(agents, home, before)}: {names}. If you made a change meanwhile, "
                    f"it is beside its file as NAME{_ASIDE}: rename that, and try again."
                )
        if found:
            file, provider = found[0]
            raise GraphbenchError(
                f"its `setup` writes {file}, "
                f"but {provider} takes no hooks, instructions or settings from there",
                remedy=remedy,
            )


def _in_project(agents: Mapping[str, Agent], workspace: Path) -> _Seen:
    seen = _Seen()
    for name, agent in agents.items():
        for top in agent.project_paths(workspace) if agent.ignores_project_files else ():
            for path in _below(top, workspace):
                _note_file(seen, path, name)
    return seen


def _at_home(agents: Mapping[str, Agent], home: Path) -> _Seen:
    seen = _Seen()
    for name, agent in agents.items():
        # In the real home, an agent at work beside us writes its history and logs.
        is_real = home == Path.home()
        parts = (*agent.settings_files, *_EXTENSIONS) if is_real else (".",)
        for top in map(home.joinpath, agent.home_settings):
            for path in (top, *(path for part in parts for path in _below(top / part, home))):
                _note_file(seen, path, name, agent if is_real else None)
                if os.path.islink(path):
                    target = os.readlink(path)
                    seen.links[path] = _File(name, target, os.fsencode(target), 0)
    return seen


def _below(top: Path, root: Path) -> Iterator[Path]:
    paths = list(top.rglob("*")) if os.path.isdir(top) else []
    linked = (one for path in paths if path.is_symlink() and os.path.isdir(path) for one in path.glob("*"))
    for path in (top, *paths, *linked):
        parts = path.relative_to(root).parts
        if _NOT_SETTINGS.isdisjoint(parts) and not any(part.endswith(_OTHER_ENDINGS) for part in parts):
            yield path


def _note_file(seen: _Seen, path: Path, provider: str, writer: Agent | None = None) -> None:
    if os.path.isfile(path) and os.access(path, os.R_OK):
        content = path.read_bytes()
        settings = writer.settings_in(path.name, content) if writer else content
        seen.files[path] = _File(provider, settings, content, path.stat().st_mode)


def _put_back(agents: Mapping[str, Agent], home: Path, before: _Seen) -> str:
    """The new version is kept beside each, since the user may have saved it meanwhile. Says how it went."""
    try:
        _put_links_back(before.links, _at_home(agents, home).links)  # first, since files lie behind them
        _put_files_back(before.files, _at_home(agents, home).files)
    except OSError as error:
        saved = Path(tempfile.mkdtemp(prefix="graphbench-saved-"))
        for path, old in before.files.items():
            _write(saved / path.relative_to(home), old)
        return f"Not all of these could be put back ({error.strerror}), so yours are saved in {saved}"
    return "These were put back"


def _put_links_back(before: _Files, now: _Files) -> None:
    for path in _changed(before, now):
        if path.is_symlink():
            path.unlink()
        if path in before:
            _make_room(path)
            path.symlink_to(os.fsdecode(before[path].content))


def _put_files_back(before: _Files, now: _Files) -> None:
    changed = _changed(before, now)
    for path in changed.keys() & now.keys():
        shutil.copy2(path, f"{path}{_ASIDE}")
    for path in changed.keys() - before.keys():
        path.resolve().unlink(missing_ok=True)
    for path in changed.keys() & before.keys():
        _write(path.resolve(), before[path])


def _write(path: Path, file: _File) -> None:
    if not path.is_file():
        _make_room(path)
    path.write_bytes(file.content)
    path.chmod(file.mode)


def _make_room(path: Path) -> None:
    if path.exists():
        shutil.rmtree(f"{path}{_ASIDE}", ignore_errors=True)
        path.replace(f"{path}{_ASIDE}")
    path.parent.mkdir(parents=True, exist_ok=True)
