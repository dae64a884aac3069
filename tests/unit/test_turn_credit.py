import random

import pytest
from hard_helpers import HARD, TURNS, cases, solution, truth, wrong_changes
from incident_helpers import call, case

from handicate.agents.search import beginnings_of
from handicate.agents.transcript import Transcript, demonstration
from handicate.environment import Call, Tool
from handicate.records import Task
from handicate.rewards.turn_credit import ADVANCED, GAVE_UP, HARMED, STALLED, Outcome, credit_of, group_from
from handicate.tasks.variety import most_varied, tools_used

SINGLE_FAULTS = [f"sf-00{number}" for number in range(1, 9)]
GIVE_UP = call("report", outcome="escalated")


def outcome(one, calls):
    transcript = Transcript.start(HARD, Task.for_case(one), TURNS)
    transcript.replay(calls)
    return Outcome(transcript.finish().score, transcript.over)


def test_the_experts_calls_beat_giving_up_and_harm_at_every_turn():
    for one in cases(40, SINGLE_FAULTS):
        calls = solution(one)
        wrong = random.Random(one.seed).choice(wrong_changes(truth(one)))
        credits = []
        for turn, right in enumerate(calls):
            before = outcome(one, calls[:turn])
            if before.score.solved:
                break
            credits.append(credit_of(before, outcome(one, [*calls[:turn], right])))
            assert credit_of(before, outcome(one, [*calls[:turn], GIVE_UP])) == GAVE_UP, one
            assert credit_of(before, outcome(one, [*calls[:turn], wrong])) == HARMED, one
        assert credits[-1] == ADVANCED and min(credits) >= STALLED > GAVE_UP > HARMED, one


def test_giving_up_loses_even_where_it_raises_the_reward():
    one = case("sf-001")
    looks = solution(one)[:2]
    diagnosis = call("report", **{**solution(one)[-1].arguments, "outcome": "escalated"})
    before = outcome(one, looks)
    after = outcome(one, [*looks, diagnosis])
    assert after.reward > before.reward
    assert credit_of(before, after) == GAVE_UP


@pytest.mark.parametrize(
    ("credits", "rewards"),
    [
        ([HARMED] * 31 + [ADVANCED], [HARMED, HARMED, HARMED, ADVANCED]),
        ([ADVANCED] * 28 + [HARMED] * 4, [ADVANCED] * 4),
        ([ADVANCED] * 27 + [HARMED] * 5, [HARMED, ADVANCED, ADVANCED, ADVANCED]),
        ([HARMED] * 16 + [STALLED] * 16, [STALLED] * 4),
        ([ADVANCED], [ADVANCED] * 4),
    ],
)
def test_a_group_keeps_a_rare_success_and_drops_a_rare_slip(credits, rewards):
    assert [reward for _, reward in group_from(credits, 4)] == rewards


def test_a_group_has_its_size_and_each_draws_own_credit():
    rng = random.Random(0)
    for _ in range(300):
        credits = [*rng.choices([ADVANCED, STALLED, GAVE_UP, HARMED], k=rng.randrange(64)), ADVANCED]
        rng.shuffle(credits)
        size = rng.randint(2, 16)
        group = group_from(credits, size)
        assert len(group) == size and group[-1][1] == ADVANCED
        assert all(credits[index] == reward for index, reward in group)


def test_a_search_begins_with_each_tool_and_each_choice_of_its_first_argument():
    turn = Tool("turn", "", {"type": "object", "properties": {"way": {"enum": ["left", "right"]}, "far": {}}})
    rest = Tool("rest", "", {"type": "object"})
    expected = [Call("turn", {"way": "left"}), Call("turn", {"way": "right"}), Call("rest")]
    assert list(beginnings_of([turn, rest])) == expected


def test_a_few_varied_demonstrations_show_every_way_of_working():
    pool = [demonstration(HARD, Task.for_case(one), TURNS) for one in cases(120, SINGLE_FAULTS, held_out=False)]
    ways = set(map(tools_used, pool))
    assert set(map(tools_used, pool[: len(ways)])) < ways
    assert set(map(tools_used, most_varied(pool, len(ways)))) == ways
    assert len({episode.task for episode in most_varied(pool, 500)}) == len(pool)
