"""What the templates of run pages, task pages and the explorer can name."""

import html
from functools import partial
from typing import Any

from markupsafe import Markup

from graphbench.analysis.units import Unit, format_value
from graphbench.model.secrets import Redactor
from graphbench.site.addresses import ASSETS
from graphbench.site.charts.scales import compact
from graphbench.site.runs import steps, text
from graphbench.site.runs.notices import SCRIPTED_NOTICE
from graphbench.site.runs.views import link
from graphbench.site.templating import Templates

_UNITS = {"count": Unit.COUNT, "ratio": Unit.RATIO, "seconds": Unit.SECONDS, "usd": Unit.USD}


def _vocabulary(redactor: Redactor) -> dict[str, Any]:
    return {
        **{name: partial(format_value, unit=unit, grouped=True) for name, unit in _UNITS.items()},
        "assets": Markup(ASSETS),
        "heavy_chars": steps.HEAVY_CHARS,
        "scripted_notice": SCRIPTED_NOTICE,
        "compact": compact,
        "link": link,
        "verbatim": lambda value: Markup(text.verbatim(value, redactor)),
        "prose": lambda value, marks=None: Markup(text.prose(value, redactor, marks)),
        "folded": lambda value, what: Markup(text.folded(value, what, redactor, room=2)),
        "sequence": partial(steps.sequence, redactor=redactor),
    }


render = Templates("graphbench.site.runs", _vocabulary, html.escape).render
