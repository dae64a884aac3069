"""Settings that stand between the defaults and the user's file, as dotted keys."""

from collections.abc import Mapping

from handicate.config.schema import Config, CurateConfig, is_function

_CPU: dict[str, object] = {
    "policy.model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "policy.system_prompt": "Answer with a few words from the text.",
    "policy.max_new_tokens": 16,
    "policy.max_prompt_tokens": 1024,
    "judge.model": "google/flan-t5-base",
    "judge.max_new_tokens": 48,
    "audit.tasks": 12,
    "environment.episodes": 6,
    "environment.demonstrations": 240,
    "environment.max_turns": 12,
    "environment.turn_tokens": 56,
    "curate.documents": 40,
    "curate.chunk_chars": 1500,
    "curate.passage_chars": 60,
    "prompts.per_round": 100,
    "train.sampled_tasks": 24,
    "train.distill_batch": 8,
    "train.steps": 8,
    "train.prompts_per_step": 2,
    "train.learning_rate": 1e-4,
    "chat.prompts": 48,
    "chat.guard_prompts": 16,
}

_CPU_OPEN_BOOK: dict[str, object] = {
    "curate.passages": 64,
    "curate.questions": 2,
    "train.sampled_tasks": 16,
    "train.distill_epochs": 1,
    "train.distill_learning_rate": 5e-4,
}

# No reward can draw out a fact that the policy does not have, so GRPO and revision are off, and answers are sampled
# only to audit the judge. Every example is a new wording, so one pass is enough. The judge writes tens of times the
# source's length, as in the published recipes, so a round takes fewer passages.
_FACTS: dict[str, object] = {
    "curate.passages": 200,
    "curate.questions": 48,
    "curate.notes": 48,
    "curate.least_wordings": 800,
    "train.sampled_tasks": 64,
    "train.revisions": 0,
    "train.distill_epochs": 1,
    "train.steps": 0,
}

_CPU_FACTS: dict[str, object] = {
    "policy.system_prompt": "Answer in a few words.",
    "judge.max_new_tokens": 32,
    "curate.passages": 60,
    "curate.questions": 2,
    "curate.notes": 0,
    "curate.wordings": 13,
    "curate.review_wordings": 5,
    "curate.least_wordings": 400,
    "curate.reviews": 120,
    "train.distill_epochs": 1,
    "train.distill_batch": 8,
    "train.distill_learning_rate": 7e-4,
    "train.distill_boost": 24,
    "chat.prompts": 72,
    "chat.batch": 3,
    "chat.every": 6,
}
_CPU_FACTS_ALONE: dict[str, object] = {
    "train.sampled_tasks": 6,
    "train.generations": 4,
    "train.review_rate": 0.5,
    "train.blend": 0.5,
    "train.frozen_depth": 0.4,
    "chat.trim": 0.2,
}

_CPU_PROMPTS: dict[str, object] = {"train.distill_epochs": 4, "train.distill_learning_rate": 1e-3}

# After distillation GRPO only has to polish. Alone, it has the whole way to go in a few dozen steps.
# The judge passes any answer that holds the reference, so the form of an answer has to come from the other signals.
_CPU_GRPO_ALONE: dict[str, object] = {
    "judge.reference_weight": 0.9,
    "train.cut_off_penalty": 0.5,
    "train.sampled_tasks": 24,
    "train.steps": 30,
    "train.learning_rate": 5e-4,
}

# An episode is as long as ten short tasks, and the policy has a whole procedure to learn from the demonstrations.
_CPU_EPISODES: dict[str, object] = {
    "train.generations": 4,
    "train.revisions": 1,
    "train.distill_epochs": 1,
    "train.distill_batch": 3,
    "train.distill_learning_rate": 1.5e-3,
    "train.steps": 6,
}

# With no answers to distil, GRPO does the teaching.
_CPU_WITHOUT_ANSWERS: dict[str, object] = {
    "train.steps": 30,
    "train.learning_rate": 3e-4,
}

# A reward function may ask for any form of answer, so nothing tells the policy to keep to a few words.
_FOR_REWARD_FUNCTION: dict[str, object] = {"policy.system_prompt": None}
_CPU_REWARD_FUNCTION: dict[str, object] = _CPU_WITHOUT_ANSWERS | {
    "policy.max_new_tokens": 48,
    "train.sampled_tasks": 12,
    "train.distill_epochs": 1,
    "train.distill_learning_rate": 5e-4,
}

_TINY: dict[str, object] = _CPU | {
    "policy.max_new_tokens": 8,
    "judge.max_new_tokens": 24,
    "audit.tasks": 3,
    "curate.documents": 3,
    "curate.passages": 4,
    "curate.questions": 2,
    "curate.notes": 1,
    "curate.wordings": 1,
    "curate.reviews": 2,
    "curate.review_wordings": 1,
    "chat.prompts": 1,
    "chat.batch": 1,
    "chat.every": 4,
    "chat.guard_prompts": 2,
    "prompts.per_round": 4,
    "train.generations": 4,
    "train.sampled_tasks": 3,
    "train.revisions": 1,
    "train.distill_epochs": 1,
    "train.distill_batch": 4,
    "train.distill_learning_rate": 5e-4,
    "train.steps": 2,
    "train.prompts_per_step": 1,
    "environment.episodes": 1,
    "environment.demonstrations": 2,
    "environment.eval_variants": 0,
    "environment.max_turns": 2,
    "environment.turn_tokens": 16,
}


def preset_values(given: Mapping[str, object]) -> dict[str, object]:
    """The preset that the user's settings name, fitted to the rest of them."""
    has_corpus = bool(given.get("corpus.source"))
    has_function = bool(given.get("reward.function")) or is_function(str(given.get("prompts.metric")))
    learns_from_function = has_function and not has_corpus
    is_closed_book = given.get("curate.style", CurateConfig().style) == "closed-book"
    distillation_is_off = str(given.get("train.distill_epochs")) in ("0", "0.0")
    has_skill = has_function or given.get("prompts.source") or given.get("environment.name")
    facts_alone = _FACTS if has_corpus and is_closed_book and not (has_skill or distillation_is_off) else {}

    if given.get("preset") == "tiny":
        return _TINY | (_FOR_REWARD_FUNCTION if learns_from_function else {})
    if given.get("preset") != "cpu":
        return dict(facts_alone)
    if learns_from_function:
        return _CPU | _FOR_REWARD_FUNCTION | _CPU_REWARD_FUNCTION
    if given.get("environment.name") and not (has_corpus or given.get("prompts.source")):
        return _CPU | _CPU_EPISODES
    if not is_closed_book:
        style = _CPU_OPEN_BOOK
    elif facts_alone:
        style = facts_alone | _CPU_FACTS | _CPU_FACTS_ALONE
    else:
        style = _CPU_FACTS if has_corpus else _CPU_PROMPTS
    return _CPU | style | (_CPU_GRPO_ALONE if distillation_is_off else {})


def values_without_answers(config: Config) -> dict[str, object]:
    """What the preset changes if the prompts turn out to have no answers. Only the data can tell."""
    only_prompts = config.prompts.source and not (config.corpus.source or config.environment.name)
    has_function = config.reward.function or is_function(config.prompts.metric)
    if config.preset == "cpu" and only_prompts and not has_function:
        return dict(_CPU_WITHOUT_ANSWERS)
    return {}
