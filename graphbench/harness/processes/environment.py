"""The variables that a run's programs start with, and the folders that a sandboxed shell may read."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase, translate
from pathlib import Path

_TOOLCHAINS = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "JAVA_HOME", "GOROOT", "RUSTUP_HOME"),
    *("NVM_DIR", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
)
NETWORK_VARIABLES = (
    *(
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "NO_PROXY",
        "http_proxy",
        "https_proxy",
        "all_proxy",
        "no_proxy",
    ),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)
_KNOWN = (
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "LANG", "LC_*", "TZ", "LD_LIBRARY_PATH", "DO_NOT_TRACK"),
    *("PWD", "GIT_CEILING_DIRECTORIES", "PYENV_VERSION", *_TOOLCHAINS, *NETWORK_VARIABLES),
)
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/System", "/Library", "/opt/homebrew")
_BESIDE_PROGRAMS = (
    "lib",
    "lib64",
    "libexec",
    "include",
    "bin",
    "version",
    "versions",
    "installs",
    "pyvenv.cfg",
)

_UV_PYTHONS = ".local/share/uv/python"  # on no PATH, but a virtual environment that a setup makes runs on one
_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
_SET_BY_SHELLS = ("OLDPWD", "SHLVL", "SHELL", "TERM", "HOSTNAME")


def known_environment(workspace: Path, also: Collection[str] = ()) -> dict[str, str]:
    """Only what any program needs, and the variables that match `also`."""
    wanted = re.compile("|".join(map(translate, (*_KNOWN, *also))))
    env = {name: os.environ[name] for name in filter(wanted.match, os.environ)}
    if "PYTHONPATH" in env:  # a relative entry would come to mean the workspace
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, env["PYTHONPATH"].split(os.pathsep)))
    if os.path.isdir(rustup := Path.home() / ".rustup"):  # its programs on PATH are nothing without it
        env.setdefault("RUSTUP_HOME", str(rustup))
    return env | {"PWD": str(workspace), "GIT_CEILING_DIRECTORIES": str(workspace.parent)}


def missing_variable(
    said: str, env: Mapping[str, str], where: str = "at the top of round.yaml"
) -> str | None:
    """How to pass a variable that a failed program names, if the user has it and the program had not."""
    for name in _VARIABLE.findall(said):
        is_withheld = name in os.environ and name not in env and os.environ[name] not in env.values()
        if is_withheld and name not in _SET_BY_SHELLS:
            return f'{name} is not passed on: if it is needed, add `env: {{{name}: "${{{name}}}"}}` {where}'
    return None


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def toolchains(
    env: Mapping[str, str], hidden: Collection[str], programs: Iterable[Path] = (), named: Iterable[str] = ()
) -> list[str]:
    """What the programs on PATH and these others need to read, with the paths in the `named` variables.

    Never a part of the `hidden` folders, but for a virtual environment: a project's test runner is in one.
    """
    folders = [Path(entry) for entry in env.get("PATH", "").split(os.pathsep) if os.path.isabs(entry)]
    folders += [path.parent for program in programs for path in (program, program.resolve())]
    values = (part for name in (*_TOOLCHAINS, *named) for part in env.get(name, "").split(os.pathsep))
    found = set(map(Path, filter(os.path.isabs, values)))
    folders = [folder for folder in dict.fromkeys(folders) if not _is_system(folder)]
    linked = {target for folder in folders for target in _linked_from(folder)}
    found |= {*linked, Path.home() / _UV_PYTHONS}
    folders += {one.parent for one in linked if one.parent.name == "bin" or "node_modules" in one.parts}
    found.update(part for folder in folders for part in _installation(folder))
    too_wide = (*hidden, str(Path.home()), tempfile.gettempdir())

    def is_safe(path: Path) -> bool:
        real = path.resolve()
        if any(Path(folder).is_relative_to(real) for folder in too_wide):
            return False
        inside = [folder for folder in hidden if real.is_relative_to(folder)]
        return not inside or any(_is_environment(up) for up in (real, *real.parents) if str(up) not in inside)

    outside = (path for path in found if not _is_system(path))
    safe = {
        real for path in outside if os.path.exists(path) and is_safe(path) for real in (path, path.resolve())
    }
    return sorted(str(path) for path in safe if safe.isdisjoint(path.parents))


def _is_system(path: Path) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in SYSTEM_FOLDERS))


def _linked_from(folder: Path) -> Iterator[Path]:
    """Installers such as pipx and npm put only a link on PATH."""
    with suppress(OSError), os.scandir(folder) as entries:
        links = [one.path for one in entries if one.is_symlink() and os.sep in os.readlink(one)]
        yield from (Path(os.path.realpath(link)) for link in links if os.path.isfile(link))


def _installation(folder: Path, *, follow: bool = True) -> Iterator[Path]:
    yield folder
    yield from (parent for parent in folder.parents if parent.name == "node_modules")
    if folder.name not in ("bin", "shims"):
        return
    yield from (folder.parent / name for name in _BESIDE_PROGRAMS)
    settings = folder.parent / "pyvenv.cfg"
    if follow and os.path.isfile(settings):  # it runs on another Python
        for base in re.findall(r"^home *= *(/.*?) *$", settings.read_text(errors="replace"), re.MULTILINE):
            yield from _installation(Path(base), follow=False)


def _is_environment(folder: Path) -> bool:
    signs = ("pyvenv.cfg", "conda-meta")
    return folder.name == "node_modules" or any(os.path.exists(folder / sign) for sign in signs)
