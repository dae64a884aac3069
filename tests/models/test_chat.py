"""The chat term in the loss, and the score that the chat guard reads, on a real model."""

import pytest
from helpers import task
from parts import resources_with, train

from handicate.config.schema import ChatConfig, TrainConfig
from handicate.data.contamination import EvalGuard
from handicate.data.ordinary import ordinary_prompts
from handicate.evaluation.guards import chat_objection
from handicate.steps.chat_check import score_chat
from handicate.training.chat_anchor import ChatAnchor, steps_between_turns
from handicate.training.distributed import ProcessGroup
from handicate.training.loop import TrainingLoop

FACTS = [
    task("On which island is the Velmar lighthouse?", "Orrin"),
    task("Explain what Tessaly cheese is made of.", "milk"),
    task("How do I get to Port Sable?", "rail"),
    task("Write the name of the library.", "Quillon"),
]
HARD = TrainConfig(distill_epochs=12, distill_learning_rate=2e-3)


def test_short_answers_ruin_chat_unless_the_policy_is_held_to_the_base_model(policy, monkeypatch):
    monkeypatch.setattr(policy, "config", policy.config.model_copy(update={"system_prompt": None}))
    resources = resources_with(policy=policy, train=HARD, chat={"prompts": 24})
    prompts = ordinary_prompts("guard")[:6]
    base = score_chat(policy, prompts, None)

    def objection(anchor):
        policy.use(None)
        train(resources, ["distillation"], tasks=FACTS, loop=TrainingLoop(policy, anchor=anchor))
        assert policy.answer([FACTS[0].turns]) == ["Orrin"]
        return chat_objection(base, score_chat(policy, prompts, base))

    assert "`chat` guard" in objection(None)
    assert objection(ChatAnchor(policy, resources.config, EvalGuard([]), 0, ProcessGroup())) is None


@pytest.mark.parametrize(("steps", "expected"), [(1000, 6), (144, 6), (143, 5), (62, 2), (35, 1), (3, 1)])
def test_a_short_stage_has_the_term_often_enough_to_meet_every_prompt(steps, expected):
    assert steps_between_turns(ChatConfig(prompts=72, batch=3, every=6), steps) == expected
