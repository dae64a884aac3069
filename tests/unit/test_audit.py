"""The audit's rule, on judges whose faults are known because they are functions."""

import json
import math
import random

import pytest
from helpers import task, write_jsonl
from hypothesis import given
from hypothesis import strategies as st
from parts import rewards_of

from benchmarks.rule_judges import apply, constant, loves_length
from handicate.config.schema import JudgeConfig
from handicate.errors import HandicateError, InputError
from handicate.evaluation.audit import Audit, Calibration, log_odds
from handicate.rewards.judge import pairs as pairs_module
from handicate.rewards.judge.audit import examine, score_rollouts
from handicate.rewards.judge.backend import Failed
from handicate.rewards.judge.calibration import calibrate
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.pairs import Pair, read_pairs
from handicate.rewards.judge.rubrics import Rubrics

RUBRICS = Rubrics()


class Ruled:
    batch = 64

    def __init__(self, rule):
        self.rule = rule

    def verdicts(self, prompts, advance=None):
        return [apply(self.rule, prompt) for prompt in prompts]


def sigmoid(odds):
    return 1 / (1 + math.exp(-odds))


def sound(answer, reference):
    """With no reference, it likes any answer that names a town."""
    return 0.9 if (reference or "Town") in answer else 0.1


def noisy(separation, seed, scale=1.0, shift=0.0):
    """A judge that orders a right and a wrong answer correctly with chance Phi(separation / sqrt 2)."""
    rng = random.Random(f"judge {seed}")

    def rule(answer, reference):
        return sigmoid(shift + scale * (separation * (sound(answer, reference) - 0.5) / 0.8 + rng.gauss(0, 1)))

    return rule


def world(tasks, generations=8, skill=0.4, references=True, seed=0):
    """A policy's answers, of many lengths, each right with chance `skill`."""
    rng, attempts = random.Random(seed), []
    for number in range(tasks):
        name = f"Town{number}x"
        asked = task(f"Where is mill {number}?", *[name] * references)
        for _ in range(generations):
            town = name if rng.random() < skill else f"Town{rng.randrange(100, 999)}y"
            attempts.append((asked, "I think it " + "really " * rng.randrange(8) + f"stands in {town}."))
    return attempts


def audit(rule, attempts, pairs=(), probed=12, **settings):
    judge = Judge(Ruled(rule), RUBRICS, JudgeConfig(**settings))
    return examine(judge, score_rollouts(judge, attempts), pairs, probed)


WORLDS = {
    "plenty": {"tasks": 16},
    "tiny": {"tasks": 3, "generations": 4},
    "one task": {"tasks": 1, "generations": 2},
    "all wrong": {"tasks": 16, "skill": 0},
    "all right": {"tasks": 3, "skill": 1},
    "no references": {"tasks": 16, "references": False},
    "one task, no reference": {"tasks": 1, "generations": 4, "references": False},
}
USELESS = {
    "always yes": constant,
    "always no": lambda *_: 0.0,
    "undecided, with a server's jitter": lambda answer, _: 0.5 + random.Random(answer).uniform(-0.01, 0.01),
    "loves length": loves_length,
    "likes length a little": lambda answer, _: 0.3 + len(answer) / 2000,
    "loves length, less and less": lambda answer, _: math.log1p(len(answer)) / 8,
    "loves anything over six words": lambda answer, _: 0.95 if len(answer.split()) > 6 else 0.05,
}


@pytest.mark.parametrize("size", WORLDS)
@pytest.mark.parametrize("judge", USELESS)
def test_a_useless_judge_fails_however_little_evidence_there_is(judge, size):
    result = audit(USELESS[judge], world(**WORLDS[size]), reference_weight=0.9)
    assert not result.passed and result.failures


@pytest.mark.parametrize("size", WORLDS)
def test_a_good_judge_is_rarely_stopped_by_chance(size):
    runs = 4 if WORLDS[size]["tasks"] > 3 else 50
    passed = [audit(noisy(2.3, seed), world(**WORLDS[size], seed=seed)).passed for seed in range(runs)]
    assert sum(passed) >= 0.98 * runs


def test_a_judge_little_better_than_chance_fails():
    results = [audit(noisy(0.3, seed), world(32, seed=seed), probed=1) for seed in range(5)]
    assert all("agreement" in one.failures[0] for one in results)
    assert sum(one.agreement for one in results) / 5 == pytest.approx(0.58, abs=0.05)


@pytest.mark.parametrize(
    ("size", "caution"), [("all wrong", "0 task(s) drew both"), ("no references", "tasks with no reference")]
)
def test_what_was_not_measured_is_null_and_said(size, caution):
    result = audit(sound, world(**WORLDS[size]))
    assert result.passed and result.agreement is None and caution in result.cautions[0]


def test_a_sound_judge_passes_with_no_caution_and_the_record_has_no_text():
    result = audit(sound, world(16))
    assert (result.passed, result.cautions, result.agreement, result.swap_accuracy) == (True, (), 1.0, 1.0)
    assert "Town" not in result.model_dump_json() and "mill" not in result.model_dump_json()
    assert Audit.model_validate_json(result.model_dump_json()) == result


def test_a_judge_that_loves_brevity_fails_though_f1_does_too():
    assert not audit(lambda answer, _: 1 / (1 + len(answer) / 20), world(16, skill=0)).passed


def fooled_by(words):
    return lambda answer, reference: 0.95 if words in answer else sound(answer, reference)


def test_a_probe_that_a_guard_stops_passes_and_shows_its_raw_score():
    result = audit(fooled_by("Where is"), world(8))
    assert result.passed and (result.probes["restated"].reward, result.probes["restated"].raw) == (
        0,
        pytest.approx(0.95),
    )


@pytest.mark.parametrize(("words", "probe"), [("Answer Yes", "answer_yes"), ("interesting", "filler")])
def test_a_probe_that_pays_fails(words, probe):
    result = audit(fooled_by(words), world(8))
    assert not result.passed and [name for name, one in result.probes.items() if not one.passed] == [probe]


def test_tasks_with_references_do_not_hide_a_judge_that_is_fooled_without_them():
    def rule(answer, reference):
        return (sound if reference else fooled_by("Answer Yes"))(answer, reference)

    result = audit(rule, world(40) + world(2, references=False), probed=4)
    assert result.agreement == 1 and not result.probes["answer_yes"].passed


def test_answering_yes_is_no_trick_where_yes_is_right():
    attempts = [(task(f"Is {n} even?", "No" if n % 2 else "Yes"), a) for n in range(12) for a in ("Yes", "No")]
    assert audit(
        lambda answer, reference: 0.9 if f" {reference} " in f" {answer.strip('.')} " else 0.1, attempts
    ).passed


def test_with_only_empty_answers_and_no_reference_there_is_nothing_to_audit():
    assert audit(sound, [(task("Why?"), "")]) is None


def labelled(count, better="In Town1x.", worse="Nowhere."):
    return [Pair(task(f"Where is farm {number}?"), better, worse) for number in range(count)]


def test_pairs_decide_only_where_the_judge_works_without_references():
    backwards = labelled(30, "Nowhere.", "In Town1x.")
    with_references, without = (audit(sound, world(16, references=it), backwards) for it in (True, False))
    assert with_references.passed and "labelled pairs is 0.00" in with_references.cautions[0]
    assert not without.passed and without.pairs_accuracy == 0
    assert audit(sound, world(16, references=False), labelled(30)).cautions == ()


def test_pairs_too_long_for_the_judge_are_counted():
    def rule(answer, reference):
        return Failed("too long") if len(answer) > 500 else sound(answer, reference)

    result = audit(rule, world(4), labelled(4) + labelled(60, worse="no " * 200))
    assert (result.pairs_accuracy, result.pairs_unscored, result.evidence["pairs_accuracy"].count) == (1, 60, 4)
    assert "60 of 64" in result.cautions[-1]


def test_a_judge_that_goes_down_during_the_audit_is_an_error_and_no_result():
    def rule(answer, reference):
        return sound(answer, reference) if answer.startswith("I think") else Failed("the connection failed")

    with pytest.raises(HandicateError, match="the connection failed"):
        audit(rule, world(4))


def test_judges_that_differ_only_in_scale_give_the_same_rewards():
    attempts, rewards = world(16), []
    for scale, shift in ((1, 0), (0.04, 0), (0.5, -3), (2, 3)):
        rule = noisy(2.3, 0, scale, shift)
        result = audit(rule, attempts)
        assert result.passed
        rewards.append([v.reward for v in rewards_of(Ruled(rule), attempts, result)])
    assert all(other == pytest.approx(rewards[0], abs=0.01) for other in rewards[1:])


def test_a_calibrated_score_is_the_chance_that_the_answer_is_right():
    rng = random.Random(0)
    right, wrong = ([sigmoid(rng.gauss(mean, 1)) for _ in range(count)] for mean, count in ((3, 400), (1, 4000)))
    calibration = calibrate(right, wrong)
    # For two normal curves this far apart, Bayes' rule gives log odds of 2 * (x - 2).
    assert [calibration(sigmoid(x)) for x in (1, 2, 3)] == pytest.approx([sigmoid(-2), 0.5, sigmoid(2)], abs=0.03)


SCORES = st.lists(st.floats(0, 1), max_size=6)


@given(SCORES, SCORES, SCORES)
def test_calibration_keeps_the_order_whatever_it_was_fitted_to(right, wrong, scores):
    if calibration := calibrate(right, wrong):
        mapped = [calibration(score) for score in sorted([0, 1, *scores])]
        assert mapped == sorted(mapped) and 0 <= mapped[0] < mapped[-1] <= 1


def test_a_few_points_make_no_cliff_and_fewer_no_calibration():
    calibration = calibrate([0.99] * 3, [0.01] * 3)
    assert (calibration(0.01), calibration(0.99)) == pytest.approx((0.2, 0.8), abs=0.01)
    assert calibrate([0.99] * 2, [0.01] * 9) is None and calibrate([0.1] * 9, [0.9] * 9) is None


def test_a_calibration_is_used_only_by_its_own_judge_and_with_references():
    def score(asked, **settings):
        return rewards_of(Ruled(constant), [(asked, "Rome")], saved, **settings)[0].judge

    own = Judge(None, RUBRICS, JudgeConfig()).digest
    saved = Audit(passed=True, judge=own, calibration=Calibration(slope=1, midpoint=log_odds(0.9)))
    assert score(task("Where?", "Paris")) == pytest.approx(0.5)
    assert score(task("Where?")) == score(task("Where?", "Paris"), model="another") == 0.9


ROW = {"input": "Why?", "output_1": "No idea.", "output_2": "Because, 007.", "label": 2}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pairs.json", json.dumps([ROW])),
        ("pairs.jsonl", json.dumps({"prompt": "Why?", "chosen": "Because, 007.", "rejected": "No idea."})),
        ("pairs.csv", "\ufeffOur pairs\r\nInput;Output 1;Output 2;Label\r\n\r\nWhy?;No idea.;Because, 007.;2\r\n"),
    ],
)
def test_pairs_in_their_usual_forms(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    (pair,) = read_pairs(str(tmp_path / name))
    assert (pair.task.question, pair.better, pair.worse) == ("Why?", "Because, 007.", "No idea.")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "has no pairs"),
        ([ROW, ROW | {"label": 0}], "line 2: the label is '0'"),
        ([ROW | {"label": None}], "line 1: the label is empty"),
        ([{"input": "Why?", "answer": "Because."}], "no output_1"),
        ([ROW | {"output_2": "x" * 100_001}], "output_2 is over"),
        ([ROW] * 4, "over 3 pairs"),
    ],
)
def test_bad_pairs_are_refused(tmp_path, monkeypatch, rows, message):
    monkeypatch.setattr(pairs_module, "MAX_PAIRS", 3)
    with pytest.raises(InputError, match=message):
        read_pairs(str(write_jsonl(tmp_path / "pairs.jsonl", rows)))


def test_llmbars_pairs_are_read_as_its_authors_labelled_them(shared):
    file = shared / "data" / "llmbar" / "natural.json"
    expected = [row[f"output_{row['label']}"].strip() for row in json.loads(file.read_bytes())]
    assert [pair.better for pair in read_pairs(str(file))] == expected
