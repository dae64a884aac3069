"""Letting a stored run, a model or a server play cases, outside any round."""

from collections.abc import Sequence
from pathlib import Path

from handicate.agents.transcript import Transcript
from handicate.config.schema import EnvironmentConfig, PolicyConfig, TrainConfig
from handicate.environment import Environment
from handicate.errors import InputError
from handicate.models.hub import resolve
from handicate.records import Case, Task
from handicate.store.ledger import PolicyPin
from handicate.store.settings import stored_config
from handicate.store.store import LEDGER, Store


def _as_store(agent: str) -> Store | None:
    return Store.existing(agent) if agent.startswith("s3://") or (Path(agent) / LEDGER).exists() else None


def outputs_trained_on(agent: str) -> str | None:
    """The `environment.outputs` of the agent's run, if it is a store."""
    store = _as_store(agent)
    return stored_config(store, store.ledger(), {"environment.url": None}).environment.outputs if store else None


def play_cases(
    agent: str, environment: Environment, cases: Sequence[Case], config: EnvironmentConfig
) -> list[Transcript]:
    """Play the cases greedily, within the config's budgets. A store plays as its champion."""
    if agent.startswith(("http://", "https://")):
        from handicate.agents.served import play_served

        return play_served(agent, environment, cases, config)

    adapter = None
    lora: TrainConfig | PolicyPin = TrainConfig()
    if store := _as_store(agent):
        ledger = store.ledger()
        pin = ledger.policy
        if pin is None:
            raise InputError(f"{agent}: this run has not begun. Use `handicate run` first.")
        adapter = store.round_adapter(ledger, ledger.champion)
        lora = pin
        ref = resolve(pin.model, pin.revision, "--agent")
    else:
        ref = resolve(str(Path(agent).resolve()) if Path(agent).exists() else agent, None, "--agent")

    from handicate.agents.play import Agent
    from handicate.models.hardware import detect
    from handicate.models.policy import Policy

    policy = Policy(ref, PolicyConfig(model=ref.name), detect(), rank=lora.lora_r, alpha=lora.lora_alpha, seed=0)
    policy.use(adapter)
    player = Agent(policy, environment, config)
    rollouts = [player.begin(Task.for_case(case)) for case in cases]
    player.play(rollouts, label="playing")
    return [rollout.transcript for rollout in rollouts]
