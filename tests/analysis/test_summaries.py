"""The quick ways of computing a metric, against doing it the slow way."""

import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphbench.analysis.measuring.frame import Frame
from graphbench.analysis.measuring.metrics import METRICS, Groups, select
from graphbench.analysis.measuring.summaries import Resampled

NAMES = ("runs", "pass_rate", "median_total_tokens", "p90_total_tokens", "total_tokens", "tokens_per_success")
RUNS = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from("tuvw"), st.booleans(), st.none() | st.integers(0, 30)),
    max_size=50,
)


def frame_of(runs):
    return Frame.of(["arm", "task"], ["passed", "total_tokens", "counted"], [(*run, 1) for run in runs])


def slowly(runs):
    if not runs:
        return dict.fromkeys(NAMES)
    passes, tokens = sum(run[2] for run in runs), [run[3] for run in runs if run[3] is not None]
    total = sum(tokens) if len(tokens) == len(runs) else None
    p90 = statistics.quantiles(tokens, n=10)[-1] if len(tokens) >= 10 else max(tokens, default=None)
    median = statistics.median(tokens) if tokens else None
    per_success = total / passes if passes and total is not None else None
    return dict(zip(NAMES, (len(runs), passes / len(runs), median, p90, total, per_success), strict=True))


@settings(max_examples=150)
@given(RUNS)
def test_each_group_and_each_group_without_a_task(runs):
    groups = Groups(frame_of(runs), ["arm"])
    assert groups.keys == sorted({run[:1] for run in runs})
    for name in NAMES:
        expected = {(arm,): slowly([run for run in runs if run[0] == arm])[name] for arm, *_ in runs}
        assert groups.values(name) == expected
        expected = {
            (arm, task): slowly([run for run in runs if run[0] == arm and run[1] != task])[name]
            for arm, task, *_ in runs
        }
        assert groups.values_without_each_task(name) == expected


@settings(max_examples=60)
@given(RUNS.filter(bool), st.lists(st.integers(1, 3), min_size=4, max_size=4), st.integers(0, 3))
def test_a_resample_equals_repeating_its_tasks(runs, counts, absent):
    tasks = sorted({run[1] for run in runs})
    times = {task: 0 if 0 < n == absent else counts[n] for n, task in enumerate(tasks)}
    resampled = Resampled(frame_of(runs), np.array([list(times.values())]))
    for name, value in slowly([run for run in runs for _ in range(times[run[1]])]).items():
        expected = np.nan if value is None else value
        assert METRICS[name].compute(resampled).item() == pytest.approx(expected, nan_ok=True)


def test_a_sum_of_dollars_is_exact_in_any_order():
    for costs in ([0.1] * 10, [1e15, 0.25, -1e15, 0.75]):
        frame = Frame.of(["arm"], ["cost_usd", "counted"], [("a", cost, 1) for cost in costs])
        assert Groups(select(frame, {"arm": "a"})).values("cost_usd") == {(): 1.0}
