"""What `graphbench tasks mine` asks and prints."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

import click

from graphbench.cli.output import note
from graphbench.harness.mining.dropping import likely_cause
from graphbench.harness.mining.miner import Miner, Tried
from graphbench.harness.providers.settings import resolve_provider
from graphbench.model.errors import GraphbenchError, WrongCallError, display_path
from graphbench.model.settings import Provider
from graphbench.model.words import counted, duration, joined
from graphbench.store.stored_round import StoredRound


def choose_writer(stored: StoredRound, name: str, limit: int | None, *, yes: bool) -> Provider:
    writer = resolve_provider(stored, name)
    if writer.kind == "scripted":
        raise WrongCallError("--rewrite-with: the scripted agent is no model", remedy="Name a real provider.")
    most = f"at most {limit:,}" if limit else "with no --limit"
    question = f"Send each kept commit's diff to {writer.model or name}, and pay for one call each ({most})?"
    try:
        if yes or click.confirm(question, err=True):
            return writer
    except click.Abort:
        note("")
    raise WrongCallError("nothing was mined or spent", remedy="--yes calls the model without asking.")


def run_miner(
    stored: StoredRound, miner: Miner, limit: int | None, jobs: int | None, writer: Provider | None
) -> None:
    if miner.is_shallow:
        note(
            f"warning: this is a shallow clone, with {counted(miner.total, 'commit')} to try. "
            "`git fetch --unshallow` gets the rest."
        )
    started, remembered = time.monotonic(), set(miner.log.commits)
    seen: list[Tried] = []
    try:
        with closing(miner.mine(limit, jobs, writer)) as commits:
            for tried in commits:
                seen.append(tried)
                _show_progress(seen, miner.total)
    except KeyboardInterrupt:
        note("Interrupted. The tasks made so far are kept, and the same command resumes.")
        raise click.exceptions.Exit(130) from None
    new = sum(bool(tried.kept) for tried in seen)
    had = f" The round had {counted(len(miner.known), 'mined task')} already." if miner.known else ""
    click.echo(
        f"Made {counted(new, 'task')} in {display_path(stored.path / 'tasks')} from {len(seen):,} of "
        f"{counted(miner.total, 'commit')}, in {duration(time.monotonic() - started)}.{had}"
    )
    _explain_dropped(seen)
    if skipped := sum(tried.commit.id in remembered for tried in seen):
        log = display_path(miner.log.path)
        click.echo(f"{skipped:,} dropped earlier, and not tested again. To test them, delete {log}.")
    if not new and not miner.known:
        raise GraphbenchError(
            "no commit gave a task", remedy="See the reasons above, and `graphbench tasks mine --help`."
        )
    _warn_of_kept(seen)
    if new and miner.writer:
        cost = miner.writer.cost_usd
        price = "at a cost that it did not report" if cost is None else f"for ${cost:,.2f}"
        click.echo(f"A model wrote the prompts, {price}. Read them before you sweep.")
    elif new:
        click.echo("Read the prompts before you sweep: a commit message may give the fix away.")


def _show_progress(seen: Sequence[Tried], total: int) -> None:
    """Of the latest commit, if its tests were read or run."""
    tried = seen[-1]
    if not tried.kept and tried.detail is None:
        return
    result = f"dropped, as it {tried.dropped.value}" if tried.dropped else "kept"
    note(f"[{len(seen)}/{total}] {tried.commit.id[:7]} {tried.commit.subject[:60]}: {result}")
    # At once, since a wrong --test fails on every commit of a long history.
    if tried.detail and not any(one.dropped == tried.dropped and one.detail for one in seen[:-1]):
        note(f"    {tried.detail}")


def _explain_dropped(seen: Sequence[Tried]) -> None:
    counts = Counter(tried.dropped for tried in seen if tried.dropped)
    if counts:
        click.echo(f"Dropped {counted(counts.total(), 'commit')}:")
    is_fruitless = not any(tried.task for tried in seen)
    for why, count in counts.most_common():
        click.echo(f"{count:>6,}  {why.value}")
        said = next(tried.detail for tried in seen if tried.dropped is why)
        if is_fruitless and (cause := likely_cause(why, said or "")):
            click.echo(f"{'':8}{cause}")


def _warn_of_kept(seen: Sequence[Tried]) -> None:
    kept = [tried.kept for tried in seen if tried.kept]
    for one in (one for one in kept if one.weaknesses):
        note(f"warning: {one.name} may say too little: {'; '.join(one.weaknesses)}")
    warnings = {
        "exit-code-only: the command wrote no JUnit report to {junit}, so any exit 0 passes": [
            one.name for one in kept if not one.cmd["must_pass"]
        ],
        "these Git LFS files are not fetched (`git lfs fetch --all`), so the tasks exclude them": sorted(
            {path for one in kept for path in one.pointers}
        ),
    }
    for text, names in warnings.items():
        if names:
            note(f"warning: {text}: {joined(names, most=10)}")
