"""Work without agents, spread over a pool."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from graphbench.harness.execution.job import A, R, Work
from graphbench.harness.execution.pool import Pool
from graphbench.harness.planning.corpora import corpus_folder
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import SweepInputs
from graphbench.harness.processes.programs import is_local, variables_read
from graphbench.model.config import RoundConfig
from graphbench.model.settings import Provider
from graphbench.store import layout
from graphbench.store.git import ask_git
from graphbench.store.layout import repository_root
from graphbench.store.stored_round import StoredRound


def grading_inputs(stored: StoredRound, corpus: Snapshot, judge: Provider | None = None) -> SweepInputs:
    """For a pool that runs no agent, and so no server or arm. `judge` stands in for the round's."""
    config, study = stored.config, stored.study_path
    judge = judge or config.judge
    words = [*filter(is_local, judge.command if judge else ())]
    listed = (*config.sandbox.read, *config.sandbox.write) if config.sandbox else ()
    words += [word for word in listed if not word.startswith(("/", "~"))]
    corpora = {one.path: one for one in (config.corpus, *map(stored.corpus_of, stored.tasks)) if one}
    folders = {study, *(corpus_folder(stored, one) for one in corpora.values())}
    repositories = {top for top in map(repository_root, folders) if (top / ".git").exists()}
    checkouts = {one for top in repositories for one in (top, *_worktrees(top))}
    folders |= {top for top in checkouts if not Path.home().is_relative_to(top)}
    rounds = {
        stored.path,
        *(one for each in layout.benchmark_paths(study) for one in layout.round_paths(each)),
    }
    answers = [one / name for one in rounds for name in ("tasks", "runs")]
    answers += filter(Path.is_dir, (top / ".git" for top in checkouts))
    return SweepInputs(
        corpus,
        {},
        stored.tool_names,
        {word: os.path.normpath(stored.path / word) for word in words},
        round_path=str(stored.path),
        corpus_states=len(
            {(stored.corpus_of(task), *stored.setup_files(task).values()) for task in stored.tasks}
        ),
        hidden=tuple(sorted(map(os.path.realpath, folders))),
        answers=tuple(map(os.path.realpath, answers)),
        sandbox=config.sandbox,
        env=config.env,
        prices=config.prices,
        key_names=_variables_read(config),
        metric_names=tuple(config.metrics),
    )


def _worktrees(top: Path) -> Iterator[Path]:
    """Each has the study and the fixes too, and the main one has their history."""
    lines = ask_git(top, "worktree", "list", "--porcelain").split("\n")
    listed = (Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree "))
    return filter(os.path.isdir, listed)


def _variables_read(config: RoundConfig) -> tuple[str, ...]:
    servers = config.servers.values()
    owners = (config, config.judge, *config.providers.values(), *config.arms.values(), *servers)
    texts = [value for owner in owners if owner for value in owner.env.values()]
    texts += [text for one in servers for text in (one.url or "", *one.headers.values())]
    texts += [one.base_url or "" for one in (config.judge, *config.providers.values()) if one]
    return tuple(dict.fromkeys(variables_read(*texts)))


def in_order(pool: Pool, work: Work[A, R], arguments: Iterable[A]) -> Iterator[R]:
    """Each result in turn. An argument may hold a commit's files, so it is made only when there is room."""
    running: deque[Future[R]] = deque()
    for argument in arguments:
        running.append(pool.call(work, argument))
        while len(busy := [future for future in running if not future.done()]) >= pool.size:
            wait(busy, return_when=FIRST_COMPLETED)
        while running and running[0].done():
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
