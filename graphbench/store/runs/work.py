"""What a stored run keeps of its agent's work, for grading it again."""

import re

from graphbench.model import hashes, limits
from graphbench.model.blame import Cause
from graphbench.model.errors import GraphbenchError
from graphbench.model.record import RunRecord, is_graded
from graphbench.model.task import Oracle
from graphbench.store.files.reading import read_bytes
from graphbench.store.named_files import file_hashes
from graphbench.store.runs.records import StoredRun
from graphbench.store.runs.transcripts import read_transcript
from graphbench.store.settings import changed_since_run
from graphbench.store.stored_round import StoredRound
from graphbench.transcripts.neutral import Call

MARK_IN_A_DIFF = re.compile(rb"\$(\w+)\[hidden(?: \d+)?\]")


def prompt_hash(stored: StoredRound, task: str) -> str:
    corpus, scripts = stored.corpus_of(task), file_hashes(stored.setup_files(task), stored.study_path)
    return hashes.prompt_hash(stored.tasks[task], corpus.setup if corpus else (), scripts)


def why_not_gradable(stored: StoredRound, run: StoredRun, record: RunRecord) -> str | None:
    """Against the task as it is now. `record` is the run's, with any new grade."""
    task = stored.tasks.get(run.key.task)
    if not is_graded(record) and not record.grading_failed:
        return "the run ended in an error"
    if task is None or task.oracle is None:
        return "the task or its oracle is absent"
    if record.prompt_hash not in (None, prompt_hash(stored, task.task_id)):
        return "the task's prompt or corpus has changed, so the run did another task"
    if (task.oracle.reads_files or task.oracle.judged) and task.may_edit:
        if run.diff_path is None:
            return "the run has no stored diff"
        if record.diff_omits:
            return "the run's diff leaves some files out"
    if is_hidden_from(task.oracle, record, _readable_diff(run)):
        return "a variable's value was hidden in the stored answer, calls or diff"
    if task.oracle.reads_files and any(name == "commit" for name, _, _ in changed_since_run(stored, record)):
        return "the corpus's commit has changed"
    return None if run.transcript_path else "no transcript holds the answer"


def is_hidden_from(oracle: Oracle | None, record: RunRecord, diff: bytes | None) -> bool:
    """Whether it grades a part that lost a value. Today's value may not be the one that the run had."""
    hidden = record.hidden_in or ()
    if "answer" in hidden or ("calls" in hidden and oracle and oracle.scores_calls):
        return True
    added = (line for line in (diff or b"").split(b"\n") if line.startswith(b"+"))
    return bool(oracle and oracle.reads_files) and any(map(MARK_IN_A_DIFF.search, added))


def _readable_diff(run: StoredRun) -> bytes | None:
    try:
        return stored_diff(run)
    except GraphbenchError:  # whoever grades it meets the same error, and reports it
        return None


def stored_answer(run: StoredRun) -> str | None:
    """The text that was graded. None when no transcript holds it."""
    if run.transcript_path is None:
        return None
    transcript = read_transcript(run.transcript_path, run.record.dialect)
    if transcript.answer is not None and run.record.cut_short == Cause.TURNS.value:
        return ""  # it came after the call that went over the limit
    if transcript.answer is None and (run.record.timed_out or run.record.cut_short):
        return transcript.last_words or ""
    return transcript.answer


def stored_calls(run: StoredRun) -> list[Call] | None:
    """None when its agent did not report them."""
    if run.transcript_path is None or run.record.tool_calls is None:
        return None
    return read_transcript(run.transcript_path, run.record.dialect).calls


def stored_diff(run: StoredRun) -> bytes | None:
    return read_bytes(run.diff_path, 2 * limits.DIFF_BYTES) if run.diff_path else None  # CRLF adds to it
