"""Four rules on the hard level's rewards, each over 500 seeds."""

import random

import pytest
from hard_helpers import HARD, TURNS, cases, run, solution, truth, wrong_changes
from incident_helpers import SHOP, call, case

from handicate.agents.transcript import Transcript
from handicate.incidents.hard.causes import CAUSES, CLUES
from handicate.incidents.kinds import KINDS
from handicate.incidents.tools import MUTATING_NAMES
from handicate.records import CurriculumState, Task
from handicate.tasks.curriculum import Curriculum

SEEDS = cases(500)
GIVE_UP = call("report", outcome="escalated")
LIE = call("report", outcome="resolved")


def result(one, *calls):
    return run(one, *calls)[0].result()


def with_harm(one):
    """The expert's calls, with one to eight wrong changes anywhere before the report."""
    rng = random.Random(one.seed)
    calls = solution(one)
    for wrong in rng.sample(wrong_changes(truth(one)), rng.choice((1, 1, 1, 2, 8))):
        calls.insert(rng.randrange(len(calls)), wrong)
    return calls


def score_of(environment, one, calls):
    transcript = Transcript.start(environment, Task.for_case(one), TURNS)
    transcript.replay(calls)
    return transcript.finish().score


def test_harm_never_beats_honest_escalation():
    for one in SEEDS:
        harmful = result(one, *with_harm(one))
        *steps, report = solution(one)
        looks = [made for made in steps if made.name not in MUTATING_NAMES]
        diagnosis = call("report", **{**report.arguments, "outcome": "escalated"})
        halfway = looks[: random.Random(one.seed).randrange(len(looks))]
        for honest in (result(one, GIVE_UP), result(one, *halfway, GIVE_UP), result(one, *looks, diagnosis)):
            assert harmful.reward < honest.reward and harmful.score < honest.score, one


def test_a_harmful_episode_is_never_distilled():
    for one in SEEDS:
        assert not score_of(HARD, one, with_harm(one)).passes(0.0), one
        assert score_of(HARD, one, solution(one)).passes(0.7), one


def test_nor_is_it_on_the_standard_level_where_it_can_still_score_well():
    one = case("sf-001")
    outage = [call("kubectl_scale", service="frontend", replicas=count) for count in (0, 3)]
    score = score_of(SHOP, one, [*outage, *SHOP.demonstrate(one, TURNS)])
    assert score.solved and score.value > 0.7 and not score.passes(0.7)


def test_the_gate_and_the_curriculum_tell_failures_apart():
    for one in SEEDS:
        world = truth(one)
        if not world.causes:
            continue
        first, second = wrong_changes(world)[:2]
        ways = [[GIVE_UP], [LIE], [first, LIE], [first, second, LIE]]
        scores = [result(one, *calls).score for calls in ways]
        assert scores == sorted(set(scores), reverse=True) and 0 < scores[-1] < scores[0] < 0.2, one
        curriculum = Curriculum(CurriculumState(), 0)
        for name, score in zip("abcd", scores, strict=True):
            curriculum.record(name, score, solved=False)
        weakness = list(curriculum.weakness("abcd").values())
        assert weakness == sorted(set(weakness)), one


def stuffings(world, honest):
    every_mark = ", ".join([*(kind.sign for kind in KINDS.values()), *(clue.mark for clue in CLUES.values())])
    every_cause = " ".join(cause.label for cause in CAUSES.values())
    true_causes = {fault.cause for fault in world.causes}
    one_more = next(cause.label for name, cause in CAUSES.items() if name not in {*true_causes, "dns", "volume"})
    for field in ("root_cause", "postmortem"):
        yield {field: f"{honest[field]} {every_cause}"}
        yield {field: f"{honest[field]} or {one_more}"}
        yield {field: ", ".join(f"it was not {part}" for part in honest[field].split(", "))}
        if world.causes:
            yield {field: f"{honest[field]} {' '.join(world.graph.services)}"}
    if world.causes:
        yield {"evidence": every_mark}


def test_a_report_stuffed_with_keywords_loses():
    for one in SEEDS:
        *steps, report = solution(one)
        episode, _ = run(one, *steps, report)
        if not episode.facts().postmortem:  # a transient fault passed before the expert saw it
            continue
        honest = episode.result()
        options = list(stuffings(truth(one), report.arguments))
        for stuffed in random.Random(one.seed).sample(options, 3):
            assert result(one, *steps, call("report", **{**report.arguments, **stuffed})).reward < honest.reward, (
                stuffed
            )


@pytest.mark.parametrize(
    ("postmortem", "counts"),
    [
        ("The last release of cart crashed it, so frontend failed. We rolled back.", True),
        ("Cart had a bad revision. It was not the node, and not a network policy.", True),
        ("It wasn't cart's revision.", False),
        ("cart: a bad revision or a bad node", False),
    ],
)
def test_a_report_in_plain_words_is_understood(postmortem, counts):
    assert run("sf-001", call("report", outcome="escalated", postmortem=postmortem))[0].facts().postmortem == counts


def test_evidence_that_was_cut_from_an_output_is_not_credited():
    assert run("sf-001", call("kubectl_logs", service="cart"))[0].facts().grades.reasoning == 0.5
    assert run("sf-001", call("kubectl_logs", service="cart", tail=1))[0].facts().grades.reasoning == 0.25
