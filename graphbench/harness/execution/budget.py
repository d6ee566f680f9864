"""All that a round has spent, over every command, against its `budget_usd`."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from graphbench.model.errors import GraphbenchError
from graphbench.model.prices import run_cost
from graphbench.model.record import RunRecord
from graphbench.store.files.writing import writing
from graphbench.store.runs.records import read_record
from graphbench.store.runs.staging import ATTEMPTS_FOLDER
from graphbench.store.stored_round import StoredRound

FOLDER = "_spending"

Purpose = Literal["run", "probe", "grading", "mining"]


class _Payment(NamedTuple):
    purpose: Purpose
    cost_usd: float | None


class Budget:
    """Records do not hold probes or regrades, so each command notes what it pays in a file of its own.

    A run that is in no such file counts by its record.
    """

    def __init__(self, stored: StoredRound, *, is_scratch: bool = False) -> None:
        """What goes to a scratch folder is no spending of the round's, and has the whole budget."""
        self.limit_usd = stored.config.budget_usd
        self._prices = stored.config.prices
        self._folder = None if is_scratch or stored.frozen else stored.runs_path / FOLDER
        self._own_name = f"{secrets.token_hex(6)}.jsonl"
        self._read_to: dict[Path, int] = {}
        self._payments: dict[str, _Payment] = {}
        for name, record in _paid_records(stored) if self._folder else ():
            self._payments[record.nonce or name] = _Payment("run", self._cost_of(record))

    @property
    def spent_usd(self) -> float:
        """A run that gave no cost, as one that was cut off, counts as a mean one."""
        self._catch_up()
        payments = self._payments.values()
        unknown = sum(one == ("run", None) for one in payments)
        return sum(one.cost_usd or 0 for one in payments) + unknown * (self._mean("run") or 0)

    def add_attempt(self, record: RunRecord, purpose: Purpose) -> None:
        if _is_paid(record):
            self.add(purpose, self._cost_of(record), record.nonce)

    def add(self, purpose: Purpose, cost_usd: float | None, name: str | None = None) -> None:
        name = name or secrets.token_hex(16)
        self._payments[name] = _Payment(purpose, cost_usd)
        if self._folder and cost_usd:
            line = json.dumps({"id": name, "purpose": purpose, "cost_usd": cost_usd})
            with writing(self._folder):
                self._folder.mkdir(parents=True, exist_ok=True)
                with open(self._folder / self._own_name, "a") as file:
                    file.write(f"{line}\n")

    def reason_to_stop(self, running: int = 0, purpose: Purpose = "run") -> GraphbenchError | None:
        """Why one more may not start, if it and the `running` ones would each cost the mean so far."""
        if self.limit_usd is None:
            return None
        spent, mean = self.spent_usd, self._mean(purpose)
        # Rounded, or ten runs at $0.10 would not fit in $1. Until a cost is known, runs go one by one.
        left = round(self.limit_usd - spent - (running + 1) * (mean or 0), 9)
        if (left >= 0 and mean) or (left > 0 and (mean == 0 or not running or purpose != "run")):
            return None
        more = f", and one more {purpose} costs about ${mean:,.2f}" if mean else ""
        return GraphbenchError(
            f"the round has spent ${spent:,.2f} of its budget of ${self.limit_usd:,.2f}{more}",
            remedy="To go on, raise `budget_usd` in round.yaml.",
        )

    def _mean(self, purpose: Purpose) -> float | None:
        costs = [cost for kind, cost in self._payments.values() if kind == purpose and cost is not None]
        return fmean(costs) if costs else None

    def _cost_of(self, record: RunRecord) -> float | None:
        cost = run_cost(record, self._prices)
        return record.judge_cost_usd if cost is None and record.scripted else cost

    def _catch_up(self) -> None:
        """Another command may be spending beside this one."""
        for path in self._folder.glob("*.jsonl") if self._folder else ():
            if os.path.getsize(path) == (start := self._read_to.get(path, 0)):
                continue
            data = path.read_bytes()[start:]
            self._read_to[path] = start + data.rfind(b"\n") + 1
            for line in filter(bytes.strip, data.split(b"\n")[:-1]):
                try:
                    entry = json.loads(line)
                    self._payments[entry["id"]] = _Payment(entry["purpose"], float(entry["cost_usd"]))
                except (ValueError, LookupError, TypeError):
                    remedy = "Restore the file from version control, or remove that line."
                    raise GraphbenchError(
                        f"{line[:60]!r} is not a payment", path=path, remedy=remedy
                    ) from None


def _is_paid(record: RunRecord) -> bool:
    """Not an import, the scripted agent with no judge, or an error before any model answered."""
    if record.source or (record.scripted and record.judge_cost_usd is None):
        return False
    return record.outcome != "error" or bool(
        record.cost_usd or record.total_tokens or record.tool_calls or record.timed_out
    )


def _paid_records(stored: StoredRound) -> Iterator[tuple[str, RunRecord]]:
    """With excluded runs and earlier attempts. Another round paid for those that are reused."""
    for run in stored.all_runs:
        if run.reused:
            continue
        found = {run.path: run.original}
        tries = (
            (run.path.parent / ATTEMPTS_FOLDER).glob(f"{run.key.seed}.*[0-9].json")
            if run.original.attempts != 1
            else ()
        )
        for path in tries:
            with suppress(GraphbenchError):  # then only its line, if it has one, tells of it
                found[path] = read_record(path, run.key)
        yield from ((str(path), record) for path, record in found.items() if _is_paid(record))
