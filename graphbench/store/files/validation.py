"""A file's data to a typed value, or to an error that says where and why not."""

import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from graphbench.model.errors import GraphbenchError
from graphbench.model.fields import Location
from graphbench.model.secrets import Redactor
from graphbench.store.files.jsonfile import line_of_key
from graphbench.store.upgrade import with_authors_keys

M = TypeVar("M", bound=BaseModel)

_PLAIN_WORDS = {
    "greater_than_equal": "it cannot be negative or below {ge}",
    "finite_number": "it must be a finite number, not NaN or infinite",
    "model_type": "expected keys and values",
    "dict_type": "expected keys and values",
    "string_type": "expected text",
    "too_short": "it cannot be empty",
}


def validated(
    model: type[M], data: Any, path: Path, *, remedy: str = "", line: Callable[..., int | None] | None = None
) -> M:
    """`line` gives the line of a location in the file; without it, the file is taken to be JSON."""
    try:
        return with_authors_keys(model, data)
    except ValidationError as error:
        location, cause = _explain(error)
    if line is not None:
        number = line(*location)
    else:
        number = line_of_key(path, str(location[-1])) if location else None
    where = ".".join(str(key) for key in location)
    raise GraphbenchError(f"{where}: {cause}" if where else cause, path=path, line=number, remedy=remedy)


def _explain(error: ValidationError) -> tuple[Location, str]:
    first = error.errors(include_url=False)[0]
    location = tuple(key for key in first["loc"] if key != "[key]")
    context = first.get("ctx", {})
    if "error" in context and first["type"] == "value_error":
        return (*location, *getattr(context["error"], "at", ())), str(context["error"])
    if first["type"] == "missing":
        return location, "this key is missing"
    template = _PLAIN_WORDS.get(first["type"])
    cause = template.format(**context) if template else first["msg"].replace("Input should be", "expected")
    found = Redactor().data(first["input"])  # before it is cut short, which would leave the end of a key
    return location, f"{cause.replace(' or below 0', '')}; found {reprlib.repr(found)}"
