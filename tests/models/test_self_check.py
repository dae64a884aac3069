"""A fast engine that is wrong is left before it is used, and the plain path is right and lean. A GPU runs these too."""

import dataclasses

import pytest
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from benchmarks.random_models import random_judge, random_model, random_policy, shape
from handicate.config.schema import PolicyConfig
from handicate.models.engines import choose, self_check
from handicate.models.engines.fast import attention, network, static_cache, t5, weights
from handicate.models.engines.transformers import TransformersEngine
from handicate.models.rows import Row
from handicate.models.sampling import Sampling

TINY = shape("qwen2", 2, 64, 96, 4, 2, vocab_size=64, initializer_range=0.1)
# This model reads every English word as one unknown token, and in a row of equal tokens position hardly matters.
KNOWN_WORDS = ("w1 w2 w3 w4 w5 w6 w7", "w1 w2 w3 w8 w9", "w10 w11")


def no_rotation(patch):
    patch.setattr(network, "_rotate", lambda x, cos, sin: x)


def no_lora(patch):
    patch.setattr(weights, "_join_loras", lambda groups, dtype: ([None] * len(groups),) * 2)


def no_gradient_through_attention(patch):
    attend = attention.SpanAttention.attend
    patch.setattr(attention.SpanAttention, "attend", lambda self, q, pairs: attend(self, q, pairs.detach() + 0 * pairs))


def stale_positions(patch):
    feed = static_cache.StaticBatch.feed
    patch.setattr(static_cache.StaticBatch, "feed", lambda self, tokens: (feed(self, tokens), self.positions.sub_(1)))


def not_a_number(patch):
    patch.setattr(network, "_norm", lambda x, *_: x * torch.nan)


def missing_kernel(patch):
    patch.setattr(network, "_rotate", lambda *_: torch.ops.aten.no_such_kernel())


FAULTS = {
    no_rotation: "log-probabilities",
    no_lora: "log-probabilities",
    no_gradient_through_attention: "gradient",
    stale_positions: "while generating",
    not_a_number: "log-probabilities",
    missing_kernel: "raised AttributeError",
}


@pytest.fixture(params=[torch.float32, torch.bfloat16], ids=str)
def machine(request, hardware, monkeypatch):
    for part in (network._before_attention, network._after_attention):
        monkeypatch.setattr(part, "compiled", part.plain)  # a compiled layer would not see the fault
    monkeypatch.setattr(self_check, "TEXTS", KNOWN_WORDS)
    return dataclasses.replace(hardware, dtype=request.param)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_broken_fast_engine_is_left_with_a_warning(machine, monkeypatch, warnings, fault):
    sound = random_policy(TINY, machine, PolicyConfig(engine="transformers"))
    assert sound.choice.why_plain is None and not warnings
    fault(monkeypatch)
    policy = random_policy(TINY, machine, PolicyConfig(engine="transformers"))
    assert type(policy.engine) is TransformersEngine and policy.choice.failed_check
    assert len(warnings) == 1 and FAULTS[fault] in warnings[0]
    assert policy.adapter() == sound.adapter()


def scale_tolerances(patch, factor):
    for name in ("FP32", "BF16"):
        limits = [factor * limit for limit in getattr(self_check, name)]
        patch.setattr(self_check, name, self_check.Tolerance(*limits))


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_no_verdict_is_so_close_that_another_cpus_rounding_would_turn_it(machine, monkeypatch, fault):
    with monkeypatch.context() as stricter:
        scale_tolerances(stricter, 0.5)
        assert not random_policy(TINY, machine, PolicyConfig(engine="transformers")).choice.failed_check
    scale_tolerances(monkeypatch, 2)
    fault(monkeypatch)
    assert random_policy(TINY, machine, PolicyConfig(engine="transformers")).choice.failed_check


def test_a_disagreement_under_one_trial_lora_alone_is_put_down_to_rounding(machine, monkeypatch):
    sound = weights._join_loras
    first_trial = []

    def wrong_in_the_first_trial(groups, dtype):
        first_trial[:] = first_trial or [lora_b.clone()]
        return ([None] * len(groups),) * 2 if torch.equal(lora_b, first_trial[0]) else sound(groups, dtype)

    policy = random_policy(TINY, machine, PolicyConfig(engine="transformers"))
    lora_b = next(weight for name, weight in policy.model.named_parameters() if "lora_B" in name)
    monkeypatch.setattr(weights, "_join_loras", wrong_in_the_first_trial)
    assert not choose.in_process_engine("tiny", policy.model, policy.codec, machine).failed_check
    monkeypatch.setattr(self_check, "TRIALS", 1)
    assert choose.in_process_engine("tiny", policy.model, policy.codec, machine).failed_check


def test_the_check_leaves_no_trace(machine):
    unchecked = random_policy(TINY, dataclasses.replace(machine, fast_paths=False), PolicyConfig())
    seeds = torch.get_rng_state()
    checked = random_policy(TINY, machine, PolicyConfig())
    assert checked.adapter() == unchecked.adapter() and torch.equal(seeds, torch.get_rng_state())
    assert all(weight.grad is None for weight in checked.model.parameters())
    assert type(unchecked.in_process) is TransformersEngine is not type(checked.in_process)


def test_a_judges_engine_is_checked_too(machine, monkeypatch, warnings):
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 3, "decoder_start_token_id": 0}
    _, codec = random_model(TINY, machine)
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model("t5", vocab_size=64, **sizes))
    model = model.to(machine.device, machine.dtype).eval()
    assert type(choose.in_process_engine("t5", model, codec, machine).engine) is t5.T5Engine
    monkeypatch.setattr(t5, "_feed_forward", lambda layer, hidden: hidden)
    no_rotation(monkeypatch)
    assert choose.in_process_engine("t5", model, codec, machine).failed_check
    assert type(random_judge(TINY, machine).engine) is TransformersEngine and len(warnings) == 2


def test_the_plain_path_computes_logits_only_for_targets(hardware):
    policy = random_policy(TINY, dataclasses.replace(hardware, fast_paths=False), PolicyConfig())
    logits = policy.target_logits([Row([7] * 200, [8, 9]), Row([7] * 90, [8])])
    assert [part.untyped_storage().nbytes() // part.element_size() for part in logits] == [2 * 64, 64]


@torch.no_grad()
def test_phi3s_answers_do_not_depend_on_the_batch_around_its_original_context(hardware):
    rotary = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [6.0] * 8, "rope_theta": 100.0}
    limits = {"max_position_embeddings": 64, "original_max_position_embeddings": 16, "rope_parameters": rotary}
    config = shape("phi3", 2, 64, 96, 4, 2, vocab_size=64, initializer_range=0.2, pad_token_id=0, **limits)
    policy = random_policy(config, dataclasses.replace(hardware, dtype=torch.float32), PolicyConfig())
    policy.codec.stops.clear()
    prompts = [list(range(6, 6 + length)) for length in (3, 9, 10, 11, 13, 16, 17, 30)]

    def with_no_cache(ids):
        for _ in range(7):
            ids = [*ids, int(policy.model(torch.tensor([ids], device=policy.model.device)).logits[0, -1].argmax())]
        return ids[-7:]

    assert policy.in_process.generate(prompts, Sampling(7, samples=2)) == [[with_no_cache(ids)] * 2 for ids in prompts]
