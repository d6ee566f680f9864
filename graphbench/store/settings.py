"""The one comparison of settings: those that a run had, against those that it should have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from graphbench.model import hashes
from graphbench.model.record import RunRecord
from graphbench.model.settings import Provider
from graphbench.store.stored_round import StoredRound

Setting = Literal["commit", "corpus", "task", "model", "setup", "launch", "judge"]

_COMMIT = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True, slots=True)
class RunSettings:
    """None is unknown, and agrees with anything."""

    commit: str | None = None
    corpus: str | None = None
    """The hash of its files."""
    task: str | None = None
    model: str | None = None
    setup: str | None = None
    """The hash of the arm, and of the provider's kind, effort and options."""
    launch: str | None = None
    judge: str | None = None
    """Only a sweep knows the judge's defaults, so it fills this in."""

    def differences(self, other: "RunSettings") -> Iterator[tuple[Setting, str, str]]:
        """Each setting in which they differ, with this value and the other's."""
        for name in get_args(Setting):
            ours, theirs = getattr(self, name), getattr(other, name)
            if not ours or not theirs:
                continue
            shortest = min(len(ours), len(theirs)) if name == "commit" else None  # it may be abbreviated
            if ours[:shortest] != theirs[:shortest]:
                yield name, ours, theirs


def recorded_settings(record: RunRecord) -> RunSettings:
    return RunSettings(
        commit=(record.corpus_commit or "").lower(),
        corpus=record.corpus_hash,
        task=record.task_hash,
        model=record.requested_model,
        setup=record.setup_hash,
        launch=record.launch_hash,
        judge=record.judge_hash,
    )


def planned_settings(stored: StoredRound, record: RunRecord, provider: Provider | None = None) -> RunSettings:
    """What round.yaml and the task give for this run today. A sweep passes its `provider`, filled in."""
    written = stored.config.providers.get(record.provider)
    if provider is None:
        # Only the harness knows the defaults, and the record has them.
        provider = written or Provider()
        filled = {"kind": provider.kind or record.provider_kind, "effort": provider.effort or record.effort}
        provider = provider.model_copy(update=filled)
    if arm := stored.plan.given.get(record.arm):
        provider = arm.applied_to(record.provider, provider)
    corpus = stored.corpus_of(record.task_id)
    pinned = (corpus.commit or "").lower() if corpus else ""
    is_known = record.arm in stored.plan.given and stored.arm_file_hashes.get(record.arm, {}) is not None
    return RunSettings(
        commit=pinned if _COMMIT.fullmatch(pinned) else None,
        task=stored.task_hashes.get(record.task_id),
        model=provider.model,
        setup=stored.setup_hash(provider, record.arm) if is_known else None,
        launch=hashes.launch_hash(written) if written else None,
    )


def changed_since_run(stored: StoredRound, record: RunRecord) -> Iterator[tuple[Setting, str, str]]:
    """Each setting that differs, with the run's value and today's."""
    return recorded_settings(record).differences(planned_settings(stored, record))
