"""What the templates of run pages, task pages and the explorer can name."""

from functools import partial
from typing import Any

from markupsafe import Markup

from graphbench.analysis.explaining.errors import plain_cause
from graphbench.analysis.measuring.units import Unit, format_value
from graphbench.model.plan import UNKNOWN_CLASS
from graphbench.model.secrets import Redactor
from graphbench.site.addresses import ASSETS
from graphbench.site.charts.scales import compact
from graphbench.site.runs import calls, diffs, text, views
from graphbench.site.runs.notices import SCRIPTED_NOTICE
from graphbench.site.templating import Templates
from graphbench.transcripts.token_use import CHARS_PER_TOKEN

_UNITS = {
    "count": Unit.COUNT,
    "decimal": Unit.DECIMAL,
    "ratio": Unit.RATIO,
    "seconds": Unit.SECONDS,
    "usd": Unit.USD,
}


def _vocabulary(redactor: Redactor) -> dict[str, Any]:
    return {
        **{name: partial(format_value, unit=unit, grouped=True) for name, unit in _UNITS.items()},
        "assets": Markup(ASSETS),
        "chars_per_token": CHARS_PER_TOKEN,
        "unknown_class": UNKNOWN_CLASS,
        "scripted_notice": SCRIPTED_NOTICE,
        "call_list": calls.call_list,
        "compact": compact,
        "link": views.link,
        "plain_cause": plain_cause,
        "cost_column": views.cost_column,
        "diff": lambda source, room, **options: diffs.diff_html(source, redactor, room, **options),
        "verbatim": lambda value: Markup(text.verbatim(value, redactor)),
        "prose": lambda value, marks=None: Markup(text.prose(value, redactor, marks)),
        "folded": lambda value, what, room=2: Markup(text.folded(value, what, redactor, room=room)),
    }


render = Templates("graphbench.site.runs", _vocabulary).render


def page_bytes(template: str, path: str, view: views.RoundView, **values: Any) -> bytes:
    """`path` is where a browser shows it."""
    root = Markup("../" * path.count("/"))
    return render(template, view.addresses.redactor, view=view, root=root, **values).encode(errors="replace")
