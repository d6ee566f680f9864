"""All of a run's tokens, cached or not, by where they came from. The parts add up to its record."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from graphbench.analysis.counting import counted_only, counts
from graphbench.analysis.round_data import RoundData
from graphbench.analysis.tabulating.table import Row, having
from graphbench.model.record import RunRecord
from graphbench.store.cache import remembered
from graphbench.store.runs.transcripts import Digest

PROMPT, OUTPUT, MORE_TURNS, UNTOLD = "prompt and tool descriptions", "output", "more turns", "cannot be told"
REPLIES = "replies of "
OTHER_REPLIES = f"{REPLIES}other tools"
_PER_RUN = ("cost_usd", "wall_seconds", "tool_calls")
_MOST_UNEVEN = 0.1
"""How far arms may differ in their share of runs with a transcript, or with the size of each request."""


@dataclass(slots=True)
class _CellUse:
    runs: int = 0
    """Those whose tokens are known."""
    tokens: Counter[str] = field(default_factory=Counter)
    read: int = 0
    """The runs that have a transcript."""
    requests: int = 0
    measured: int = 0
    """The runs that report the size of each request."""


class Use(NamedTuple):
    """An arm's mean run, with each task weighing the same. None is unknown."""

    tokens: Mapping[str, float]
    """By source. Empty where they are unknown."""
    lacks_transcripts: bool
    requests: float | None
    cost_usd: float | None
    wall_seconds: float | None
    tool_calls: float | None


def split(record: RunRecord, total: int, digest: Digest | None) -> Counter[str]:
    """A prompt or a reply counts once. Each later request reads it again, which is `more turns`."""
    claimed = [(OUTPUT, record.output_tokens or 0)]
    if digest:
        added = digest.added(record)
        claimed.append((PROMPT, digest.opening_tokens))
        claimed += ((REPLIES + call.name, one.tokens) for call, one in zip(digest.calls, added, strict=True))
    # Without the size of each request, what was read from the cache is the part known to be read again.
    claimed.append(
        (MORE_TURNS, digest.reread_tokens if digest and digest.requests else record.cache_read_tokens or 0)
    )
    parts = Counter[str]()
    for source, tokens in claimed:
        parts[source] += (taken := min(tokens, total))
        total -= taken
    parts[UNTOLD] = total
    return parts


@remembered
def _by_cell(data: RoundData) -> dict[tuple[str, str], dict[str, _CellUse]]:
    arms: dict[tuple[str, str], dict[str, _CellUse]] = defaultdict(lambda: defaultdict(_CellUse))
    for run, total in zip(data.stored.runs, data.runs["all_tokens"].tolist(), strict=True):
        if counts(run) and total >= 0:  # not NaN
            cell, digest = arms[run.key[:2]][run.key.task], data.digest(run)
            cell.runs += 1
            cell.read += digest is not None
            cell.tokens.update(split(run.record, int(total), digest))
            if digest and digest.requests:
                cell.requests += digest.requests
                cell.measured += 1
    return {arm: dict(cells) for arm, cells in arms.items()}


def in_order(sources: Iterable[str]) -> list[str]:
    places = {PROMPT: 0, OTHER_REPLIES: 2, OUTPUT: 3, MORE_TURNS: 4, UNTOLD: 5}
    return sorted(sources, key=lambda source: (places.get(source, 1), source))


def token_source_rows(data: RoundData) -> Iterator[Row]:
    for (provider, arm), cells in sorted(_by_cell(data).items()):
        tokens = sum((cell.tokens for cell in cells.values()), Counter[str]())
        labels = {"provider": provider, "arm": arm}
        for source in in_order(tokens):
            yield Row(labels | {"source": source, "tokens": tokens[source]}, counted_only(having(labels)))


def mean_runs(data: RoundData, provider: str, arms: Iterable[str]) -> list[Use]:
    """For each arm. Every figure is over the tasks on which all the arms have it."""
    arms = list(arms)
    cells = [_by_cell(data).get((provider, arm), {}) for arm in arms]
    tasks = sorted(set.intersection(*map(set, cells)))
    others = zip(*(_means(data, column, provider, arms) for column in _PER_RUN), strict=True)
    shared = [[own[task] for task in tasks] for own in cells]
    hidden = _unevenly_known(shared) if tasks else ()
    return [_mean_run(own, hidden, *rest) for own, rest in zip(shared, others, strict=True)]


def _unevenly_known(arms: list[list[_CellUse]]) -> tuple[str, ...]:
    """The sources that one arm shows and another cannot. Their gap would be only in what was recorded."""
    read = [fmean(cell.read / cell.runs for cell in cells) for cells in arms]
    if max(read) - min(read) > _MOST_UNEVEN:
        return PROMPT, REPLIES, MORE_TURNS
    measured = [fmean(cell.measured / cell.runs for cell in cells) for cells in arms]
    return (PROMPT, MORE_TURNS) if max(measured) - min(measured) > _MOST_UNEVEN else ()


def _mean_run(cells: list[_CellUse], hidden: tuple[str, ...], *others: float | None) -> Use:
    tokens: dict[str, float] = defaultdict(float)
    for cell in cells:
        for source, count in cell.tokens.items():
            tokens[UNTOLD if source.startswith(hidden) else source] += count / cell.runs / len(cells)
    is_measured = bool(cells) and all(cell.measured for cell in cells)
    requests = fmean(cell.requests / cell.measured for cell in cells) if is_measured else None
    known = {source: count for source, count in tokens.items() if count}
    return Use(known, any(cell.read < cell.runs for cell in cells), requests, *others)


def _means(data: RoundData, column: str, provider: str, arms: list[str]) -> list[float | None]:
    by_task = [data.cell_values(column).by_arm.get((provider, arm), {}) for arm in arms]
    tasks = set.intersection(*map(set, by_task))
    return [fmean(own[task].value for task in tasks) if tasks else None for own in by_task]
