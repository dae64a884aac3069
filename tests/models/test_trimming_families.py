"""`preset: cpu` trims whatever policy it is given, so trimming must work beyond a Llama in fp32."""

from dataclasses import replace

import pytest
import torch
from helpers import POLICY
from moment_reference import moment_row_by_row
from peft.tuners.lora import LoraLayer, ParamWrapper
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.random_models import shape
from handicate.config.schema import PolicyConfig
from handicate.data.ordinary import ordinary_prompts
from handicate.models.hub import resolve
from handicate.models.moments import add_moments
from handicate.models.policy import Policy
from handicate.models.rows import Row
from handicate.training import trimming
from handicate.training.base_chats import base_chats
from handicate.training.divergence import divergence
from handicate.training.mending import mend_adapter

FAMILIES = {
    "llama": {},
    "qwen3": {"head_dim": 16},
    "gemma3_text": {"head_dim": 16, "sliding_window": 3, "layer_types": ["sliding_attention", "full_attention"]},
    "phi3": {},
    "gpt2": {},
    "qwen3_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "granitemoe": {"num_local_experts": 4, "num_experts_per_tok": 2},
    "qwen2_moe": {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": {"head_dim": 16, "layer_types": ["linear_attention", "full_attention"]},
}
CASES = [(family, {}) for family in FAMILIES] + [("llama", {"dtype": torch.bfloat16}), ("llama", {"is_4bit": True})]
ROWS = [Row([1, 5, 6, 3, 7], [8, 9]), Row([1, 5, 6, 3, 9], [4]), Row([1, 5, 6, 3, 3, 2, 8], [7, 7, 2])]
OPENING = 4


@pytest.fixture(params=CASES, ids=lambda case: " ".join([case[0], *case[1]]))
def trained(request, tmp_path, hardware):
    """A tiny model of the family, with a LoRA of random weights."""
    family, setup = request.param
    tokenizer = AutoTokenizer.from_pretrained(POLICY)
    tokens = {"vocab_size": len(tokenizer), "eos_token_id": tokenizer.eos_token_id, "pad_token_id": 0}
    torch.manual_seed(0)
    config = shape(family, 2, 64, 64, 4, 2, **tokens, **FAMILIES[family])
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    ref = resolve(str(tmp_path), None, "policy.model")
    policy = Policy(ref, PolicyConfig(), replace(hardware, **setup), rank=4, alpha=8, seed=0)
    for name, weight in policy.model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.05)
    return policy


def test_trimming_lessens_the_adapters_effect_on_chat_more_than_on_its_lesson(trained):
    chats = base_chats(trained, ordinary_prompts("knowledge")[::50])
    chat_rows = [chat.row for chat in chats]

    @torch.no_grad()
    def effect(rows):
        given, base = (torch.cat(logits(rows)) for logits in (trained.target_logits, trained.base_logits))
        return float((given - base).norm())

    on_lesson, on_chat = effect(ROWS), effect(chat_rows)
    trimming.trim_adapter(trained, ROWS, chats, strength=1, seed=0)
    assert effect(ROWS) > 0.8 * on_lesson
    assert effect(chat_rows) < 0.7 * on_chat


def test_mending_brings_the_adapter_closer_to_the_base_model(trained):
    chats = base_chats(trained, ordinary_prompts("knowledge")[:2])
    rows = [chat.row for chat in chats]

    @torch.no_grad()
    def drift():
        return sum(map(divergence, trained.base_logits(rows), trained.target_logits(rows)))

    before = drift()
    mend_adapter(trained, ROWS, lambda _: None, chats, rate=5e-3, boost=1, seed=0)
    assert drift() < 0.95 * before


def test_computing_the_opening_once_does_not_change_a_moment(trained):
    layers = [module for module in trained.model.modules() if isinstance(module, LoraLayer)]
    layer = [one for one in layers if not isinstance(one, ParamWrapper)][-1]
    expected = moment_row_by_row(trained.model, layer, ROWS, OPENING)

    totals = {layer: torch.zeros_like(expected)}
    add_moments(totals, trained.model, ROWS, 1.0)
    assert (totals[layer] - expected).norm() < 0.02 * expected.norm()
