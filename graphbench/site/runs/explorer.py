"""The explorer: all of a round's runs, for the scripts in static/ to filter and sort.

The page holds the first rows, for readers without scripts. The runs themselves are in `explorer/`: the
labels of all of them in one file, and their numbers in blocks, so that no first load grows large. Their
texts are loaded only for a search.
"""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from graphbench.analysis.counting import counts
from graphbench.analysis.explaining.causes import Failure, failures
from graphbench.analysis.explaining.tool_use import tool_use
from graphbench.analysis.measuring.frame import UNKNOWN_MODEL
from graphbench.analysis.measuring.metrics import SERVER_CALLS
from graphbench.analysis.measuring.units import Unit
from graphbench.model.record import COUNTED, Cell, RunKey
from graphbench.model.words import cut, joined
from graphbench.site.addresses import FILTERS
from graphbench.site.charts.subject import tool_labels
from graphbench.site.content import Assets
from graphbench.site.runs import text
from graphbench.site.runs.formulas import formulas
from graphbench.site.runs.packing import packed
from graphbench.site.runs.rendering import page_bytes
from graphbench.site.runs.search_index import search_block
from graphbench.site.runs.views import COLUMNS, Column, RoundView
from graphbench.store.runs.records import StoredRun

_BLOCK = 500
_REASON_CHARS = 120
_TITLES = {
    "provider": "Agent",
    "arm": "Arm",
    "task": "Task",
    "task_class": "Kind of task",
    "outcome": "Outcome",
    "finding": "Caveat",
    "cause": "Cause of failure",
    "use": "Use of the tools",
    "tool": "Tool called",
    "model": "Model",
    "used_model": "Used the model",
    "seed": "Seed",
    "run": "Run",
    "without_task": "Not the task",
}
_RATIO = Column("ratio", "Tokens vs baseline", Unit.RATIO)
_SERVER_CALLS = Column("graph_calls", "Graph calls", Unit.COUNT)
_TREATMENT_CALLS = Column("treatment_calls", "Treatment calls", Unit.COUNT)


def explorer(view: RoundView) -> Assets:
    """The page, and the files that it loads."""
    runs, numbers, folder = view.ordered, _numbers(view), f"{view.addresses.folder}/explorer"
    starts, columns = range(0, len(runs), _BLOCK), _columns(view, numbers)
    files = {str(start // _BLOCK): _block(view, numbers, start) for start in starts}
    files["labels"] = packed({**_labels(view), "formulas": formulas(view.analysis, {*numbers, "passed"})})
    first = zip(runs[:_BLOCK], *(numbers[column.name][:_BLOCK].tolist() for column in columns), strict=True)
    page = partial(
        page_bytes,
        "explorer.html",
        view.addresses.explorer_path,
        view,
        scripted=any(run.record.scripted for run in runs),
        columns=columns,
        first=[(run, _reason(view, run), len(_codes(view, run)), values) for run, *values in first],
        settings=_settings(view, columns, zlib.crc32(b"".join(files.values()))),
    )
    assets: Assets = {view.addresses.explorer_path: page}
    assets |= {f"{folder}/{name}.js": data.__bytes__ for name, data in files.items()}
    for start in starts:
        assets[f"{folder}/texts-{start // _BLOCK}.js"] = partial(search_block, view, start, start + _BLOCK)
    return assets


def _numbers(view: RoundView) -> dict[str, NDArray[np.float64]]:
    """Those that the table can show, and those that clicked numbers are worked out from."""
    besides = {metric.column for metric in view.analysis.metrics.values() if metric.is_own or metric.share_of}
    names = [*COLUMNS, _SERVER_CALLS.name, _TREATMENT_CALLS.name, *sorted(besides - {"passed"})]
    table = np.empty((len(view.ordered), len(names) + 1))
    for place, run in enumerate(view.ordered):
        row = view.analysis.row(run)
        ratio = view.to_baseline("total_tokens", row["total_tokens"], run.key) if counts(run) else None
        table[place] = *(row[name] for name in names), ratio
    return dict(zip((*names, _RATIO.name), table.T, strict=True))


def _columns(view: RoundView, numbers: Mapping[str, NDArray[np.float64]]) -> tuple[Column, ...]:
    """Those that say something about this round."""
    columns = [
        *COLUMNS.values(),
        _SERVER_CALLS if SERVER_CALLS in view.analysis.call_kinds else _TREATMENT_CALLS,
    ]
    columns.insert(columns.index(COLUMNS["all_tokens"]), _RATIO)
    is_redundant = {
        "score": not view.analysis.has_scores,
        "all_tokens": np.array_equal(numbers["all_tokens"], numbers["total_tokens"], equal_nan=True),
    }
    return tuple(
        one for one in columns if not (is_redundant.get(one.name) or np.isnan(numbers[one.name]).all())
    )


def _block(view: RoundView, numbers: Mapping[str, NDArray[np.float64]], start: int) -> bytes:
    runs = enumerate(view.ordered[start : start + _BLOCK], start)
    # Further digits would only weigh. NaN is written as null.
    columns = {name: values[start : start + _BLOCK].round(7).tolist() for name, values in numbers.items()}
    reasons = {str(place): reason for place, run in runs if (reason := _reason(view, run))}
    return packed({"columns": columns, "reasons": reasons})


def _reason(view: RoundView, run: StoredRun) -> str | None:
    """Why the run did not pass or does not count, redacted and short."""
    if not (reason := run.excluded.reason if run.excluded else view.short_reason(run)):
        return None
    line = " ".join(text.clean(reason, view.addresses.redactor).encode(errors="replace").decode().split())
    return cut(line, _REASON_CHARS)


def _codes(view: RoundView, run: StoredRun) -> tuple[str, ...]:
    return tuple(dict.fromkeys(finding.code for finding in view.findings_by_run.get(str(run.key), ())))


def _causes(view: RoundView, failure: Failure) -> tuple[str, ...]:
    return (failure.any_of_its_kind, str(failure)) if view.transcripts else (failure.kind,)


def _labels_of(view: RoundView, run: StoredRun) -> dict[str, tuple[str, ...]]:
    stored, key, record = view.analysis.stored, run.key, run.record
    called = {tool_labels(stored)[tool] for tool, count in record.named_calls.items() if count}
    model, failure = record.model or UNKNOWN_MODEL, failures(view.analysis).get(key)
    return {
        "provider": (key.provider,),
        "arm": (key.arm,),
        "task": (key.task,),
        "task_class": (stored.full_plan.classes[key.task],),
        "seed": (str(key.seed),),
        "outcome": (view.outcome(run),),
        "model": (model,),
        "used_model": tuple(sorted(record.model_usage or [model])),  # as the `models` table counts them
        "tool": tuple(sorted(called)),
        "finding": _codes(view, run),
        "cause": _causes(view, failure) if failure else (),
        "use": tool_use(view.analysis).labels.get(key, ()),
    }


def _labels(view: RoundView) -> dict[str, Any]:
    """For each filter, its distinct sets of labels and which set each run has; and the parts of addresses."""
    public = view.addresses.filter_value
    sets: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    chosen: dict[str, list[int]] = defaultdict(list)
    segments: dict[str, dict[str, str]] = {dimension: {} for dimension in Cell._fields}
    hidden = {}
    for place, run in enumerate(view.ordered):
        for key, labels in _labels_of(view, run).items():
            if (number := sets[key].get(labels)) is None:
                number = sets[key][labels] = len(sets[key])
                if key in segments and (part := _address_parts(view, run.key)[key]) != public(labels[0]):
                    segments[key][str(number)] = part
            chosen[key].append(number)
        if (name := public(str(run.key))) != str(run.key):
            hidden[str(place)] = name
    filters = {
        key: {"sets": [list(map(public, labels)) for labels in sets[key]], "of": chosen[key]} for key in sets
    }
    return {"filters": filters, "segments": segments, "hidden": hidden}


def _address_parts(view: RoundView, key: RunKey) -> dict[str, str]:
    return dict(zip(("start", *RunKey._fields), view.addresses.run(key).rsplit("/", 4), strict=True))


def _settings(view: RoundView, columns: tuple[Column, ...], version: int) -> Markup:
    addresses, public = view.addresses, view.addresses.filter_value
    headlines: dict[str, dict[str, None]] = defaultdict(dict)
    for finding in view.findings:
        if finding.runs:
            headlines[public(finding.code)][addresses.redactor.text(finding.headline)] = None
    start = _address_parts(view, RunKey("a", "a", "a", 1))["start"]
    tokens = "total_tokens" if COLUMNS["total_tokens"] in columns else "all_tokens"
    settings = {
        "folder": "../explorer/",
        "version": version,  # so that a browser never mixes this build's labels with the last one's numbers
        "pages": "../" * addresses.explorer_path.count("/") + start,
        "size": len(view.ordered),
        "block": _BLOCK,
        "filters": FILTERS,
        "titles": list(_TITLES.items()),
        "counted": COUNTED,
        "scored": view.analysis.has_scores,
        "summary": [
            column._asdict() for column in columns if column.name in ("cost_usd", "wall_seconds", tokens)
        ],
        "arms": [(public(arm), view.colours.css_class(arm)) for arm in view.arms],
        "findings": [(code, joined(list(said), most=2)) for code, said in headlines.items()],
    }
    return Markup.escape(json.dumps(settings, ensure_ascii=False, separators=(",", ":")))
