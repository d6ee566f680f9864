"""What belongs between a block's two comments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from graphbench.analysis.measuring.frame import DIMENSIONS
from graphbench.analysis.round import RoundAnalysis
from graphbench.analysis.tabulating.table import Table
from graphbench.analysis.tabulating.tables import TABLES
from graphbench.documents.document import parse_document
from graphbench.documents.markers import BlockMarker
from graphbench.markers import claims
from graphbench.markers.quantities import filtered_table
from graphbench.markers.query import Query
from graphbench.model.errors import GraphbenchError, suggest
from graphbench.model.finding import Finding, grouped
from graphbench.model.record import Selection
from graphbench.model.secrets import Redactor
from graphbench.model.words import counted, joined
from graphbench.report.round_report import report_of
from graphbench.report.tables import redacted, to_markdown
from graphbench.report.text import escape_markdown, keeping_code
from graphbench.report.verdict import verdict_markdown

CHARTS = ("ratios", "effects", "rates", "tokens", "tools", "rounds")
_KINDS = {"table": tuple(TABLES), "chart": CHARTS, "verdict": (), "scope": (), "caveats": ()}


@dataclass(frozen=True, eq=False)
class Block:
    marker: BlockMarker
    analysis: RoundAnalysis
    kind: str
    name: str | None
    where: Selection
    metric: str | None
    """For a chart."""
    table: Table | None
    markdown: str
    """The body that it should have. A chart's is whatever its author wants readers of the source to see."""
    stale: bool
    """Whether its body claims something else. An empty one claims nothing, so it is not."""
    needs_refresh: bool
    """Whether it is stale, empty, or worded otherwise."""
    differences: tuple[str, ...] = ()
    """Under a seal: what it says, beside what the records give."""


def evaluate_block(marker: BlockMarker, query: Query, *, sealed: bool) -> Block:
    """`sealed`: the document is under a freeze.json. Raises GraphbenchError for an unknown block."""
    kind, name = _kind_and_name(query)
    analysis, table, markdown = query.analysis, None, ""
    if kind == "table" and name:
        query.accept(*TABLES[name].keys)
        table = filtered_table(query, name)
        # A failure's reason quotes the agent, and the document is published.
        markdown = to_markdown(redacted(table, Redactor())) if table.rows else "None.\n"
    elif kind == "chart":
        query.accept(*DIMENSIONS, *(["metric"] if name == "rounds" else []))
    else:
        query.accept()
        write = {"verdict": verdict_markdown, "scope": scope_markdown}.get(kind)
        markdown = write(analysis) if write else _caveats_markdown(caveats_among(query.findings(analysis)))
    fresh = parse_document(markdown).tokens
    stale = changed = bool(markdown) and claims.texts(marker.body) != claims.texts(fresh)
    differences: tuple[str, ...] = ()
    if changed and marker.body and sealed:
        differences = tuple(claims.sealed_differences(kind, marker.body, analysis, table))
        stale = bool(differences)
    elif changed:
        stale = bool(marker.body) and claims.differs(kind, marker.body, fresh, analysis, table)
    metric = query.choice("metric", query.analysis.metrics)
    return Block(
        marker, analysis, kind, name, query.where, metric, table, markdown, stale, changed, differences
    )


def _kind_and_name(query: Query) -> tuple[str, str | None]:
    kind, *names = query.words or ("",)
    if kind not in _KINDS:
        raise GraphbenchError(f"unknown block '{kind}'", remedy=suggest(kind, _KINDS))
    known, name = _KINDS[kind], " ".join(names)
    if not known and name:
        raise GraphbenchError(f"a {kind} block takes no name", remedy="Write options as key=value.")
    if known and name not in known:
        cause = f"unknown {kind} '{name}'" if name else f"it does not say which {kind}"
        raise GraphbenchError(cause, remedy=suggest(name, known))
    return kind, name or None


def scope_markdown(analysis: RoundAnalysis) -> str:
    stored = analysis.stored
    plan = stored.plan
    names = {"provider": plan.providers, "arm": plan.arms, "task": plan.tasks, "seed": plan.seeds}
    product = " × ".join(counted(len(members), noun) for noun, members in names.items())
    planned = len(plan.cells) * len(plan.seeds)
    if left_out := len(plan.providers) * len(plan.arms) * len(plan.tasks) * len(plan.seeds) - planned:
        product += f", less {left_out:,} for tasks that are kept out of mixed arms"
    if plan.left_out:
        product += f", less {len(plan.left_out):,} excluded"
        planned -= len(plan.left_out)
    excluded = len(analysis.stored.all_runs) - len(stored.runs)
    outcomes = [run.record.outcome for run in stored.runs]
    recorded = (
        f"{outcomes.count('pass'):,} passed, {outcomes.count('fail'):,} failed "
        f"and {outcomes.count('error'):,} ended in an error"
    )
    classes = list(plan.classes.values())
    lines = {
        "Planned": "" if analysis.is_imported else f"{product} = {counted(planned, 'run')}",
        "Recorded": f"{counted(len(outcomes), 'run')}, of which {recorded}" if outcomes else "no runs yet",
        "Excluded": f"{counted(excluded, 'more run')}, through amendments.yaml" if excluded else "",
        "Providers": joined(list(report_of(analysis).agents.values())),
        "Arms": joined([f"{arm} (the baseline)" if arm == plan.baseline else arm for arm in plan.arms]),
        "Tasks by class": joined([f"{name} {classes.count(name):,}" for name in sorted(set(classes))]),
    }
    return "".join(f"- **{label}:** {escape_markdown(text)}.\n" for label, text in lines.items() if text)


def caveats_among(findings: Mapping[str, Sequence[Finding]]) -> list[Finding]:
    every = (one for found in findings.values() for one in found)
    return [one for one in every if one.severity == "caveat" and not one.is_author_note]


def _caveats_markdown(caveats: Iterable[Finding]) -> str:
    items = (
        f"- **{escape_markdown(group[0].headline)}** (`{group[0].code}`). "
        f"{escape_markdown(' '.join(one.found for one in group))} {keeping_code(group[0].closing)}\n"
        for group in grouped(caveats)
    )
    return "".join(items) or "The checks found no caveat in the records.\n"
