"""What the explorer searches besides names: reasons, answers, and calls' arguments and errors."""

from collections.abc import Iterator

from graphbench.site.runs import text
from graphbench.site.runs.packing import packed
from graphbench.site.runs.views import RoundView
from graphbench.store.runs.call_texts import unpack_texts
from graphbench.store.runs.records import StoredRun

_LONGEST = 10_000
"""Characters searched of a reason or an answer."""


def search_block(view: RoundView, start: int, stop: int) -> bytes:
    """One text for each of those runs. It comes from their digests, so no transcript is read again."""
    texts = ("\n".join(dict.fromkeys(filter(None, _texts(view, run)))) for run in view.ordered[start:stop])
    return packed([one.encode(errors="replace").decode() for one in texts])


def _texts(view: RoundView, run: StoredRun) -> Iterator[str]:
    record, redactor = run.record, view.addresses.redactor
    digest = view.digest(run)
    said = [run.excluded.reason if run.excluded else None, view.short_reason(run)]
    if view.transcripts and record.outcome != "pass":
        said += [record.diagnostic, record.grader_output]
        said += (f"{one.name} {one.evidence or ''}" for one in record.checks or () if not one.passed)
        said += (one.reason for one in (record.criteria or {}).values() if not one.met)
    said.append(digest.answer if digest else None)
    yield from (text.clean(one, redactor)[:_LONGEST] for one in said if one)
    yield from unpack_texts(digest.call_texts, redactor) if digest else ()
