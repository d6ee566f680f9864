"""Caveats for records that were stored in good faith, and that today's version would write otherwise."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from graphbench.analysis.counting import counts
from graphbench.checks.check import run_names, scan
from graphbench.model.finding import Finding, Impact
from graphbench.model.record import RunKey
from graphbench.model.words import counted, joined
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.scanning import TOKEN_COUNTS
from graphbench.store.stored_round import StoredRound

_AS_STORED = "The figures here use the records as they were stored."
_MUCH_MORE = 1.2


def earlier_readings(stored: StoredRound, runs: Mapping[RunKey, Collection[str]]) -> Iterator[Finding]:
    """`runs` gives the keys of each record that today's reading would change."""
    short = [stored.by_key[key] for key in runs if any(name in TOKEN_COUNTS for name in runs[key])]
    for provider in sorted({run.key.provider for run in short}):
        yield _tokens_left_out(stored, provider, [run for run in short if run.key.provider == provider])
    if graded := [key for key in runs if "verdict" in runs[key]]:
        yield Finding(
            headline=f"{counted(len(graded), 'run')} would be graded differently today",
            found=f"The stored answer gets another outcome in {joined(run_names(graded), most=3)}.",
            why=f"Grading now reads the whole final answer, and any spelling of a path. {_AS_STORED}",
            advice=""
            if stored.frozen
            else "`graphbench regrade --apply --reason TEXT` takes the new grades.",
            impact=Impact.DECISIVE,
            severity="caveat",
            runs=run_names(graded),
        )
    errors = (run for run in stored.runs if not counts(run) and _is_older_than_journals(stored, run))
    if late := [run for run in errors if scan(stored, run).used_late_server]:
        yield Finding(
            headline=f"{counted(len(late), 'error run')} might be graded today",
            found=f"The server connected late, and then worked, in {joined(run_names(late), most=3)}.",
            why=f"That is no longer an error. {_AS_STORED}",
            advice="" if stored.frozen else "`graphbench sweep --retry-errors` does them again.",
            impact=Impact.LIMITING,
            severity="caveat",
            runs=run_names(late),
        )


def _is_older_than_journals(stored: StoredRound, run: StoredRun) -> bool:
    return all(line.entry.adopted for line in stored.journalled.get(run.key, ()))


def _tokens_left_out(stored: StoredRound, provider: str, runs: Sequence[StoredRun]) -> Finding:
    recorded, read = dict.fromkeys(TOKEN_COUNTS, 0), dict.fromkeys(TOKEN_COUNTS, 0)
    for run in runs:
        reading = scan(stored, run).reading
        for name, count in zip(TOKEN_COUNTS, reading.tokens if reading else (), strict=False):
            recorded[name] += getattr(run.record, name) or 0
            read[name] += count or 0
    then, now = (one["input_tokens"] + one["output_tokens"] for one in (recorded, read))
    all_then, all_now = sum(recorded.values()), sum(read.values())
    impact = Impact.LIMITING if now > _MUCH_MORE * then else Impact.MINOR
    return Finding(
        headline=f"{provider}'s records leave out some of the tokens that it spent",
        found=f"For {counted(len(runs), 'run')} they have {then:,} tokens of uncached input and output, and "
        f"the transcripts show {now:,}. With cached tokens, it is {all_then:,} against {all_now:,}.",
        why=f"The records lack what subagents, compaction and helper models used. {_AS_STORED}",
        advice="New runs count all of it, so do not compare their tokens with these.",
        impact=Impact.DECISIVE if all_now > _MUCH_MORE * all_then else impact,
        severity="caveat",
        runs=run_names(runs),
    )
