from graphbench.importers.reasons import error_line, judge_line, log_line


def test_a_test_log_gives_the_test_that_failed():
    log = "Installing…\nE   assert 1 == 2\n\x1b[31mFAILED a.py::test_x - assert 1 == 2\x1b[0m\n"
    log += "FAILED a.py::test_y\n"
    assert log_line(f"{log}== 2 failed ==\nCleaning up") == "FAILED a.py::test_x - assert 1 == 2 (and 1 more)"
    assert log_line("reward: 0\n0 errors") is None


def test_a_judge_gives_its_conclusion():
    preamble = "Let me analyze this step by step. It may not be easy.\n" * 20
    explanation = (
        f"{preamble}\n**Conclusion:**\nThe answer is long. It omits the port. That is all.\n\nGRADE: I"
    )
    assert judge_line(explanation, passed=False) == "It omits the port."


def test_an_error_loses_its_stack_trace():
    assert error_line('Traceback (most recent call last):\n  File "a.py"\nKeyError: 3') == "KeyError: 3"
    assert error_line("Error: no such model\n    at call (a.js:1:2)") == "Error: no such model"
