import json
from pathlib import Path

import pytest
from incident_helpers import SHOP, call, case

from handicate.environment import Call
from handicate.errors import InputError
from handicate.incidents.trl import environment_factory, training_rows

TURNS = [
    call("jaeger_search", service="frontend"),
    call("argocd_rollback", service="cart"),
    call("kubectl_logs", pod="cart"),
]


def test_trl_reads_the_same_schemas_from_the_methods():
    from transformers.utils import get_json_schema

    def essentials(schema):
        return {name: (one["type"], one.get("enum")) for name, one in schema["properties"].items()}

    rollout = environment_factory(SHOP)()
    assert {name for name in dir(rollout) if name[0] != "_"} == {"reset", "get_reward", *(t.name for t in SHOP.tools)}
    for tool in SHOP.tools:
        read = get_json_schema(getattr(rollout, tool.name))["function"]
        assert (read["name"], read["description"]) == (tool.name, tool.description)
        assert essentials(read["parameters"]) == essentials(tool.parameters)
        assert read["parameters"].get("required", []) == tool.parameters["required"]
    with pytest.raises(InputError, match="training_rows"):
        rollout.reset(prompt=[])


def test_rows_follow_the_tier_weights():
    rows = training_rows(SHOP, 4000)
    assert rows == training_rows(SHOP, 4000) != training_rows(SHOP, 4000, seed=1)
    for tier, weight in SHOP.weights.items():
        assert sum(row["scenario"].startswith(tier) for row in rows) / 4000 == pytest.approx(weight, abs=0.03)


def tiny_tool_caller():
    """A random model that can only end its turn or say a whole tool call, each of which is one token."""
    import trl
    from tokenizers import ByteLevelBPETokenizer
    from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM, set_seed

    template = (Path(trl.__file__).parent / "chat_templates" / "qwen3.jinja").read_text()
    pieces = ByteLevelBPETokenizer()
    text = [template, *(json.dumps([tool.name, tool.description, tool.parameters]) for tool in SHOP.tools)]
    pieces.train_from_iterator(text, 900, 1, show_progress=False, special_tokens=["<pad>", "<|im_end|>"])
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, pad_token="<pad>", eos_token="<|im_end|>", chat_template=template
    )
    said = [f"<tool_call>\n{json.dumps({'name': one.name, 'arguments': one.arguments})}\n</tool_call>" for one in TURNS]
    tokenizer.add_tokens(said)
    allowed = [tokenizer.eos_token_id, *tokenizer.convert_tokens_to_ids(said)]
    set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "head_dim": 8, "num_hidden_layers": 1}
    config = Qwen3Config(vocab_size=len(tokenizer), num_attention_heads=1, num_key_value_heads=1, **sizes)
    return Qwen3ForCausalLM(config), tokenizer, [n for n in range(len(tokenizer)) if n not in allowed]


def test_a_stock_grpo_trainer_plays_incidents_and_learns_from_their_reward(tmp_path, monkeypatch):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    model, tokenizer, banned = tiny_tool_caller()
    before = model.lm_head.weight.clone()
    played = []

    def replay(prompts, completions, environments, **_):
        """Each reward must be that of a fresh episode, though TRL reuses the instances."""
        for prompt, completion, rollout in zip(prompts, completions, environments, strict=True):
            episode = SHOP.start(case("sf-001"), 20)
            calls = [Call(**one["function"]) for turn in completion for one in turn.get("tool_calls") or ()]
            outputs = [turn["content"] for turn in completion if turn["role"] == "tool"]
            assert [episode.step(one) for one in calls[: len(outputs)]] == outputs
            assert (prompt[-1]["content"], rollout.get_reward()) == (episode.prompt, episode.result().reward)
            played.append(episode.result())
        return [0.0] * len(prompts)

    rows = [row | {"scenario": "sf-001", "seed": 0, "held_out": True} for row in training_rows(SHOP, 2)]
    settings = GRPOConfig(
        output_dir=str(tmp_path),
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        max_steps=2,
        learning_rate=1e-2,
        num_generations=4,
        per_device_train_batch_size=4,
        max_completion_length=2000,
        max_tool_calling_iterations=1,
        generation_kwargs={"suppress_tokens": banned},
        report_to=[],
        save_strategy="no",
        disable_tqdm=True,
    )
    GRPOTrainer(
        model,
        reward_funcs=replay,
        args=settings,
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
        environment_factory=environment_factory(SHOP),
    ).train()
    assert len(played) == 8
    assert {result.solved for result in played} == {True, False}
    assert not model.lm_head.weight.equal(before)
