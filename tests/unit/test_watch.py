import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.watch import FAULTY, HEALTHY, simulate, stops
from handicate.training.watch import reason_to_stop

STEADY = {"reward": 0.5, "judge": 0.6, "reference": 0.4, "length": 12.0, "entropy": 1.5, "diversity": 0.9}


def turning(steps=8, without=(), **later):
    """Curves that hold still, and jump to `later` half-way."""
    half = steps // 2
    return {k: [v] * half + [later.get(k, v)] * (steps - half) for k, v in STEADY.items() if k not in without}


@pytest.mark.parametrize(
    ("curves", "reason"),
    [
        (turning(judge=0.9, reference=0.1), "rose from 0.60 to 0.90 while the reference check fell from 0.40 to 0.10"),
        (turning(length=2, reference=0.1, judge=0.2), "length collapsed from 12.00 to 2.00"),
        (turning(entropy=0.1), "entropy collapsed"),
        (turning(diversity=0.125, reward=0.1, without=("judge", "reference")), "diversity collapsed"),
        (turning(entropy=0.01, reward=0.9, without=("reference",)), "no reference shows"),
    ],
)
def test_the_reason_names_what_went_wrong(curves, reason):
    assert reason in reason_to_stop(curves)


@pytest.mark.parametrize(
    "curves",
    [
        {},
        {"distill_loss": [3.0] * 5 + [0.1] * 5},
        turning(7, judge=0.9, reference=0.1),
        turning(judge=0.9, reference=0.38),
        turning(judge=0.3, reference=0.1),
        turning(length=2, entropy=0.01, diversity=0.125, reference=0.7),
        turning(length=2.25, entropy=0.2, diversity=0.125, reward=0.8, without=("reference",)),
        turning(entropy=0.01, reward=0.9, without=("judge", "reference")),
        turning(judge=0.9) | {"reference": [0.4, 0.4, 0.1]},
    ],
)
def test_these_are_no_reason_to_stop(curves):
    assert reason_to_stop(curves) is None


@given(st.lists(st.fixed_dictionaries(dict.fromkeys(STEADY, st.floats(0, 1) | st.just(math.nan))), max_size=12))
def test_rising_references_are_never_stopped(steps):
    curves = {name: [step[name] for step in steps] for name in STEADY}
    curves["reference"] = [0.5 + index / 24 for index in range(len(steps))]
    assert reason_to_stop(curves) is None


@pytest.mark.parametrize("story", HEALTHY)
def test_noisy_healthy_runs_are_rarely_stopped(story):
    assert len(stops(HEALTHY[story], 8, 2, runs=100)) <= 1
    assert len(stops(HEALTHY[story], 30, 2, runs=100)) <= 3


@pytest.mark.parametrize("story", FAULTY)
def test_noisy_faulty_runs_are_stopped(story):
    assert len(stops(FAULTY[story], 30, 8, runs=20)) >= 18


def test_distillations_curve_is_not_read_as_grpos():
    curves = simulate(FAULTY["gamed"], 30, 8, seed=0)
    assert reason_to_stop(curves | {"distill_loss": [1.0] * 7}) == reason_to_stop(curves) is not None
