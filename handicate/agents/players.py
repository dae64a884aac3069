"""Letting a stored run, a model or a server play cases, outside any round."""

from collections.abc import Sequence
from pathlib import Path

from handicate.config.schema import EnvironmentConfig, PolicyConfig, TrainConfig
from handicate.environment import Environment, Episode
from handicate.errors import InputError
from handicate.models.hub import resolve
from handicate.records import Case
from handicate.store.store import LEDGER, Store


def play_cases(agent: str, environment: Environment, cases: Sequence[Case], max_turns: int) -> list[Episode]:
    """Greedily, with the default token budgets. A store plays as its champion."""
    config = EnvironmentConfig(max_turns=max_turns)
    if agent.startswith(("http://", "https://")):
        from handicate.agents.served import play_served

        return play_served(agent, environment, cases, config)

    adapter, rank, alpha = None, TrainConfig().lora_r, TrainConfig().lora_alpha
    if agent.startswith("s3://") or (Path(agent) / LEDGER).exists():
        store = Store.existing(agent)
        ledger = store.ledger()
        if (pin := ledger.policy) is None:
            raise InputError(f"{agent}: this run has not begun. Use `handicate run` first.")
        adapter, rank, alpha = store.round_adapter(ledger, ledger.champion), pin.lora_r, pin.lora_alpha
        ref = resolve(pin.model, pin.revision, "--agent")
    else:
        ref = resolve(str(Path(agent).resolve()) if Path(agent).exists() else agent, None, "--agent")

    from handicate.agents.play import Agent
    from handicate.models.hardware import detect
    from handicate.models.policy import Policy

    policy = Policy(ref, PolicyConfig(model=ref.name), detect(), rank=rank, alpha=alpha, seed=0)
    policy.use(adapter)
    player = Agent(policy, environment, config)
    rollouts = [player.begin(case) for case in cases]
    player.play(rollouts, label="playing")
    return [rollout.transcript.episode for rollout in rollouts]
