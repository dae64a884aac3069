"""Ordering by turns."""

from hypothesis import given
from hypothesis import strategies as st

from handicate.ordering import by_turns


def test_items_of_one_turn_keep_their_order():
    assert by_turns(["b1", "b2", "a1", "b3", "c1", "a2"], lambda item: item[0]) == ["b1", "a1", "c1", "b2", "a2", "b3"]


@given(st.lists(st.integers(0, 9)))
def test_every_key_comes_before_any_comes_again_and_nothing_is_lost(numbers):
    ordered = by_turns(numbers, lambda number: number)
    assert sorted(ordered) == sorted(numbers)
    assert set(ordered[: len(set(numbers))]) == set(numbers)
