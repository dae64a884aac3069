"""GRPO turn by turn. The walks are played by a policy that is told what to write, and the rest by real weights."""

import itertools
import json
from dataclasses import replace
from importlib.resources import files

import pytest
import torch
from hard_helpers import BRIEF, solution, truth, wrong_changes
from incident_helpers import call, case
from toys import GUESSING, guesser, toy_fixture  # noqa: F401

from handicate.agents import plain
from handicate.agents.play import Agent
from handicate.config import Config
from handicate.config.schema import EnvironmentConfig, TrainConfig
from handicate.environment import Call
from handicate.errors import InputError
from handicate.models.engines.decoding import next_tokens
from handicate.models.sampling import Sampling
from handicate.records import Task
from handicate.store.store import Store
from handicate.tasks.turn_groups import turn_groups

ENVIRONMENT = EnvironmentConfig(name="incidents", turn_draws=8, turn_tokens=64)
CONFIG = Config.model_construct(environment=ENVIRONMENT, train=TrainConfig(generations=4))
CASE = case("sf-001")
SEARCH, LOGS, CURE = solution(CASE)[:3]
WRONG = wrong_changes(truth(CASE))[0]
IDLE = call("alertmanager_list_alerts")


def scripted(toy, draws, knows=()):
    """An agent that draws these calls, turn by turn. Given the start of a call that it `knows`, it finishes it."""
    agent = Agent(guesser(toy).policy, BRIEF, ENVIRONMENT)
    say = agent.dialect.say
    turns = iter(draws)

    def finish(prompt):
        for known in knows:
            ids = say(known)
            for cut in range(len(ids) - 1, 2, -1):
                if prompt[-cut:] == ids[:cut]:
                    return ids[cut:]
        return [agent.policy.codec.end_of_turn]

    def generate(prompts, sampling):
        if sampling.temperature:
            return [[say(made) for made in next(turns)]]
        return [[finish(prompt)] for prompt in prompts]

    agent.policy.generate = generate
    return agent


def lessons(agent):
    """Each turn's group, as the calls that have a loss and their rewards."""
    groups = turn_groups(agent, [Task.for_case(CASE)], [0], CONFIG)
    read = agent.policy.codec.text
    return [[(plain.read(read(one.tokens.completion)).name, one.score.reward) for one in group] for group in groups]


def test_a_rare_right_call_is_followed_and_the_walk_ends_at_the_cure(toy):
    draws = [[SEARCH] * 8, [WRONG] * 7 + [LOGS], [CURE] * 8]
    assert lessons(scripted(toy, draws)) == [
        [(SEARCH.name, 1)] * 4,
        [(WRONG.name, -0.75)] * 3 + [(LOGS.name, 1)],
        [(CURE.name, 1)] * 4,
    ]


def test_a_turn_is_trained_behind_the_very_tokens_that_it_was_drawn_from(toy):
    agent = scripted(toy, [[SEARCH] * 8, [LOGS] * 8, [CURE] * 8])
    groups = turn_groups(agent, [Task.for_case(CASE)], [0], CONFIG)
    rows = agent.rows(groups[-1][0].turns)
    assert [(group[0].tokens.prompt, group[0].tokens.completion) for group in groups] == [tuple(row) for row in rows]


@pytest.mark.parametrize(("right_next", "credit"), [(4, 1), (3, 0)])
def test_a_stall_earns_credit_only_if_most_of_the_next_draws_advance(toy, right_next, credit):
    draws = [[IDLE] * 5 + [SEARCH] * 3, [CURE] * right_next + [WRONG] * (8 - right_next)]
    assert dict(lessons(scripted(toy, draws))[0])[IDLE.name] == credit


def test_where_no_draw_advances_a_search_finds_evidence_before_a_cure(toy):
    agent = scripted(toy, [[SEARCH] * 8, [WRONG] * 8, [WRONG] * 8], knows=[CURE, LOGS])
    assert [group[-1] for group in lessons(agent)] == [(SEARCH.name, 1), (LOGS.name, 1), (CURE.name, 1)]


def test_with_no_way_on_the_walk_ends_in_a_tie(toy):
    (group,) = lessons(scripted(toy, [[WRONG] * 4 + [call("report", outcome="escalated")] * 4]))
    assert {reward for _, reward in group} == {0}


def test_an_environment_that_does_not_repeat_itself_is_refused(toy, monkeypatch):
    agent = scripted(toy, [[SEARCH] * 8])
    counter = itertools.count()
    start = BRIEF.start

    def restless(*arguments):
        episode = start(*arguments)
        episode.prompt += f" at {next(counter)}"
        return episode

    monkeypatch.setattr(BRIEF, "start", restless)
    with pytest.raises(InputError, match=r"environment\.turn_draws: .* other replies"):
        lessons(agent)


@pytest.mark.parametrize("name", ["smollm2", "qwen2_5", "qwen3_coder"])
def test_the_start_of_a_call_names_its_tool_in_every_format(toy, name):
    agent = guesser(toy, template=(files("trl") / "chat_templates" / f"{name}.jinja").read_text())
    beginning = agent.dialect.begin_call(Call("guess"))
    whole = agent.dialect.say(Call("guess", {"number": 4}))
    text = agent.policy.codec.text(beginning)
    assert whole[: len(beginning)] == beginning and "guess" in text and "number" not in text


@pytest.fixture(name="policy")
def policy_fixture(toy):
    policy = guesser(toy).policy
    del policy.generate
    return policy


@pytest.mark.parametrize("seed", range(5))
def test_samples_that_share_rows_are_those_of_plain_decoding(policy, seed):
    prompts = [[5, 6, 7, 8], [5, 6, 9], [11]]
    sampling = Sampling(5, samples=12, temperature=1.0, top_k=2, seed=(seed, seed + 10, seed + 20))
    drawn = policy.generate(prompts, sampling)
    policy.engine.stops = {drawn[0][0][2]}  # so that some samples end early
    plainly = policy.generate(prompts, sampling)
    assert policy.generate(prompts, replace(sampling, most_distinct=12)) == plainly != drawn


def test_no_prompt_gets_more_different_samples_than_were_asked_for(policy):
    drawn = policy.generate([[5, 6], [7]], Sampling(4, samples=32, temperature=1.0, most_distinct=3))
    assert [(len(samples), len(set(map(tuple, samples)))) for samples in drawn] == [(32, 3), (32, 3)]


@pytest.mark.parametrize(("min_p", "tokens"), [(0.0, {0, 1, 2}), (0.1, {1, 2}), (0.6, {1})])
def test_min_p_leaves_out_the_unlikely_tokens(min_p, tokens):
    logits = torch.tensor([[0.04, 0.64, 0.32]]).log()
    drawn = next_tokens(logits, Sampling(1, temperature=1.0, min_p=min_p), torch.linspace(0, 0.999, 200)[None])
    assert set(drawn[0].tolist()) == tokens


def test_a_real_model_trains_turn_by_turn_after_a_few_varied_demonstrations(tmp_path, cli):
    environment = {"name": GUESSING.name, "max_turns": 3, "turn_tokens": 8, "eval_variants": 0}
    environment |= {"demonstrations": 6, "demonstration_pool": 20, "turn_draws": 16, "grpo_cases": 6}
    train = {"distill_batch": 1, "distill_learning_rate": 1e-3, "steps": 2, "prompts_per_step": 3, "temperature": 1.3}
    settings = {"store": "store", "preset": "tiny", "rounds": 1, "environment": environment, "train": train}
    (tmp_path / "handicate.yaml").write_text(json.dumps(settings))
    result = cli("run", tmp_path / "handicate.yaml")
    assert result.code == 0, result.err
    figures = Store(tmp_path / "store").ledger().rounds[0].figures["train"]
    assert (figures["demonstrations"], figures["grpo_steps"]) == (6, 2)
    assert figures["tied_share"] < 1
