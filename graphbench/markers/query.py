"""The words of a marker: what it asks for, of which round, and of which runs."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from graphbench.analysis.deciding.rules import dimension_values
from graphbench.analysis.round import RoundAnalysis, StudyAnalysis
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.finding import Finding
from graphbench.store.files.listing import normal_name
from graphbench.store.layout import DEFAULT_BENCHMARK

FILTERS = ("provider", "arm", "task", "task_class", "seed", "model", "outcome")
LONGEST = 2000

RecordFindings = Callable[[RoundAnalysis], Mapping[str, Sequence[Finding]]]
"""What each check of the records finds in a round. The checks, which lie above this layer, pass it in."""


@dataclass(frozen=True)
class Query:
    words: tuple[str, ...]
    """Those without `=`: a quantity, or a block's kind and name."""
    options: Mapping[str, str]
    study: StudyAnalysis
    analysis: RoundAnalysis
    findings: RecordFindings

    def accept(self, *keys: str) -> None:
        """An option that would be ignored is refused: the value would not be what its author thinks."""
        for key in self.options:
            if key not in keys:
                raise GraphbenchError(f"'{' '.join(self.words)}' takes no '{key}'", remedy=suggest(key, keys))

    @property
    def where(self) -> dict[str, tuple[str, ...]]:
        return {
            key: names_in(self.analysis, key, text) for key, text in self.options.items() if key in FILTERS
        }

    def choice(self, key: str, known: Collection[str]) -> str | None:
        value = self.options.get(key)
        if value is not None and value not in known:
            raise GraphbenchError(f"unknown {key}={value}", remedy=suggest(value, known))
        return value

    @property
    def digits(self) -> int | None:
        digits = self.choice("digits", list("0123456789"))
        return None if digits is None else int(digits)

    def number(self, key: str, default: float) -> float:
        if (text := self.options.get(key)) is None:
            return default
        if not (match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,15})?)([%x×]?)", text)):
            raise GraphbenchError(f"'{key}={text}' is not a number", remedy="Write 1.3, 1.3x or 20%.")
        return float(match[1]) / (100 if match[2] == "%" else 1)


def parse_query(
    text: str, study: StudyAnalysis, own: RoundAnalysis | None, findings: RecordFindings
) -> Query:
    """`own` is the round that the document belongs to."""
    words, options = [], {}
    for item in _split(normal_name(text)):
        key, equals, value = item.partition("=")
        if not equals:
            words.append(item)
        elif not key or not value:
            raise GraphbenchError(
                f"'{item}' lacks a key or a value", remedy="Write key=value, without spaces."
            )
        elif key in options:
            raise GraphbenchError(f"'{key}' is given twice", remedy=f"List values with commas: {key}=a,b.")
        else:
            options[key] = value
    analysis = round_named(options.pop("round"), study, own) if "round" in options else own
    if analysis is None:
        remedy = "Name one in the marker, as in round=v1."
        raise GraphbenchError("this document is in no round", remedy=remedy)
    return Query(tuple(words), options, study, analysis, findings)


def _split(text: str) -> list[str]:
    if len(text) > LONGEST:
        raise GraphbenchError(f"the marker is over {LONGEST:,} characters", remedy="Check where it ends.")
    lexer = shlex.shlex(text.replace("“", '"').replace("”", '"').replace("\u00a0", " "), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes, lexer.escape = True, "", '"', ""
    try:
        return list(lexer)
    except ValueError:
        raise GraphbenchError("a quotation mark is not closed", remedy='Write task="two words".') from None


def round_named(name: str, study: StudyAnalysis, own: RoundAnalysis | None) -> RoundAnalysis:
    """`graph/v3`, or `v3`: in the document's own benchmark, the only one that has it, or `graph`."""
    path = PurePosixPath(name)
    found = {one.stored.benchmark: one for one in study.rounds if one.stored.name == path.name.lower()}
    if "/" in name or own is not None:
        benchmark = own.stored.benchmark if own and "/" not in name else str(path.parent)
    else:
        benchmark = next(iter(found)) if len(found) == 1 else DEFAULT_BENCHMARK
    if benchmark not in found:
        known = [f"{one.stored.benchmark}/{one.stored.name}" for one in study.rounds]
        raise GraphbenchError(f"unknown round '{name}'", remedy=suggest(name, known))
    return found[benchmark]


def known_names(analysis: RoundAnalysis, key: str) -> list[str]:
    """Those that are planned, and those that ran."""
    stored = analysis.stored
    planned = {
        **dimension_values(stored.plan),
        "seed": map(str, stored.plan.seeds),
        "outcome": ("pass", "fail", "error"),
        "model": (model for run in stored.runs for model in run.record.model_usage),
    }
    return list(dict.fromkeys((*planned[key], *map(str, analysis.runs.labels[key].names))))


def names_in(analysis: RoundAnalysis, key: str, text: str) -> tuple[str, ...]:
    known = known_names(analysis, key)
    names = (text,) if text in known else tuple(dict.fromkeys(text.split(",")))
    for name in names:
        if name not in known:
            raise GraphbenchError(
                f"round {analysis.stored.name} has no {key} '{name}'", remedy=suggest(name, known)
            )
    return names
