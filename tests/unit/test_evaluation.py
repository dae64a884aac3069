import json
import math
import random
from pathlib import Path

import pytest
from helpers import write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from handicate.evaluation.metrics import measure
from handicate.evaluation.rule import decide
from handicate.evaluation.statistics import compare
from handicate.records import ItemScore


@pytest.mark.parametrize(
    ("metric", "answer", "references", "score"),
    [
        ("f1", "The Eiffel Tower.", ["eiffel tower"], 1),
        ("f1", "in Paris, France", ["London", "Paris"], 0.5),
        ("f1", "", ["the"], 0),
        ("f1", "the", ["A"], 0),
        ("f1", "東京都", ["東京"], 0.8),
        ("exact", "U.S.", ["US"], 1),
        ("exact", "1,000", ["1000"], 1),
        ("exact", "3.5", ["35"], 0),
        ("exact", "-5", ["5"], 0),
        ("exact", "C", ["C++"], 0),
        ("contains", "It is New York, I think", ["new york"], 1),
        ("contains", "often", ["ten"], 0),
        ("numeric", "3 + 4 makes $1,007.50.", ["1007.5"], 1),
        ("numeric", "pages 3-5", ["5"], 1),
        ("numeric", "-5", ["5"], 0),
        ("numeric", "about .5", ["0.5"], 1),
        ("numeric", "none", ["0"], 0),
        ("choice", "b) the moon", ["B"], 1),
        ("choice", "A good guess: the answer is C", ["C"], 1),
        ("choice", "I think D", ["D"], 1),
        ("choice", "A cat", ["A"], 0),
        ("exact", "x = -3.", ["x=-3"], 1),
        ("exact", "**Paris**", ["paris"], 1),
        ("exact", "50%", ["50"], 1),
        ("exact", "well-known", ["Well-known!"], 1),
        ("exact", "1990\u20131995", ["1990-1995"], 1),
        ("exact", "a \u2264 b", ["a<=b"], 1),
        ("exact", "x + y", ["x - y"], 0),
        ("exact", "2^3", ["2*3"], 0),
        ("exact", "1:2", ["12"], 0),
        ("exact", "O\u2212", ["O-"], 1),
        ("exact", r"So it is $\boxed{\text{Mars}}$, the red one.", ["Mars"], 1),
        ("contains", r"\boxed{Mars}", ["Mars"], 1),
        ("contains", "There are 18.", ["3 * 6 = 18\n#### 18"], 1),
        ("f1", "#### Overview\nMars", ["overview mars"], 1),
        ("numeric", "#### Step 1\nAdd them: 12", ["12"], 1),
        ("numeric", "#### 1. Add the crates\nThat gives 12", ["12"], 1),
        ("numeric", r"\boxed{3} was wrong, so \boxed{-\frac12} it is, after 2 tries", ["-0.5"], 1),
        ("numeric", r"2\frac{1}{4}", ["2\u00bc"], 1),
        ("numeric", "-1 1/2", ["-1.5"], 1),
        ("numeric", "a loss: $-8", ["-8"], 1),
        ("numeric", "on 3/4/2020", ["2020"], 1),
        ("numeric", "1/0", ["0"], 0),
        ("choice", "the answer is a gas", ["A"], 0),
        ("choice", "The answer is a.", ["A"], 1),
        ("choice", "The answer is A because B is inert", ["A"], 1),
        ("choice", "Answer: I think C", ["C"], 1),
        ("choice", "(A) fails. C is the correct answer. The wrong answer is B.", ["C"], 1),
        ("choice", "**Final answer:** (d)", ["D"], 1),
        ("choice", "The answer is option b", ["B"], 1),
        ("regex", "<think>137</think> fine", ["137"], 0),
        ("regex", "<think>so</think> fine", ["^<think>.*</think>"], 1),
        ("regex", "exit code 137", [r"\b13[79]\b"], 1),
        ("regex", "a" * 60 + "!", ["(a|aa)+$"], 0),
    ],
)
def test_metrics(metric, answer, references, score):
    assert measure(metric, answer, references) == pytest.approx(score)


def test_replies_as_models_write_them_get_their_model_labelled_scores(cli):
    path = Path(__file__).parents[1] / "data" / "metrics.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    scores = json.loads(cli("eval", "--answers", path, "--json").out)["scores"]
    assert [row for row, score in zip(rows, scores, strict=True) if score != row["score"]] == []


@given(st.text("\\boxed{}#/ 12.-frac\nAa<>think", max_size=40), st.sampled_from(["f1", "exact", "numeric", "choice"]))
def test_reasoning_never_changes_a_score(answer, metric):
    reference = "A" if metric == "choice" else "12"
    thinking = f"<think>It is {reference}.</think>"
    assert measure(metric, thinking + answer, [reference]) == measure(metric, answer.strip(), [reference])


@given(st.text(max_size=30).filter(str.strip), st.text(max_size=30).filter(str.strip))
def test_f1_is_symmetric_bounded_and_full_on_itself(one, other):
    assert 0 <= measure("f1", one, [other]) == measure("f1", other, [one]) <= 1
    assert measure("f1", one, [one]) == 1


def scores(values, group_size=None):
    return [ItemScore(id=str(n), score=v, group=group_size and f"g{n // group_size}") for n, v in enumerate(values)]


def test_the_interval_matches_the_normal_approximation():
    result = compare(scores([0] * 400), scores([1, 0] * 200))
    assert result.delta == 0.5
    assert result.interval == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.004)


def test_items_that_move_together_widen_the_interval():
    after = [1] * 70 + [-1] * 30
    assert compare(scores([0] * 100), scores(after)).interval[0] > 0
    assert compare(scores([0] * 100, 20), scores(after, 20)).interval[0] < 0


def test_a_single_group_does_not_give_a_falsely_exact_interval():
    low, high = compare(scores([0] * 10, 10), scores([1, 0] * 5, 10)).interval
    assert low < 0.5 < high


def test_scores_pair_by_id_in_any_order():
    rng = random.Random(0)
    before, after = (scores([rng.random() for _ in range(30)]) for _ in range(2))
    assert compare(before, after) == compare(before[::-1], rng.sample(after, 30))


@pytest.mark.parametrize(
    ("after", "require", "tolerance", "outcome"),
    [
        ([0.5] * 10, "no-regression", 0, "kept"),
        ([0.5] * 9 + [0.4], "no-regression", 0, "rejected"),
        ([0.5] * 9 + [0.4], "no-regression", 0.01, "kept"),
        ([0.6, 0.4, 0.7, 0.3] + [0.5] * 6, "no-regression", 0, "kept"),
        ([0.5] * 9 + [1], "improvement", 0, "rejected"),
        ([0.6] * 10, "improvement", 0, "kept"),
        ([1] * 9 + [math.nan], "no-regression", 1, "rejected"),
        ([1] * 9 + [math.inf], "no-regression", 1, "rejected"),
        ([1] * 9, "no-regression", 1, "rejected"),
    ],
)
def test_the_rule(after, require, tolerance, outcome):
    assert decide(scores([0.5] * 10), scores(after), require, tolerance).outcome == outcome


def test_the_gate_command(cli, tmp_path):
    before = write_jsonl(tmp_path / "a.jsonl", [{"id": n, "score": 1, "group": n % 2} for n in range(4)])
    after = write_jsonl(tmp_path / "b.jsonl", [{"id": n, "score": 0.75} for n in range(4)])
    result = cli("gate", before, after, "--json")
    decision = json.loads(result.out)
    assert (result.code, decision["outcome"], decision["delta"], decision["interval"]) == (
        0,
        "rejected",
        -0.25,
        [-0.25, -0.25],
    )
    assert cli("gate", before, after, "--tolerance", "0.25").out.startswith("kept")
    assert cli("gate", before, after, "--require", "luck").code == 2

    after.write_text(after.read_text().replace("0.75", "NaN", 1))
    assert "no finite score" in json.loads(cli("gate", before, after, "--json").out)["reason"]
    after.write_text('{"id": 0, "score": "high"}')
    assert "line 1: the score 'high' is not a number" in cli("gate", before, after).err
