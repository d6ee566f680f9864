"""Trying each commit that changes both source and tests, and keeping as tasks those that verify."""

import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from functools import cached_property

from graphbench.harness.execution.batches import grading_inputs, in_order
from graphbench.harness.execution.budget import Budget
from graphbench.harness.execution.grader import grade_again
from graphbench.harness.execution.judging import Judge
from graphbench.harness.execution.pool import open_pool
from graphbench.harness.execution.workspace import StepError
from graphbench.harness.mining import prompts
from graphbench.harness.mining.candidates import Candidate, CandidateReader, MiningOptions, diff_of
from graphbench.harness.mining.dropping import Dropped, DroppedLog, likely_cause
from graphbench.harness.mining.history import Commit, count_commits, is_shallow, read_commits
from graphbench.harness.mining.outcomes import Finding, examine
from graphbench.harness.planning.corpora import resolve_commit
from graphbench.harness.planning.corpus import Snapshot
from graphbench.harness.planning.inputs import Submission, SweepInputs
from graphbench.harness.preflight.task_checks import unknown_program
from graphbench.harness.preflight.verification import Trial, try_task
from graphbench.harness.processes.scope import ShouldStop
from graphbench.model import hashes
from graphbench.model.errors import GraphbenchError, WrongCallError
from graphbench.model.settings import Provider
from graphbench.model.task import MINED_FROM
from graphbench.model.words import joined
from graphbench.store.git import GitError
from graphbench.store.stored_round import StoredRound
from graphbench.store.task_writing import require_open, write_task

_PATIENCE_SECONDS = 60
_ALIKE = 6
"""So many dropped for one reason, before any is kept, point at the command and not at the commits."""


@dataclass(frozen=True)
class Tried:
    commit: Commit
    task: str | None = None
    """The id of its task, if it has one."""
    kept: Candidate | None = None
    """For a task that is new."""
    dropped: Dropped | None = None
    detail: str | None = None
    """What its tests or setup said. None if they were not run."""


class Miner:
    def __init__(
        self, stored: StoredRound, options: MiningOptions, since: str | None, until: str | None
    ) -> None:
        require_open(stored)
        if not options.test.strip():
            raise WrongCallError(
                "--test is empty", remedy='Give a command, such as "python -m pytest {files}".'
            )
        has_setup = options.setup or (stored.config.corpus and stored.config.corpus.setup)
        if not has_setup and (program := unknown_program(options.test)):
            raise WrongCallError(
                f"--test: there is no {program} here", remedy="Install it, or give its path."
            )
        self._stored, self._options, self._reader = stored, options, CandidateReader(stored, options)
        self._root = self._reader.source.root
        self._revisions = self._range(since, until)
        origins = ((name, (task.model_extra or {}).get(MINED_FROM)) for name, task in stored.tasks.items())
        self.known = {commit: name for name, commit in origins if isinstance(commit, str)}
        """The round's mined tasks, by commit."""
        self.total = count_commits(self._root, self._revisions)
        self.is_shallow = is_shallow(self._root)
        settings = stored.config.model_dump(mode="json", include={"corpus", "env", "sandbox"})
        self.log = DroppedLog(
            stored.path / "tasks" / ".dropped.json", hashes.fingerprint([astuple(options), settings])
        )
        self.writer: Judge | None = None

    def mine(
        self, limit: int | None, jobs: int | None, writer: Provider | None
    ) -> Generator[Tried, None, None]:
        """Each commit in turn. A task is written before it is given, so stopping at any point loses none."""
        wanted = self.total if limit is None else limit - len(self.known)
        if wanted <= 0:
            return
        inputs = grading_inputs(self._stored, Snapshot({}), writer)
        self.writer = Judge(writer, inputs, bool, self._options.timeout) if writer else None
        made, failures = 0, Counter[Dropped]()
        try:
            with closing(open_pool(inputs, jobs=jobs)) as pool:
                candidates = map(self._candidate, read_commits(self._root, self._revisions))
                for tried, found in in_order(pool, _try, candidates):
                    if found is None or tried.kept is None:
                        yield tried
                    elif found.dropped:
                        self.log.add(tried.commit.id, found.dropped)
                        yield (last := Tried(tried.commit, dropped=found.dropped, detail=found.detail))
                        failures[found.dropped] += 1
                        if not made and failures[found.dropped] == _ALIKE:
                            self._give_up(last)
                    else:
                        yield self._keep(tried.kept, found)
                        if (made := made + 1) == wanted:
                            return
        except GitError as error:
            remedy = "If this is a partial clone, fetch the rest."
            raise GraphbenchError(f"the history cannot be read ({error})", remedy=remedy) from error
        if not made and not self.known:
            self.log.keep_only(earlier=False)

    def _give_up(self, last: Tried) -> None:
        assert last.dropped
        if cause := likely_cause(last.dropped, last.detail or ""):
            self.log.keep_only(earlier=True)
            raise GraphbenchError(
                f"stopped, as no commit was kept and each of {_ALIKE} {last.dropped.value}",
                remedy=f"{cause} If the commits are at fault, go on with --until {last.commit.id[:7]}~.",
            )

    def _range(self, since: str | None, until: str | None) -> str:
        try:
            head = resolve_commit(self._root, "HEAD")
        except GitError as error:
            remedy = "Point `corpus.path` at a git repository that has commits."
            cause = f"the corpus has no history to make tasks from ({error})"
            raise self._stored.config_error(cause, "corpus", "path", remedy=remedy) from error
        last = self._resolve("--until", until) if until else head
        return f"{self._resolve('--since', since)}..{last}" if since else last

    def _resolve(self, flag: str, revision: str) -> str:
        try:
            return resolve_commit(self._root, revision)
        except GitError as error:
            remedy = "Give a commit, tag or branch, such as v1.2 or HEAD~50."
            if is_shallow(self._root):
                remedy = "This is a shallow clone: run `git fetch --unshallow --tags`."
            raise WrongCallError(f"{flag}: the corpus has no commit '{revision}'", remedy=remedy) from error

    def _candidate(self, commit: Commit) -> tuple[Tried, Submission | None]:
        if commit.id in self.known:
            return Tried(commit, self.known[commit.id]), None
        found = self.log.commits.get(commit.id) or self._reader.read(commit)
        if isinstance(found, Dropped):
            return Tried(commit, dropped=found), None
        if private := [need.name for need in found.needs(found.description) if need.is_private]:
            return Tried(commit, dropped=Dropped.PRIVATE, detail=joined(private, most=5)), None
        return Tried(found.commit, kept=found), self._reader.submission(found)

    def _keep(self, one: Candidate, found: Finding) -> Tried:
        named = {"must_pass": list(found.must_pass), "must_still_pass": list(found.must_still_pass)}
        one = replace(one, cmd={**one.cmd, **named})
        if self.writer:
            one = self._rewritten(one, self.writer)
        task, sources = one.task(one.needs(one.description)), one.cmd["files"]
        files = {sources[path]: file.data for path, file in one.tests.items()}
        programs = [sources[path] for path, file in one.tests.items() if file.kind == "program"]
        write_task(self._stored, task, files | {task["solution"]: one.solution}, programs)
        # The commit's files are let go, or a long history would fill the memory.
        return Tried(one.commit, one.name, kept=replace(one, before={}, source={}, tests={}, solution=b""))

    def _rewritten(self, one: Candidate, writer: Judge) -> Candidate:
        if stop := self._budget.reason_to_stop(0, "mining"):
            raise stop
        request = prompts.rewrite_request(one.description, one.solution, diff_of(one.before, one.tests))
        spent = writer.cost_usd or 0
        try:
            text = writer.ask(prompts.INSTRUCTIONS, request, prompts.SCHEMA, prompts.read_rewritten)
        except StepError as error:
            cause = f"--rewrite-with: no prompt was written for {one.commit.id[:7]} ({error.fault.reason})"
            raise GraphbenchError(cause, remedy="The same command resumes.") from error
        finally:
            self._budget.add("mining", writer.cost_usd and writer.cost_usd - spent)
        return replace(one, description=text, written_by=writer.model or "a model")

    @cached_property
    def _budget(self) -> Budget:
        return Budget(self._stored)


def _try(
    candidate: tuple[Tried, Submission | None], inputs: SweepInputs, should_stop: ShouldStop
) -> tuple[Tried, Finding | None]:
    tried, work = candidate
    if work is None or tried.kept is None:
        return tried, None
    started = time.monotonic()
    solved = grade_again(work, inputs, should_stop)
    if solved.outcome == "error" or solved.has_hung:
        return tried, examine(Trial(solved=(solved,)), tried.kept)
    # The bug may be a hang, which would otherwise cost the whole time limit.
    patience = max(_PATIENCE_SECONDS, round(10 * (time.monotonic() - started)))
    untouched = replace(work, diff=None, timeout_seconds=min(work.timeout_seconds, patience))
    first = Trial((grade_again(untouched, inputs, should_stop),), (solved,))
    found = examine(first, tried.kept)
    # Passing only without the fix is more likely chance than not, and further tries will say so.
    if found.dropped and (first.untouched[0].outcome, solved.outcome) != ("pass", "fail"):
        return tried, found
    more = try_task(work, inputs, should_stop)
    return tried, examine(Trial(first.untouched + more.untouched, first.solved + more.solved), tried.kept)
