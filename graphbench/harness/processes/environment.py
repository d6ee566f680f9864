"""The variables that a run's programs start with, and the folders that a sandboxed shell may read."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import translate
from functools import cache
from itertools import takewhile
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
    env = {name: os.environ[name] for name in filter(_any_of((*_KNOWN, *also)).match, os.environ)}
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
    return _any_of(tuple(patterns)).match(name) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def toolchains(
    env: Mapping[str, str], hidden: Collection[str], programs: Iterable[Path] = (), named: Iterable[str] = ()
) -> list[str]:
    """What the programs on PATH and these others need to read, with the paths in the `named` variables.

    Never a part of the `hidden` folders, but for a virtual environment: a project's test runner is in one.
    """

    def is_system(path: str) -> bool:  # a container often has the checkout in /usr/src
        return is_within(path, SYSTEM_FOLDERS) and not is_within(path, hidden)

    # On text and not Paths, which would take three times as long in every run.
    folders = {os.path.normpath(entry) for entry in env.get("PATH", "").split(os.pathsep) if entry[:1] == "/"}
    folders |= {os.path.dirname(path) for one in programs for path in (str(one), os.path.realpath(one))}
    folders = {folder for folder in folders if not is_system(folder)}
    linked = {target for folder in folders for target in _linked_from(folder)}
    folders |= {up for up in map(os.path.dirname, linked) if up.endswith("/bin") or "/node_modules/" in up}
    values = (part for name in (*_TOOLCHAINS, *named) for part in env.get(name, "").split(os.pathsep))
    home = str(Path.home())
    found = {*linked, f"{home}/{_UV_PYTHONS}", *(os.path.normpath(one) for one in values if one[:1] == "/")}
    found.update(part for folder in folders for part in _installation(folder))
    too_wide = (*hidden, home, tempfile.gettempdir())

    def is_safe(real: str) -> bool:
        if any(is_within(folder, [real]) for folder in too_wide):
            return False
        if not is_within(real, hidden):
            return True
        inner = takewhile(lambda up: str(up) not in hidden, (Path(real), *Path(real).parents))
        return any(map(_is_environment, inner))

    outside = (path for path in found if not is_system(path) and os.path.exists(path))
    safe = {one for path in outside if is_safe(real := os.path.realpath(path)) for one in (path, real)}
    return sorted(path for path in safe if not is_within(os.path.dirname(path), safe))


def without_hidden(folders: Iterable[str], hidden: Collection[str]) -> Iterator[str]:
    """For a sandbox that cannot hide a part of a folder: the other parts of each that holds a hidden one."""
    for folder in folders:
        if is_within(real := os.path.realpath(folder), hidden):
            continue
        if not any(is_within(one, [real]) for one in hidden):
            yield folder
        elif not os.path.islink(folder):
            yield from without_hidden(sorted(map(str, Path(folder).iterdir())), hidden)


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path.startswith(one) and (one == "/" or path[len(one) :][:1] in "/") for one in folders)


def _linked_from(folder: str) -> Iterator[str]:
    """Installers such as pipx and npm put only a link on PATH."""
    with suppress(OSError), os.scandir(folder) as entries:
        targets = [os.readlink(one) for one in entries if one.is_symlink()]
        far = (
            os.path.join(folder, one) for one in targets if "/" in one and not is_within(one, SYSTEM_FOLDERS)
        )
        yield from map(os.path.realpath, filter(os.path.isfile, far))


def _installation(folder: str, *, follow: bool = True) -> Iterator[str]:
    yield folder
    yield from (folder[: match.end()] for match in re.finditer("/node_modules(?=/)", folder))
    prefix, name = os.path.split(folder)
    if name not in ("bin", "shims"):
        return
    yield from (os.path.join(prefix, beside) for beside in _BESIDE_PROGRAMS)
    if follow and os.path.isfile(settings := f"{prefix}/pyvenv.cfg"):  # it runs on another Python
        text = Path(settings).read_text(errors="replace")
        for base in re.findall(r"^home *= *(/.*?) *$", text, re.MULTILINE):
            yield from _installation(os.path.normpath(base), follow=False)


def _is_environment(folder: Path) -> bool:
    signs = ("pyvenv.cfg", "conda-meta")
    return folder.name == "node_modules" or any(os.path.exists(folder / sign) for sign in signs)
