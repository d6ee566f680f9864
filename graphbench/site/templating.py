"""The Jinja environment of every page. It redacts and escapes each value that a template prints."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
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


class _Environment(jinja2.Environment):
    @staticmethod
    def concat(parts: Iterable[str]) -> Markup:
        """What a macro has printed is escaped already."""
        return Markup("".join(parts))


@lru_cache(maxsize=8)
def _environment(templates: Templates, redactor: Redactor) -> jinja2.Environment:
    def label(text: str) -> str:
        return str(escape(redactor.text(text)))

    name = lru_cache(maxsize=8192)(label)

    def printed(value: Any) -> Any:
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
    vocabulary = {"counted": counted, "redact": redactor.text, **templates.vocabulary(redactor)}
    environment.globals |= vocabulary
    environment.filters |= {word: value for word, value in vocabulary.items() if callable(value)}
    return environment
