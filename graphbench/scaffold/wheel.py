"""This installation as a wheel, for a build machine that cannot get graphbench from where we did."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def own_wheel() -> tuple[str, bytes]:
    """Its file name and content."""
    installed = metadata.distribution("mkdocs-graphbench")
    stem = f"mkdocs_graphbench-{installed.version}"
    paths = (
        path for path in sorted(_PACKAGE.rglob("*")) if "__pycache__" not in path.parts and path.is_file()
    )
    files = {path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes() for path in paths}
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    record = f"{stem}.dist-info/RECORD"
    lines = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[record] = "".join([*lines, f"{record},,\n"]).encode()
    with zipfile.ZipFile(content := io.BytesIO(), "w") as wheel:
        for name, data in files.items():
            wheel.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", content.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
