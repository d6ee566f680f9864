"""An arm's `setup` that installs an agent's settings: no run would read them, and the user's are not its."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from graphbench.harness.providers.agent import Agent
from graphbench.model.errors import GraphbenchError

_EXTENSIONS = ("hooks", "skills", "commands", "agents")
_PACKAGES = frozenset({"node_modules", "site-packages"})
_ASIDE = ".from-setup"


@dataclass(frozen=True)
class _File:
    provider: str = field(compare=False)
    settings: object
    content: bytes = field(compare=False)
    mode: int = field(compare=False)


@dataclass
class _Seen:
    files: dict[Path, _File] = field(default_factory=dict)
    """Also those that a link leads to."""
    links: dict[Path, _File] = field(default_factory=dict)
    """Their content is their target."""

    def changed_since(self, before: "_Seen") -> dict[Path, str]:
        """Each path with the provider that it is for."""
        pairs = ((before.files, self.files), (before.links, self.links))
        return {
            path: one.provider
            for old, new in pairs
            for path, one in sorted({**old, **new}.items())
            if old.get(path) != new.get(path)
        }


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
        for home, before in zip(homes, at_home, strict=True):
            changed = _at_home(agents, home).changed_since(before)
            found += [("~" / path.relative_to(home), name) for path, name in changed.items()]
            if changed and home != stand_in:
                _put_back(agents, home, before)
        if found:
            file, provider = found[0]
            raise GraphbenchError(
                f"its `setup` writes {file}, "
                f"but {provider} takes no hooks, instructions or settings from there",
                remedy="Give them as the arm's `plugins`, `instructions`, `skills` or `servers`.",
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
    for path in (top, *(top.rglob("*") if os.path.isdir(top) else ())):
        parts = path.relative_to(root).parts
        if _PACKAGES.isdisjoint(parts) and not any(part.endswith(_ASIDE) for part in parts):
            yield path


def _note_file(seen: _Seen, path: Path, provider: str, writer: Agent | None = None) -> None:
    if os.path.isfile(path) and os.access(path, os.R_OK):
        content = path.read_bytes()
        settings = writer.settings_in(path.name, content) if writer else content
        seen.files[path] = _File(provider, settings, content, path.stat().st_mode)


def _put_back(agents: Mapping[str, Agent], home: Path, before: _Seen) -> None:
    """The new version is kept beside each, since the user may have saved it meanwhile."""
    links = _at_home(agents, home).links
    for path in sorted({*before.links, *links}):  # first, since files lie behind them
        if before.links.get(path) == links.get(path):
            continue
        if path.is_symlink():
            path.unlink()
        elif path.exists():
            shutil.rmtree(f"{path}{_ASIDE}", ignore_errors=True)
            path.replace(f"{path}{_ASIDE}")
        if path in before.links:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(os.fsdecode(before.links[path].content))
    now = _at_home(agents, home)
    for path in _Seen(now.files).changed_since(_Seen(before.files)):
        if path in now.files:
            shutil.copy2(path, f"{path}{_ASIDE}")
        if old := before.files.get(path):
            (real := path.resolve()).parent.mkdir(parents=True, exist_ok=True)
            real.write_bytes(old.content)
            real.chmod(old.mode)
        else:
            path.unlink(missing_ok=True)
