"""Field types and base classes that read values the way people and other programs write them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from graphbench.model import limits
from graphbench.model.errors import suggest

FORMAT = 1
"""The format we write, and the newest we read. Files that name none are format 0."""

Location = tuple[str | int, ...]
"""A path of keys and indexes into a file's data."""


class InvalidValueError(ValueError):
    """Raised by validators to blame a key below the value being validated."""

    def __init__(self, message: str, *at: str | int) -> None:
        super().__init__(message)
        self.at: Location = at


def refuse_unknown(what: str, names: Iterable[str], known: Collection[str], *at: str | int) -> None:
    for name in names:
        if name not in known:
            raise InvalidValueError(f"unknown {what} '{name}'. {suggest(name, known)}", *at)


def _as_text(value: Any) -> Any:
    # The YAML reader types a scalar only when this gives back what was typed.
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_name(value: str) -> str:
    if not value.strip():
        raise ValueError("a name cannot be empty")
    # macOS stores accents decomposed, so one name can arrive in two spellings.
    return unicodedata.normalize("NFC", value)


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value.strip() if isinstance(value, str) else value


def _as_threshold(value: Any) -> Any:
    value = _as_number(value)
    if not isinstance(value, str):
        return value
    typed = value.replace("−", "-").removeprefix("$")
    match = re.fullmatch(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+))\s?(%|pp|points?|x|×|)", typed)
    if match is None:
        return value
    return float(match[1] if match[2] in ("x", "×", "") else f"{match[1]}e-2")


def as_list(value: Any) -> Any:
    """One value where a list is expected is a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[str, BeforeValidator(_as_text)]
Name = Annotated[Text, AfterValidator(_as_name)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Count = Annotated[int, Field(ge=0, le=limits.COUNT), BeforeValidator(_as_number)]
Amount = Annotated[float, Field(ge=0, le=limits.COUNT, allow_inf_nan=False), BeforeValidator(_as_number)]
Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_as_number)]
Score = Annotated[Number, Field(ge=0, le=1)]
Threshold = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_as_threshold)]
"""A number, which may be written `20%`, `-5 points`, `1.3x` or `$0.10`."""


class Value(BaseModel):
    """A frozen value that keeps keys it does not know. A null counts as an absent key."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)
    later_keys: ClassVar[frozenset[str]] = frozenset()
    """Those that it gained after people had begun to add their own. See `store.upgrade`."""

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("format") not in (None, 0, FORMAT) and "format" in cls.model_fields:
            _refuse_newer(data["format"])
        if cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise InvalidValueError(f"unknown key. {suggest(str(key), known)}", key)
        return {key: value for key, value in data.items() if value is not None}


class StrictValue(Value):
    """A value that people type, where an unknown key is more likely a slip than an extension."""

    model_config = ConfigDict(extra="forbid")


def _refuse_newer(found: Any) -> None:
    # Before any other complaint: in a newer format every other key may mean something else.
    if re.fullmatch(r"\d{1,9}(\.0)?", str(found).strip()) and float(found) > FORMAT:
        raise InvalidValueError(
            f"{found} is newer than the formats this graphbench reads (up to {FORMAT}). Upgrade graphbench",
            "format",
        )
