"""Scope statements, such as `2 providers × 3 arms × 6 tasks × 5 seeds = 180 runs`, against the records."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphbench.checks.check import Subject, document_check
from graphbench.documents.document import Document, plain_text
from graphbench.documents.markers import find_markers
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import RunKey
from graphbench.model.words import counted, joined
from graphbench.store.stored_round import StoredRound

_NOUNS = {
    "provider": "provider|agent|model",
    "arm": "arm|condition",
    "task": "task|fixture|question",
    "seed": "seed|replicate|repetition|repeat|rep|trial|run",
}
_NOUN = "|".join(f"(?:{words})s?" for words in _NOUNS.values())
_NUMBER = r"[0-9]{1,3}(?:[, \u00a0\u202f][0-9]{3}){1,3}(?![0-9])|[0-9]{1,12}(?![0-9])"
_ASIDE = r"(?: ?\([^()]{0,200}\))?"
_FACTOR = rf"({_NUMBER}) (?:[\w-]{{1,30}} )?({_NOUN})\b{_ASIDE}"
_STATEMENT = re.compile(
    rf"(?<![\w.,])(?P<factors>{_FACTOR}(?: ?[×x*·✕] ?{_FACTOR}){{1,3}})"
    rf" ?= ?(?P<total>{_NUMBER})(?![.,]?[0-9%])"
    rf"(?:(?: [\w-]{{1,30}}){{0,2}}? (?:per|for each|each) (?P<per>{_NOUN})\b"
    rf"(?:[,;]? \(?(?:(?:or|so|and) )?(?P<overall>{_NUMBER})"
    rf"(?: \w{{1,10}})? (?:in )?(?:total|all|overall)\b)?)?",
    re.IGNORECASE,
)
_TOTAL_FIRST = re.compile(
    rf"(?<![\w.,/])(?P<total>{_NUMBER}) (?:runs|trials|cells)(?: in total| per (?P<per>{_NOUN}))? ?[(=:] ?"
    rf"(?P<factors>{_FACTOR}(?: ?[×x*·✕] ?{_FACTOR}){{2,3}})(?:\)|(?=\.|$))",
    re.IGNORECASE,
)
_ROUND_NAME = re.compile(r"(?<![\w-])v[0-9]{1,9}\b(?!\.[0-9])", re.IGNORECASE)
_ANOTHER_ROUND = re.compile(r"\b(?:(?:next|future|later) (?:round|stud|version)|pilot\b|would\b)")
_AGAIN = re.compile(r"\b(?:re-?r[au]n|redid|retried|again)\b")
_CONTEXT = 200


@dataclass(frozen=True)
class _Statement:
    line: int
    text: str
    factors: dict[str, int]
    """By dimension."""
    total: int
    per: str | None
    overall: int | None
    context: str
    """The sentence around it, in lower case."""


@document_check("error", "A scope statement (`2 providers × 3 arms × … = N`) disagrees with the records.")
def stated_count(subject: Subject) -> Iterator[Finding]:
    if subject.analysis is None:
        return
    stored = subject.analysis.stored
    rounds = {one.name: one for one in subject.study.stored.rounds if one.benchmark == stored.benchmark}
    for path, document in subject.claims.items():
        for statement in _statements(document):
            # A sentence that names another round may be about that one, even about one to come.
            named = [rounds.get(name) for name in _ROUND_NAME.findall(statement.context)]
            if any(one is None or _describes(statement, one) for one in (stored, *named)):
                continue
            if _ANOTHER_ROUND.search(statement.context):
                continue
            if _AGAIN.search(statement.context) and statement.total < len(stored.runs):
                continue  # a part that was run twice, of which the records hold one time
            yield Finding(
                headline="The stated number of runs is wrong",
                found=f'It says "{statement.text}", but {_actual(statement, stored)}.',
                why="Readers judge a result by its size.",
                advice="Correct the statement, or let a `scope` block write it.",
                impact=Impact.NONE,
                path=path,
                line=statement.line,
            )


def _statements(document: Document) -> Iterator[_Statement]:
    for token in find_markers(document).authored:
        if token.type != "inline" or not re.search("[=(:]", token.content):
            continue
        children = token.children or []
        pieces = [re.sub(r"\s+", " ", plain_text([child])) for child in children]
        text, index, end = "".join(pieces), -1, 0
        for match in sorted([*_STATEMENT.finditer(text), *_TOTAL_FIRST.finditer(text)], key=re.Match.start):
            while end <= match.start():
                index += 1
                end += len(pieces[index])
            if statement := _read(match, children[index].meta["line"]):
                yield statement


def _read(match: re.Match[str], line: int) -> _Statement | None:
    pairs = re.findall(_FACTOR, match["factors"], re.IGNORECASE)
    factors = {_dimension(noun): _integer(number) for number, noun in pairs}
    before = match.string[max(match.start() - _CONTEXT, 0) : match.start()].rpartition(". ")[2]
    after = match.string[match.end() : match.end() + _CONTEXT].partition(". ")[0]
    # Less than this is arithmetic about some part, and so is the tail of a product that we cannot read.
    is_scope = len(factors) == len(pairs) >= 3 and not before.rstrip().endswith(("×", "*", " x"))
    if not is_scope:
        return None
    per = _dimension(match["per"]) if match["per"] else None
    overall = _integer(stated) if (stated := match.groupdict().get("overall")) else None
    context = f"{before}{match[0]}{after}".lower()
    return _Statement(line, match[0], factors, _integer(match["total"]), per, overall, context)


def _dimension(noun: str) -> str:
    return next(name for name, words in _NOUNS.items() if re.fullmatch(f"(?:{words})s?", noun, re.IGNORECASE))


def _integer(text: str) -> int:
    return int(re.sub("[^0-9]", "", text))


def _describes(statement: _Statement, stored: StoredRound) -> bool:
    """Whether it is true of the round, or of the part of it that its sentence names."""
    # It may describe what was run, or what counts after the amendments.
    grids = [list(stored.by_key), list(stored.all_by_key)]
    if stored.config.providers and (stored.freeze_path or not stored.frozen):
        # A METHOD is written before the sweep. What is absent is for `incomplete` and `modified` to say.
        grids += [list(stored.plan.runs()), list(stored.full_plan.runs())]
    if not any(grids):
        return True
    classes = {name for name in stored.full_plan.classes.values() if _mentions(statement.context, name)}
    for keys in list(grids):
        grids.append([key for key in keys if stored.full_plan.classes[key.task] in classes])
        for dimension in ("provider", "arm", "task"):
            named = {name for name in _values(keys, dimension) if _mentions(statement.context, str(name))}
            grids.append([key for key in keys if getattr(key, dimension) in named])
    return any(keys and _holds(statement, keys) for keys in grids)


def _mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(name.lower())}(?!\w)", text) is not None


def _values(keys: Sequence[RunKey], dimension: str) -> set[str | int]:
    return {getattr(key, dimension) for key in keys}


def _size(keys: Sequence[RunKey], dimension: str) -> int:
    # Seeds are counted in a cell: each may have numbers of its own.
    if dimension == "seed":
        return max(Counter(key.cell for key in keys).values())
    return len(_values(keys, dimension))


def _holds(statement: _Statement, keys: Sequence[RunKey]) -> bool:
    if any(_size(keys, dimension) != size for dimension, size in statement.factors.items()):
        return False
    cells = {key.cell for key in keys}
    counts = [keys] if "seed" in statement.factors else [keys, cells]
    if statement.overall not in (None, *map(len, counts)):
        return False
    # A product that leaves out a dimension speaks of each of its members.
    parts = [statement.per] if statement.per else [None, *(_NOUNS.keys() - statement.factors.keys())]
    return any(
        set(Counter(getattr(item, part or "", None) for item in items).values()) == {statement.total}
        for items in counts
        for part in parts
    )


def _actual(statement: _Statement, stored: StoredRound) -> str:
    keys = [run.key for run in stored.runs] or list(stored.plan.runs())
    sizes = {dimension: _size(keys, dimension) for dimension in _NOUNS}
    text = f"the {'records hold' if stored.runs else 'plan has'} {counted(len(keys), 'run')}"
    if statement.per:
        each = sorted(set(Counter(getattr(key, statement.per) for key in keys).values()))
        text += f", {joined([f'{count:,}' for count in each], most=4)} per {statement.per}"
    grid = " × ".join(counted(size, dimension) for dimension, size in sizes.items())
    return f"{text} ({grid}{'' if math.prod(sizes.values()) == len(keys) else ', with gaps'})"
