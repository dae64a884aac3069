"""The settings and files behind each model, the environment and the reward, for the steps' stamps."""

from handicate import user_code
from handicate.agents.loading import environment_files
from handicate.config import Config
from handicate.config.schema import is_function
from handicate.inputs import Inputs, files_at
from handicate.rewards.judge.rubrics import rubric_texts


def policy_inputs(config: Config) -> Inputs:
    """What decides the policy's answers, besides its adapter."""
    return Inputs.of(
        "policy.model",
        "policy.system_prompt",
        "policy.max_new_tokens",
        "policy.max_prompt_tokens",
        files=files_at(config.policy.model),
    )


def environment_inputs(config: Config) -> Inputs:
    """What decides the environment's scenarios and their results."""
    return Inputs.of(
        "environment.name",
        "environment.url",
        "environment.level",
        "environment.outputs",
        "environment.options",
        "environment.scenarios",
        "environment.tiers",
        files=environment_files(config.environment),
    )


def rubric_inputs(config: Config, *names: str) -> Inputs:
    texts = rubric_texts(config.judge.rubrics)
    return Inputs.of(values=[texts[name] for name in names])


def judge_inputs(config: Config) -> Inputs:
    """What decides the judge's reply to a prompt."""
    weights = [] if config.judge.url else files_at(config.judge.model)
    return Inputs.of("judge.model", "judge.url", "judge.extra_body", files=weights)


def metric_inputs(name: str | None) -> Inputs:
    """The user's code behind a metric or a reward function, if there is any."""
    return Inputs.of(files=user_code.source_files(name) if name and is_function(name) else [])


def reward_inputs(config: Config) -> Inputs:
    """What decides the training reward."""
    inputs = Inputs.of("reward.function", "judge.enabled")
    inputs |= metric_inputs(config.reward.function or config.prompts.metric)
    if config.needs_judge:
        inputs |= Inputs.of("judge.reference_weight") | judge_inputs(config) | rubric_inputs(config, "score")
    return inputs
