"""The Jinja environment. It redacts and escapes every string that a template prints."""

from functools import lru_cache
from typing import Any

import jinja2
from markupsafe import Markup

from graphbench.analysis.units import Unit, format_value
from graphbench.model.secrets import Redactor
from graphbench.report.text import counted
from graphbench.site.addresses import ASSETS
from graphbench.site.charts.scales import compact
from graphbench.site.evidence import text
from graphbench.site.evidence.notices import SCRIPTED_NOTICE


def render(template: str, redactor: Redactor, **values: Any) -> str:
    return _environment(redactor).get_template(template).render(values)


@lru_cache(maxsize=4)
def _environment(redactor: Redactor) -> jinja2.Environment:
    def redact(value: Any) -> Any:
        # Markup is ours: an address, or text that has been through the redactor.
        return redactor.text(value) if type(value) is str else value

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graphbench.site.evidence"),
        autoescape=True,
        finalize=redact,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"assets": Markup(ASSETS), "scripted_notice": SCRIPTED_NOTICE}
    environment.filters |= {
        "compact": compact,
        "counted": counted,
        "count": lambda value: format_value(value, Unit.COUNT, grouped=True),
        "ratio": lambda value: format_value(value, Unit.RATIO, grouped=True),
        "seconds": lambda value: format_value(value, Unit.SECONDS, grouped=True),
        "usd": lambda value: format_value(value, Unit.USD, grouped=True),
        "long_text": lambda value, marks=None: text.highlighted(value, redactor, marks),
    }
    return environment
