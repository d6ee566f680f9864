import pytest

from graphbench.model.blame import Cause, cause_of, outcome_of


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        ("litellm.RateLimitError: slow down", Cause.RATE_LIMIT),
        ("API Error: 529", Cause.RATE_LIMIT),
        ("Error code: 429 - You exceeded your current quota", Cause.QUOTA),
        ("Invalid API key · Please run /login", Cause.LOGIN),
        ("connect ECONNREFUSED 127.0.0.1:1", Cause.NETWORK),
        ("OSError: [Errno 122] Disk quota exceeded", Cause.DISK),
        ("Reached maximum number of turns (30)", Cause.TURNS),
        ("You've hit your message limit", Cause.QUOTA),
        ("API Error: 429 call limit exceeded", Cause.RATE_LIMIT),
        ("Command failed: claude --max-turns 30", None),
        ("error_max_turns", Cause.TURNS),
        ("ContextWindowExceededError", Cause.CONTEXT),
        ("API Error: 400 prompt is too long: 210000 tokens", Cause.CONTEXT),
        ('Traceback:\n  File "rate_limit.py", line 3\n    rate_limit()\nKeyError: 429', None),
    ],
)
def test_an_error_is_recognised_by_its_text(error, cause):
    assert cause_of(error) is cause


def test_the_outcome_follows_whose_fault_it_was():
    assert [outcome_of(Cause.TIME, passed) for passed in (True, False, None)] == ["pass", "fail", "fail"]
    assert outcome_of(Cause.QUOTA, passed=False) == "error"
    assert outcome_of(Cause.INVALIDATED, passed=True) is None
