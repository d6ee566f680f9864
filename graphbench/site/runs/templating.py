"""The Jinja environment. It redacts and escapes every string that a template prints."""

from functools import lru_cache
from typing import Any

import jinja2
from markupsafe import Markup

from graphbench.analysis.units import Unit, format_value
from graphbench.model.secrets import Redactor
from graphbench.model.words import counted
from graphbench.site.addresses import ASSETS
from graphbench.site.charts.scales import compact
from graphbench.site.runs import steps, text
from graphbench.site.runs.notices import SCRIPTED_NOTICE


def render(template: str, redactor: Redactor, **values: Any) -> str:
    return _environment(redactor).get_template(template).render(values)


@lru_cache(maxsize=4)
def _environment(redactor: Redactor) -> jinja2.Environment:
    def printed(value: Any) -> Any:
        # Markup is ours: an address, or text that has been redacted and escaped.
        return value if type(value) is Markup or type(value) is int else text.label(str(value), redactor)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graphbench.site.runs"),
        # `printed` escapes instead, at a third of the cost. So the result of a macro needs `| safe`.
        autoescape=False,
        finalize=printed,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants costs more than it saves.
    )
    environment.globals |= {
        "assets": Markup(ASSETS),
        "heavy_chars": steps.HEAVY_CHARS,
        "scripted_notice": SCRIPTED_NOTICE,
    }
    environment.filters |= {
        "compact": compact,
        "counted": counted,
        "count": lambda value: format_value(value, Unit.COUNT, grouped=True),
        "ratio": lambda value: format_value(value, Unit.RATIO, grouped=True),
        "seconds": lambda value: format_value(value, Unit.SECONDS, grouped=True),
        "usd": lambda value: format_value(value, Unit.USD, grouped=True),
        "verbatim": lambda value: Markup(text.verbatim(value, redactor)),
        "prose": lambda value, marks=None: Markup(text.prose(value, redactor, marks)),
        "folded": lambda value, what: Markup(text.folded(value, what, redactor, room=2)),
        "sequence": lambda calls, page, names: steps.sequence(calls, page, names, redactor),
    }
    return environment
