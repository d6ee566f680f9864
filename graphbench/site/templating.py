"""The Jinja environment of every page. It redacts and escapes each value that a template prints."""

import contextlib
import os
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape

from graphbench.model.secrets import Redactor
from graphbench.model.words import counted

_LONGEST_NAME = 200
"""Shorter texts recur on many pages, so it pays to remember them."""


@dataclass(frozen=True)
class Templates:
    """The `templates` folder of a package."""

    package: str
    vocabulary: Callable[[Redactor], Mapping[str, Any]]
    """What its templates can name. A function among them is a filter as well."""

    def render(self, template: str, redactor: Redactor, /, **values: Any) -> Markup:
        return Markup(_environment(self, redactor).get_template(template).render(values))

    def macro(self, template: str, name: str, redactor: Redactor) -> Callable[..., Markup]:
        macro: Callable[..., Markup] = getattr(
            _environment(self, redactor).get_template(template).module, name
        )
        return macro


class CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Kept in the user's cache folder, as Python keeps its own: compiling takes a tenth of a build."""

    def __init__(self, environment: jinja2.Environment) -> None:
        root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        # Jinja notices a change of the template, and none of what else shapes its code.
        settings = f"{jinja2.__version__} {sorted(environment.extensions)}".encode()
        version = zlib.crc32(settings + Path(__file__).read_bytes())
        super().__init__(f"{root}/graphbench/templates", f"%s-{version:x}")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):  # A home that cannot be written costs only time.
            os.makedirs(self.directory, mode=0o700, exist_ok=True)
            super().dump_bytecode(bucket)

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):
            super().load_bytecode(bucket)


class _Context(jinja2.runtime.Context):
    def call(self, function: Any, /, *args: Any, _loop_vars: Any = 0, _block_vars: Any = 0, **kw: Any) -> Any:
        """None of ours wants the context, and finding that out takes a tenth of a run's page."""
        return function(*args, **kw)


class _Environment(jinja2.Environment):
    context_class = _Context

    def make_globals(self, d: Any) -> Any:
        return self.globals  # Jinja's chain of maps is slow to copy, which it does for every page.

    @staticmethod
    def concat(parts: Iterable[str]) -> Markup:
        """What a macro has printed is escaped already."""
        return Markup("".join(parts))


@lru_cache(maxsize=8)
def _environment(templates: Templates, redactor: Redactor) -> jinja2.Environment:
    def label(text: str) -> str:
        return str(escape(redactor.text(text)))

    name = lru_cache(maxsize=8192)(label)

    @jinja2.pass_eval_context  # Or constants would be compiled as this redactor prints them.
    def printed(_: object, value: Any) -> Any:
        # Markup is ours: an address, or text that has been redacted and escaped.
        if type(value) is Markup or type(value) is int:
            return value
        return name(text) if len(text := str(value)) < _LONGEST_NAME else label(text)

    environment = _Environment(
        loader=jinja2.PackageLoader(templates.package),
        autoescape=False,  # `printed` escapes instead, at a third of the cost.
        finalize=printed,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants costs more than it saves.
    )
    environment.bytecode_cache = CompiledTemplates(environment)
    vocabulary = {"counted": counted, "redact": redactor.text, **templates.vocabulary(redactor)}
    environment.globals |= vocabulary
    environment.filters |= {word: value for word, value in vocabulary.items() if callable(value)}
    return environment
