"""Telling readers which runs were made for an earlier round."""

from collections.abc import Iterator

from graphbench.analysis.round import RoundAnalysis
from graphbench.checks.check import earlier_rounds, record_check, run_names
from graphbench.model.finding import Finding, Impact
from graphbench.model.grouping import group_by
from graphbench.model.record import listed_arms
from graphbench.model.words import counted


@record_check("caveat", "Runs of an earlier round count here. Blocks `freeze` until that round is frozen.")
def reused(analysis: RoundAnalysis) -> Iterator[Finding]:
    origins = {run.key: run.reused.round_path for run in analysis.stored.runs if run.reused}
    sealed = {one.path for one in earlier_rounds(analysis) if one.freeze_path}
    for path, keys in group_by(origins, origins.__getitem__).items():
        yield Finding(
            headline=f"This round reuses {counted(len(keys), 'run')} from {path.name}",
            found=f"They are those of {listed_arms(keys)}.",
            why="They ran at another time, and their results were known when this round was planned. Their "
            "time is left out, and a change in the model's service since then would look like an effect.",
            advice="" if path in sealed else f"Freeze {path.name} before this round.",
            impact=Impact.LIMITING,
            runs=run_names(keys),
            blocks_freeze=path not in sealed,
        )
