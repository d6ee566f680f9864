"""The public Python interface: a thin, stable face over the private layers."""

from pathlib import Path
from typing import Any

import pandas as pd

from graphbench.analysis.explaining.calls import CALL_COLUMNS, call_rows
from graphbench.analysis.round import RoundAnalysis, StudyAnalysis, analyse_round, analyse_study
from graphbench.checks.registry import round_findings
from graphbench.model.record import RunRecord
from graphbench.report.findings_text import findings_data
from graphbench.report.verdict_data import verdict_data
from graphbench.store.layout import find_round, find_study


class Round:
    """One round, as it was when it was loaded. Get one from `load_round` or `load_study`."""

    def __init__(self, study: StudyAnalysis, analysis: RoundAnalysis) -> None:
        self._study = study
        self._analysis = analysis

    def __repr__(self) -> str:
        return f"<Round {self.benchmark}/{self.name}: {len(self.runs)} runs>"

    @property
    def name(self) -> str:
        """Such as `v3`."""
        return self._analysis.stored.name

    @property
    def benchmark(self) -> str:
        """Such as `graph`."""
        return self._analysis.stored.benchmark

    @property
    def runs(self) -> tuple[RunRecord, ...]:
        """Every readable record, error runs included. `findings()` names the unreadable ones."""
        return tuple(run.record for run in self._analysis.stored.runs)

    def frame(self) -> pd.DataFrame:
        """One row for each run, error runs included. What a record does not say is NaN."""
        runs = self._analysis.runs
        # Plain objects: pandas' own string type differs between its versions.
        columns = {name: pd.Series(runs[name], dtype=runs[name].dtype) for name in runs.columns}
        return pd.DataFrame(columns).astype({"seed": "int64"})

    def calls(self) -> pd.DataFrame:
        """One row for each tool call in the transcripts, in order. Its texts are not redacted."""
        return pd.DataFrame(call_rows(self._analysis), columns=list(CALL_COLUMNS))

    def table(self, name: str) -> pd.DataFrame:
        """A table of `graphbench aggregate`, unrounded."""
        table = self._analysis.table(name)
        return pd.DataFrame(table.records(), columns=list(table.exported))

    def verdict(self) -> dict[str, Any]:
        """The JSON of `graphbench verdict`. Raises `GraphbenchError` when the rule is refused."""
        if self._analysis.rule_problem:
            raise self._analysis.rule_problem
        return verdict_data(self._analysis)

    def findings(self) -> list[dict[str, Any]]:
        """The JSON of `graphbench check`, most serious first."""
        return findings_data(round_findings(self._study, self._analysis))


def load_round(path: Path | str | None = None) -> Round:
    """The round at a path. Without one, `GRAPH_VERSION`, else the newest."""
    return Round(*analyse_round(find_round(path)))


def load_study(path: Path | str | None = None) -> list[Round]:
    """A study's rounds, by benchmark and then oldest first. Without a path, the nearest `benchmarks/`."""
    study = analyse_study(find_study(path))
    return [Round(study, analysis) for analysis in study.rounds]
