"""The gate's rule: its error rates in simulation, the slice guard, the warning and the sealed split."""

import itertools
import json
import math
import random
from collections import Counter

import pytest
from helpers import user, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate import FORGETTING, HARMLESS, PROMOTION, World
from handicate.errors import InputError
from handicate.evaluation import statistics
from handicate.evaluation.rule import decide, decide_with_gaps
from handicate.evaluation.sealed import split
from handicate.evaluation.sensitivity import detectable, sensitivity
from handicate.evaluation.slices import slice_changes
from handicate.records import EvalItem, ItemScore


def sliced(group_size=None, **slices):
    return [
        ItemScore(
            id=f"{name}{n}",
            score=value,
            slice=None if name == "rest" else name,
            group=group_size and f"{name}{n // group_size}",
        )
        for name, values in slices.items()
        for n, value in enumerate(values)
    ]


def moved(down, up, items=100):
    """Answers in which `down` and `up` differ from HALF's."""
    return [0] * down + [1] * (50 - down) + [1] * up + [0] * (items - 50 - up)


HALF = moved(0, 0)


@pytest.fixture
def no_interval(monkeypatch):
    """The interval takes most of a decision's time, and has no say in it."""
    monkeypatch.setattr(statistics, "_bootstrap", lambda groups: (math.nan, math.nan))


@pytest.mark.parametrize("name", ["no gain", "no gain, 12 correlated groups"])
def test_improvement_keeps_at_most_one_no_gain_round_in_twenty(name, no_interval):
    assert PROMOTION[name].kept("improvement", 1000) <= 0.05


def test_improvement_keeps_four_in_five_rounds_that_gain_ten_points(no_interval):
    assert PROMOTION["a gain of 10 points"].kept("improvement", 1000) >= 0.8


def test_the_correlated_world_would_fool_a_test_that_ignored_groups(no_interval):
    def ungrouped(scores):
        return [one.model_copy(update={"group": None}) for one in scores]

    rounds = PROMOTION["no gain, 12 correlated groups"].rounds(200)
    assert (
        sum(decide(ungrouped(old), ungrouped(new), "improvement", 0).outcome == "kept" for old, new, _ in rounds) > 20
    )


@pytest.mark.parametrize("name", HARMLESS)
def test_the_slice_guard_rejects_at_most_a_tenth_of_harmless_rounds(name):
    assert HARMLESS[name].flagged(60_000 // HARMLESS[name].items) <= 0.1


@pytest.mark.parametrize("name", ["20 points lost on 1 slice of 3", "20 points lost on 1 slice of 3, 10 groups each"])
def test_the_slice_guard_finds_a_true_loss_of_twenty_points(name):
    assert FORGETTING[name].flagged(100) >= 0.9


@pytest.mark.parametrize("require", ["no-regression", "improvement"])
@pytest.mark.parametrize("others", [1, 19])
def test_twenty_points_lost_on_one_slice_reject_a_round_whose_mean_rose(require, others):
    names = [f"new{n}_" for n in range(others)]
    before = sliced(old=HALF, **dict.fromkeys(names, HALF))
    after = sliced(old=moved(23, 3), **dict.fromkeys(names, moved(2, 48)))
    decision = decide(before, after, require, 0)
    assert (decision.outcome, decision.delta > 0.1) == ("rejected", True)
    assert decision.reason.startswith("slice 'old' fell by 0.2 from the champion (p ")
    assert decide(before, after, require, 0.15).outcome == "kept"


def test_small_losses_that_add_up_are_caught_against_the_base_model():
    base, champion = sliced(old=HALF, new=HALF), sliced(old=moved(4, 0), new=moved(0, 10))
    candidate = sliced(old=moved(8, 0), new=moved(0, 20))
    assert decide(base, champion, "no-regression", 0, base).outcome == "kept"
    assert decide(champion, candidate, "no-regression", 0).outcome == "kept"
    assert "'old' fell by 0.08 from the base model" in decide(champion, candidate, "no-regression", 0, base).reason


def test_items_without_a_slice_are_guarded_as_one():
    decision = decide(sliced(rest=HALF, new=HALF), sliced(rest=moved(20, 0), new=moved(0, 40)), "no-regression", 0)
    assert "'(no slice)' fell" in decision.reason


def test_slices_too_small_to_be_significant_do_not_blunt_the_guard():
    tiny = [f"tiny{n}_" for n in range(500)]
    before = sliced(old=HALF, **{name: [n % 3 == 0] for n, name in enumerate(tiny)})
    after = sliced(old=moved(9, 1), **{name: [n % 3 != 0] for n, name in enumerate(tiny)})
    assert [change.slice for change in slice_changes(before, after, 0) if change.lost] == ["old"]


@pytest.mark.parametrize(
    ("old", "group_size", "lost"),
    [
        ([0] * 9 + [1] + [0] * 8 + [1] * 2 + [0] * 10, 10, True),
        ([0] * 10 + [1] * 20, 10, False),
        ([0] * 10 + [1] * 20, 30, True),
    ],
    ids=["three groups collapse", "one group of three does", "a single group is tested by item"],
)
def test_a_slice_of_few_groups(old, group_size, lost):
    before, after = sliced(group_size, old=[1] * 30, new=[0] * 30), sliced(group_size, old=old, new=[1] * 30)
    assert (decide(before, after, "no-regression", 0).outcome == "rejected") == lost


@pytest.mark.parametrize("broken", [[0.5] * 3, [0.5] * 3 + [math.nan], [0.5] * 3 + [-1e308]])
def test_a_missing_or_unusable_score_on_any_side_rejects(broken):
    for sides in set(itertools.permutations([0, 0, 1])):
        base, before, after = (sliced(a=broken if side else [0.5] * 4) for side in sides)
        decision = decide(before, after, "no-regression", 1, base)
        assert (decision.outcome, decision.delta) == ("rejected", None)
    assert decide([], [], "no-regression", 0).outcome == "rejected"


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=12), st.floats(0, 1))
def test_raising_the_tolerance_to_a_slices_loss_always_clears_it(pairs, tolerance):
    before, after = (sliced(2, a=side) for side in zip(*pairs, strict=True))
    (change,) = slice_changes(before, after, tolerance)
    assert 0 <= change.p_value <= 1
    assert not change.lost or change.delta < -tolerance


@pytest.mark.parametrize(("outcomes", "error"), [(2**18, 1e-12), (0, 0.008)], ids=["listed", "sampled"])
def test_the_sign_flip_p_value_matches_full_enumeration(monkeypatch, outcomes, error):
    monkeypatch.setattr(statistics, "_MAX_OUTCOMES", outcomes)
    changes = [0.5, 0.5, -0.25, 1, 0.3, -0.5, 0, 0.75, 0.1, 0.25]
    sums = [sum(map(math.prod, zip(signs, changes, strict=True))) for signs in itertools.product([-1, 1], repeat=10)]
    exact = sum(total >= sum(changes) - 1e-9 for total in sums) / len(sums)
    assert statistics.compare(sliced(a=[0] * 10), sliced(a=changes)).p_value == pytest.approx(exact, abs=error)


def test_the_normal_form_for_large_evals_agrees_with_resampling(monkeypatch):
    rng = random.Random(0)
    before, after = (sliced(3, a=[rng.random() + gain for _ in range(450)]) for gain in (0, 0.02))
    resampled = statistics.compare(before, after)
    monkeypatch.setattr(statistics, "_MAX_KINDS", 0)
    normal = statistics.compare(before, after)
    assert normal != resampled and 0.01 < resampled.p_value < 0.99
    assert normal.interval == pytest.approx(resampled.interval, abs=0.002)
    assert normal.p_value == pytest.approx(resampled.p_value, abs=0.015)


@pytest.mark.parametrize("world", [World(80), World(200, groups=12)])
def test_the_change_called_detectable_is_found_about_four_times_in_five(world, no_interval):
    assert 0.72 <= world.at_its_limit().kept("improvement", 150) <= 0.92


def test_the_warning():
    assert "With 200 items, the smallest change" in sensitivity(sliced(a=[0] * 200))
    assert "about 0.094" in sensitivity(sliced(200, a=[0] * 200))
    few = sliced(50, a=[0] * 200)
    assert detectable(few) is None and "in 4 groups, the gate cannot tell" in sensitivity(few)
    assert decide(few, sliced(50, a=[1] * 200), "improvement", 0).outcome == "rejected"


def test_the_gate_command_guards_slices_against_a_base_file(cli, tmp_path):
    def file(name, scores, *keys):
        return write_jsonl(tmp_path / name, [one.model_dump(include={"id", "score", *keys}) for one in scores])

    base = file("base.jsonl", sliced(old=HALF, new=HALF))
    before = file("before.jsonl", sliced(old=moved(4, 0), new=moved(0, 10)))
    after = file("after.jsonl", sliced(old=moved(8, 0), new=moved(0, 20)), "slice")
    assert cli("gate", before, after).out.startswith("kept")
    result = json.loads(cli("gate", before, after, "--base", base, "--json").out)
    assert (result["outcome"], result["detectable"]) == ("rejected", pytest.approx(0.094, abs=0.001))
    assert [(one["slice"], one["against"]) for one in result["slices"] if one["lost"]] == [("old", "base model")]
    assert (
        "-0.080 from the base model on 'old', 100 item(s): a significant loss"
        in cli("gate", before, after, "--base", base).out
    )
    refused = cli("gate", base, before, "--base", base)
    assert refused.code == 2 and "no row has a `slice`" in refused.err


def question(number, group=None, slice=None):
    return EvalItem(id=f"#{number}", turns=user(f"Question {number}?"), answers=("x",), group=group, slice=slice)


def test_the_sealed_split_never_changes():
    """A store keeps only the share, so another choice would unseal items in runs that are under way."""
    assert [one.id for one in split([question(n) for n in range(12)], 0.25).sealed] == ["#1", "#2", "#7"]
    grouped = [question(n, f"g{n // 2}", f"s{n // 8}") for n in range(16)]
    assert [one.id for one in split(grouped, 0.25).sealed] == ["#2", "#3", "#8", "#9"]


def test_each_slice_gives_its_share():
    sealed = split([question(n, f"g{n // 5}", "small" if n < 100 else "large") for n in range(500)], 0.2).sealed
    assert Counter(one.slice for one in sealed) == {"small": 20, "large": 80}


@given(
    st.lists(
        st.tuples(st.sampled_from([None, *"abcdefgh"]), st.sampled_from([None, "x", "y"])), min_size=20, max_size=60
    ),
    st.floats(0.2, 0.5),
    st.randoms(),
)
def test_sealing_takes_whole_groups_leaves_every_slice_open_and_ignores_order_and_ids(labels, share, rng):
    items = [question(n, *pair) for n, pair in enumerate([*labels, *[(f"own{n}", "z") for n in range(10)]])]
    parts = split(items, share)
    assert parts.sealed and sorted(one.id for one in parts.open + parts.sealed) == sorted(one.id for one in items)
    assert {one.group for one in parts.open} & {one.group for one in parts.sealed} <= {None}
    assert {one.slice for one in parts.open} == {one.slice for one in items}
    renamed = [one.model_copy(update={"id": str(n)}) for n, one in enumerate(rng.sample(items, len(items)))]
    assert {one.turns for one in split(renamed, share).sealed} == {one.turns for one in parts.sealed}


def test_a_repeated_question_is_on_one_side_and_a_tiny_eval_is_refused():
    parts = split([question(n % 10) for n in range(20)], 0.5)
    assert not {one.turns for one in parts.open} & {one.turns for one in parts.sealed}
    assert len(split([question(n, "the only group") for n in range(10)], 0.2).sealed) == 2
    with pytest.raises(InputError, match="too few to seal"):
        split([question(n) for n in range(4)], 0.1)


def test_unscored_items_are_left_out_but_cannot_hide_a_loss():
    def scores(**by_id):
        return [ItemScore(id=name, score=score) for name, score in by_id.items()]

    champion = scores(a=0.5, b=0.5, c=0.5)
    hiding = decide_with_gaps(champion, scores(a=0.6, b=0.6), "no-regression", 0, champion)
    assert hiding.outcome == "rejected" and "1 more item(s) unscored" in hiding.reason
    gaining = decide_with_gaps(champion, scores(a=0.6, b=0.6, c=0.6, d=0.2), "no-regression", 0, champion)
    assert (gaining.outcome, gaining.delta, gaining.score) == ("kept", pytest.approx(0.1), pytest.approx(0.5))
