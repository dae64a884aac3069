"""A two-layer model with random weights and a real tokenizer, for tests of plumbing rather than of learning."""

import random
from pathlib import Path

import pytest
from helpers import POLICY
from parts import resources_with

from handicate.config.schema import EnvironmentConfig, PolicyConfig
from handicate.environment import Call
from handicate.models.hub import resolve
from handicate.records import Case, Task

GUESSING = EnvironmentConfig(
    name=f"{Path(__file__).parents[2]}/examples/guessing.py:Guessing", max_turns=4, turn_tokens=32
)
GAMES = [Task.for_case(Case(scenario="large", seed=n)) for n in range(4)]


@pytest.fixture(scope="session", name="toy")
def toy_fixture(tmp_path_factory):
    import torch
    from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

    folder, tokenizer = tmp_path_factory.mktemp("toy"), AutoTokenizer.from_pretrained(POLICY)
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, initializer_range=0.2, **shape)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def toy_resources(folder, *, fast_paths=True, **sections):
    """The parts of a run whose policy is the toy, loaded as a run would load it."""
    resources = resources_with(judge={"model": str(folder)}, **sections)
    policy = PolicyConfig(model=str(folder), fast_paths=fast_paths)
    resources.config = resources.config.model_copy(update={"policy": policy})
    return resources


def solved_games(agent):
    """`GAMES` as the environment itself plays them."""
    from handicate.agents.transcript import demonstration

    return [demonstration(agent.environment, game, 4) for game in GAMES]


def guesser(folder, config=GUESSING, template=None):
    """An agent whose model is told what to write: guesses seeded by the case and the place in its group."""
    from handicate.agents.loading import load_environment
    from handicate.agents.play import Agent
    from handicate.models.hardware import detect
    from handicate.models.policy import Policy

    policy = Policy(resolve(str(folder), None, "policy.model"), PolicyConfig(), detect(), rank=4, alpha=8, seed=0)
    if template:
        policy.codec.tokenizer.chat_template = template
    agent = Agent(policy, load_environment(config), config)
    play, scripts = agent.play, {}

    def play_scripted(rollouts, *arguments):
        for rollout in rollouts:
            task = rollout.transcript.task
            member = sum(seen.transcript.task == task for seen, _ in scripts.values()) % 4
            scripts[id(rollout)] = rollout, random.Random(f"{task.id} {member}")
        return play(rollouts, *arguments)

    def generate(contexts, how, label=None):
        going = [rng for one, rng in scripts.values() if not one.transcript.over and one.own[-1:] != [1]]
        return [[agent.dialect.say(Call("guess", {"number": rng.randint(1, 7)}))] for rng in going]

    agent.play = play_scripted
    policy.generate = generate
    return agent
