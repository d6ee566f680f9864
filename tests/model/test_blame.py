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
        ("server_error API Error: No internet route (ENETUNREACH)", Cause.NETWORK),
        ("OSError: [Errno 122] Disk quota exceeded", Cause.DISK),
        ("Reached maximum number of turns (30)", Cause.TURNS),
        ("You've hit your message limit", Cause.QUOTA),
        ("API Error: 429 call limit exceeded", Cause.RATE_LIMIT),
        ("Command failed: claude --max-turns 30", None),
        ("error_max_turns", Cause.TURNS),
        ("ContextWindowExceededError", Cause.CONTEXT),
        ("API Error: 400 prompt is too long: 210000 tokens", Cause.CONTEXT),
        ('Traceback:\n  File "rate_limit.py", line 3\n    rate_limit()\nKeyError: 429', None),
        ("FAILED tests/api.py::limits - HTTP 429: quota exceeded\n1 failed", None),
        ("AssertionError: expected 401 Unauthorized", None),
        ("error: patch failed: src/rate_limit.py:12", None),
        ("FAILED test_a\nAPI Error: 529", Cause.RATE_LIMIT),
        ('{"type":"rate_limit_event","rate_limit_info":{"status":"allowed"}}', None),
        ("TypeError: run() got an unexpected keyword argument 'max_turns'", None),
        ("failed to solve: DeadlineExceeded: context deadline exceeded", Cause.NETWORK),
        ("Rate limit exceeded for long context requests", Cause.RATE_LIMIT),
        ("API Error: 429 output tokens per minute exceeded", Cause.RATE_LIMIT),
        ("API Error: 500 the request exceeds the available context size", Cause.CONTEXT),
        ("Budget has been exceeded! Current cost: 10.2, Max budget: 10", Cause.QUOTA),
        ("The input token count (1200000) exceeds the maximum number of tokens allowed", Cause.CONTEXT),
        ("Connection timed out", Cause.NETWORK),
    ],
)
def test_an_error_is_recognised_by_its_text(error, cause):
    assert cause_of(error) is cause


def test_the_outcome_follows_whose_fault_it_was():
    assert [outcome_of(Cause.TIME, passed) for passed in (True, False, None)] == ["pass", "fail", "fail"]
    assert outcome_of(Cause.QUOTA, passed=False) == "error"
    assert outcome_of(Cause.INVALIDATED, passed=True) is None
