"""The curves that training records."""

from handicate.training.state import MAX_POINTS, TrainingState


def test_a_stages_curves_stay_in_step():
    state = TrainingState()
    state.record("first", {"loss": 9.0})
    for metrics in ({"reward": 1}, {"reward": 2, "entropy": 5}, {"reward": 3}):
        state.record("second", metrics)
    assert state.ledger_curves() == {"loss": [9.0], "reward": [1, 2, 3], "entropy": [5, 5, 5]}
    assert [state.steps_taken(stage) for stage in ("first", "second", "third")] == [1, 3, 0]


def test_the_ledger_gets_short_curves():
    state = TrainingState(curves={"stage": {"a": [0.0, 1.0] * MAX_POINTS, "b": [3.0]}})
    assert state.ledger_curves() == {"a": [0.5] * MAX_POINTS, "b": [3.0]}
