"""Explaining a round in which the weights did not move."""

from handicate.config import Config
from handicate.records import Figures


def why_no_signal(config: Config, tasks: int, figures: Figures) -> str:
    """The cause and the setting to change, from the figures of the sample, judge and train steps."""
    if not tasks:
        return "the judge wrote no grounded task: raise curate.questions, lower curate.grounding, or change judge.model"
    if figures.get("too_long") == tasks:
        return "every task is too long for the policy: raise policy.max_prompt_tokens"
    if figures.get("candidates") and figures.get("unscored") == figures["candidates"]:
        return "no answer got a score: the reward function returned None for all of them"
    causes = []
    if config.train.distill_epochs and not figures.get("distill_examples"):
        causes.append("nothing was accepted: lower judge.accept_threshold")
    if config.train.steps and figures.get("tied_share", 1) == 1:
        causes.append(_why_all_tied(config, figures))
    return "; ".join(causes) or "the weights did not change: raise train.learning_rate or train.distill_learning_rate"


def _why_all_tied(config: Config, figures: Figures) -> str:
    if not figures.get("candidates"):
        return "all groups of episodes tied: raise environment.demonstrations or train.temperature"
    cures = "raise train.temperature or train.generations"
    cause = "all groups tied"
    if figures["truncated"] == figures["candidates"]:
        cures = "raise policy.max_new_tokens"
        cause += ", and every answer was cut off"
    if config.reward.function:
        cures = f"have reward.function give partial credit, or {cures}"
    return f"{cause}: {cures}"
