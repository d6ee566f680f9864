"""The variables that a run's programs start with, and the folders that a sandboxed shell may read."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from graphbench.store.git import REPOSITORY_VARIABLES

# They would tell an agent where the study is.
_WITHHELD = ("OLDPWD", "MAKEFLAGS", *REPOSITORY_VARIABLES)
# A Dask worker sets these for itself. They would slow a run's builds, and fix the order of Python's sets.
_SET_BY_DASK = {"PYTHONHASHSEED": "6640", "MALLOC_TRIM_THRESHOLD_": "65536"} | dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
)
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

_on_dask_worker = False


def enter_dask_worker() -> None:
    global _on_dask_worker
    _on_dask_worker = True


def inherited_environment(workspace: Path) -> dict[str, str]:
    """The user's own variables, for programs of the user's own."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _WITHHELD and not (_on_dask_worker and _is_dasks(name, value))
    }
    if "PYTHONPATH" in env:  # a relative entry would come to mean the workspace
        env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, env["PYTHONPATH"].split(os.pathsep)))
    return env | {"PWD": str(workspace), "GIT_CEILING_DIRECTORIES": str(workspace.parent)}


def _is_dasks(name: str, value: str) -> bool:
    return _SET_BY_DASK.get(name) == value or name.startswith(("DASK_INTERNAL_", "__DASK_"))


def known_environment(workspace: Path, also: Collection[str]) -> dict[str, str]:
    """Only what any program needs, and the variables that match `also`."""
    env = inherited_environment(workspace)
    return {name: value for name, value in env.items() if matches(name, (*_KNOWN, *also))}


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
    found = {Path(env[name]) for name in (*_TOOLCHAINS, *named) if os.path.isabs(env.get(name, ""))}
    found.update(part for folder in folders for part in _installation(folder))
    too_wide = (*hidden, str(Path.home()), tempfile.gettempdir())

    def is_safe(path: Path) -> bool:
        real = path.resolve()
        if any(Path(folder).is_relative_to(real) for folder in too_wide):
            return False
        inside = [folder for folder in hidden if real.is_relative_to(folder)]
        return not inside or any(_is_environment(up) for up in (real, *real.parents) if str(up) not in inside)

    outside = (path for path in found if not any(map(path.is_relative_to, SYSTEM_FOLDERS)))
    safe = {
        real for path in outside if os.path.exists(path) and is_safe(path) for real in (path, path.resolve())
    }
    return sorted(str(path) for path in safe if safe.isdisjoint(path.parents))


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
