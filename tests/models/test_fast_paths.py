"""The fast paths give what stock TRL and transformers give, in fp32 and in bf16. With a GPU these run there."""

import dataclasses
import logging
import random
from contextlib import nullcontext
from functools import cache, partial
from types import SimpleNamespace

import pytest
import torch
from datasets import Dataset
from functorch.compile import make_boxed_func
from hypothesis import given
from hypothesis import strategies as st
from torch._dynamo.backends.common import aot_autograd
from torch.optim.optimizer import register_optimizer_step_pre_hook
from transformers import AutoConfig, AutoModelForSeq2SeqLM
from trl import GRPOTrainer

from benchmarks.random_models import random_judge, random_policy, shape, words
from handicate.config.schema import PolicyConfig, TrainConfig
from handicate.models.batching import packs
from handicate.models.engines.fast import attention, compiling, network, tape
from handicate.models.engines.fast.engine import FastEngine
from handicate.models.engines.fast.network import Network
from handicate.models.engines.fast.prefixes import PrefixCache
from handicate.models.engines.fast.static_cache import StaticBatch
from handicate.models.engines.fast.t5 import T5Batch
from handicate.models.engines.transformers import EncoderDecoderBatch
from handicate.models.rows import Row
from handicate.models.sampling import Sampling
from handicate.records import Turn
from handicate.rewards.judge.backend import from_labels
from handicate.training.trainer import PackedTrainer, arguments

pytestmark = pytest.mark.filterwarnings("ignore:.*rollout_func")
DTYPES = [torch.float32, torch.bfloat16]
SETTINGS = {
    "llama": {"attention_bias": True, "mlp_bias": True},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {"head_dim": 32},
    "mistral": {"sliding_window": 5},
}


def tiny(kind):
    return shape(kind, 2, 64, 96, 4, 2, vocab_size=64, initializer_range=0.1, **SETTINGS[kind])


def disturb(model, part):
    """A new model's biases and LoRA add nothing, and its norms are all alike."""
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if any(word in name for word in part):
                weight += 0.05 * torch.randn_like(weight)


@pytest.fixture(params=DTYPES, ids=str)
def machine(request, hardware):
    torch.compiler.reset()  # torch stops compiling a function after a few shapes of model
    return dataclasses.replace(hardware, dtype=request.param, train_tokens=60)


@pytest.fixture(params=SETTINGS)
def policy(request, machine):
    made = random_policy(tiny(request.param), machine, PolicyConfig(max_new_tokens=24, engine="transformers"))
    disturb(made.model, ("lora_B", "bias", "norm"))
    assert isinstance(made.engine, FastEngine) == (request.param != "mistral"), made.choice.why_plain
    return made


def assert_same(policy, ours, stock):
    rounding = 1e-4 if policy.hardware.dtype == torch.float32 else 4e-2
    assert ours.shape == stock.shape and (ours.float() - stock.float()).norm() < rounding * stock.float().norm()


def tokens(rng, least, most):
    return [rng.randrange(4, 64) for _ in range(rng.randint(least, most))]


def plain_logits(policy, ids):
    return policy.model(torch.tensor([ids], device=policy.model.device)).logits[0]


def one_step(kind, policy, folder, rewards, multi_turn):
    """The loss, the gradient, and each completion's log-probabilities and entropies where it has a loss."""
    rng = random.Random(0)
    prompts = {name: [2, 9, *tokens(rng, 3, 20)] for name in "abc"}
    completions = [[7, *tokens(rng, 0, 15)] for _ in range(12)]
    completions[1], completions[2] = completions[0], completions[0][:2]
    masks = [[1, *(rng.randrange(2) for _ in ids[1:])] for ids in completions]
    scored, gradients = {}, []

    def play(names, trainer):
        played = {"prompt_ids": [prompts[name] for name in names], "completion_ids": completions, "logprobs": None}
        return played | ({"env_mask": masks} if multi_turn else {})

    class Watched(kind):
        def _compute_loss(self, model, inputs):
            self.inputs = inputs
            return super()._compute_loss(model, inputs)

        def _get_per_token_logps_and_entropies(self, *args, **kwargs):
            logps, entropies, extra = super()._get_per_token_logps_and_entropies(*args, **kwargs)
            counted = (self.inputs["completion_mask"] * self.inputs.get("tool_mask", 1)).bool()
            for row, advantage in enumerate(self.inputs["advantages"].tolist()):
                scored[advantage] = torch.stack([logps[row][counted[row]], entropies[row][counted[row]]]).detach()
            return logps, entropies, extra

    def record(optimizer, *_):
        gradients.extend(
            weight.grad.flatten().clone() for group in optimizer.param_groups for weight in group["params"]
        )

    args = arguments(policy, TrainConfig(steps=1, generations=4, prompts_per_step=3, temperature=0.8), 0, folder)
    args.max_grad_norm = 0  # clipping would hide a gradient of the wrong size
    start, tasks = policy.adapter(), Dataset.from_dict({"prompt": list(prompts)})
    trainer = Watched(
        policy if kind is PackedTrainer else policy.model,
        lambda **_: rewards,
        args,
        tasks,
        processing_class=policy.codec.tokenizer,
        rollout_func=play,
    )
    with register_optimizer_step_pre_hook(record):
        loss = trainer.train().training_loss
    policy.use(start)
    return loss, torch.cat(gradients), scored


@pytest.mark.parametrize("multi_turn", [False, True])
def test_a_step_has_stock_trls_logprobs_loss_and_gradient_and_skips_a_tied_group(policy, tmp_path, multi_turn):
    rewards = [0.0, 0.1, 0.7, 1.0, 0.5, 0.5, 0.5, 0.5, 0.9, 0.2, 0.35, 0.6]
    loss, gradient, scored = one_step(PackedTrainer, policy, tmp_path, rewards, multi_turn)
    stock_loss, stock_gradient, stock_scored = one_step(GRPOTrainer, policy, tmp_path, rewards, multi_turn)
    assert loss == pytest.approx(stock_loss, rel=1e-4) and loss != 0
    assert_same(policy, gradient, stock_gradient)
    assert len(scored) == 8 and scored.keys() == stock_scored.keys() - {0.0}
    for advantage, figures in scored.items():
        assert_same(policy, figures, stock_scored[advantage])


def test_a_step_in_which_all_groups_tie_runs_no_model_and_gives_adam_zeros(machine, tmp_path):
    policy = random_policy(tiny("qwen2"), machine, PolicyConfig())
    loss, gradient, scored = one_step(PackedTrainer, policy, tmp_path, [0.5] * 12, multi_turn=False)
    assert loss == 0 and not gradient.any() and not scored


@pytest.mark.parametrize("recompute", [False, True])
def test_a_pack_gives_each_rows_own_logits_and_gradient(policy, monkeypatch, recompute):
    monkeypatch.setattr(Network, "_short_of_memory", lambda *_: recompute)
    rows = [
        Row([1, 2, 3, 4], [5, 6]),
        Row([1, 2, 3, 4, 5, 6, 9], [8, 8]),
        Row([1, 2, 3, 4], [5, 7, 8]),
        Row([1, 2], [3]),
        Row([1, 2, 9], [3]),
        Row([1, 2, 9], [3]),
        Row([7], [7, 7]),
    ]
    weights = [weight for weight in policy.model.parameters() if weight.requires_grad]

    def gradient(logits):
        return torch.cat([part.flatten() for part in torch.autograd.grad(logits.float().logsumexp(-1).sum(), weights)])

    alone = torch.cat([plain_logits(policy, row.inputs)[-len(row.target) :] for row in rows])
    packed = torch.cat(policy.target_logits(rows))
    assert_same(policy, packed, alone)
    assert_same(policy, gradient(packed), gradient(alone))


def test_packs_are_cut_between_groups_and_never_after_a_long_shared_prefix():
    groups = [[Row([0, *[name] * 9], [row] * 11) for row in range(4)] for name in (1, 2, 3)]
    assert list(packs([row for group in groups for row in group], 80)) == groups
    turns = [Row([1] * 400 + [2] * 30 * turn, [2] * 10) for turn in range(10)]
    assert list(packs(turns, 100)) == [turns]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=9), max_size=12), st.integers(1, 30), st.booleans())
def test_packs_hold_every_row_and_keep_to_their_bound(contexts, limit, strict):
    rows = [Row(context, [0]) for context in sorted(contexts)]
    made = list(packs(rows, limit, strict=strict))
    assert [row for pack in made for row in pack] == rows and all(made)
    for pack in made:
        nodes = {tuple(row.context[: end + 1]) for row in pack for end in range(len(row.context))}
        assert len(nodes) <= max(limit, (1 if strict else 5) * max(len(row.context) for row in pack))


@torch.no_grad()
def test_greedy_tokens_are_those_of_generate_before_and_after_the_lora_changes(policy):
    rng, device = random.Random(1), policy.model.device
    prompts = [[2, 9, *tokens(rng, 1, 12)] for _ in range(6)]
    stops = policy.codec.stops
    stops.clear()
    stops.update({5, 11, 17, 23, 29, 35})
    answers = []
    for _ in range(2):
        groups = policy.generate(prompts, Sampling(24, samples=8))
        answers.append([group[0] for group in groups])
        for prompt, group in zip(prompts, groups, strict=True):
            if policy.hardware.dtype == torch.float32:
                ids = torch.tensor([prompt], device=device)
                expected = policy.model.generate(ids, max_new_tokens=24, do_sample=False, eos_token_id=list(stops))
                assert group == [expected[0, len(prompt) :].tolist()] * 8
            else:  # bf16 cannot order two logits that all but tie
                logits = plain_logits(policy, prompt + group[0][:-1])[len(prompt) - 1 :].float()
                assert (logits.amax(-1) - logits[range(len(logits)), group[0]]).max() < 0.1
        disturb(policy.model, ("lora_B",))
    assert answers[0] != answers[1] and len({len(ids) for some in answers for ids in some}) > 1


@torch.no_grad()
@pytest.mark.parametrize("memory", [0, 30_000, 10**6])
@pytest.mark.parametrize("policy", ["qwen2"], indirect=True)
def test_turns_that_extend_remembered_prompts_have_their_own_logits(policy, memory):
    rng, device, prefixes = random.Random(2), policy.model.device, PrefixCache(policy.model, memory)
    prefixes.pass_tokens = 9
    rows = [[2, 9, 9, 8, *tokens(rng, 0, 5)] for _ in range(4)]
    for _ in range(3):
        batch = StaticBatch(prefixes, rows, 9)
        for step in range(9):
            assert_same(policy, batch.logits, torch.stack([plain_logits(policy, row)[-1] for row in rows]))
            if step == 4:
                chosen = rng.choices(range(len(rows)), k=3)
                batch.select(torch.tensor(chosen, device=device))
                rows = [rows[row] for row in chosen]
            rows = [row + tokens(rng, 1, 1) for row in rows]
            batch.feed(torch.tensor([row[-1] for row in rows], device=device))


@pytest.mark.parametrize("remember", [False, True])
@pytest.mark.parametrize("memory", [0, 40_000, 10**7])
@pytest.mark.parametrize("policy", ["llama", "qwen3"], indirect=True)
def test_training_on_what_was_just_generated_takes_its_products_from_the_tape(policy, monkeypatch, memory, remember):
    rng, read, reads = random.Random(6), tape.Tape.read, []
    monkeypatch.setattr(tape.Tape.__init__, "__defaults__", (memory,))
    monkeypatch.setattr(tape.Tape, "read", lambda *given: reads.append(1) or read(*given))
    policy.codec.stops.update({5, 11, 17, 23, 29, 35})  # so that rows leave the batch
    prompts = [[2, 9, 9, *tokens(rng, 0, 6)] for _ in range(3)]
    weights = [weight for weight in policy.model.parameters() if weight.requires_grad]

    def gradient(logits):
        return torch.cat([part.flatten() for part in torch.autograd.grad(logits.float().logsumexp(-1).sum(), weights)])

    with policy.in_process.taping():
        with policy.remembering() if remember else nullcontext():
            first = policy.generate(prompts, Sampling(4, temperature=1.0))
            prompts = [[*prompt, *ids, 7, 8] for prompt, (ids,) in zip(prompts, first, strict=True)]
            groups = policy.generate(prompts, Sampling(12, samples=4, temperature=1.0))
        rows = sorted(Row(prompt, ids) for prompt, group in zip(prompts, groups, strict=True) for ids in group)
        taped = policy.in_process.masked_logits(rows, [[True] * len(row.target) for row in rows])
    alone = torch.cat([plain_logits(policy, row.inputs)[-len(row.target) :] for row in rows])
    assert bool(reads) == (memory == 10**7 and policy.model.device.type == "cpu")
    assert_same(policy, taped, alone)
    assert_same(policy, gradient(taped), gradient(alone))


@pytest.mark.parametrize("policy", ["qwen2"], indirect=True)
def test_a_policy_remembers_prompts_only_while_asked_to(policy, monkeypatch):
    computed, logits = [], Network.logits
    monkeypatch.setattr(
        Network, "logits", lambda self, ids, *rest: computed.append(len(ids)) or logits(self, ids, *rest)
    )
    with policy.remembering():
        for prompt in ([7] * 30, [7] * 30 + [8, 9]):
            policy.generate([prompt], Sampling(1))
    policy.generate([[7] * 30], Sampling(1))
    assert computed == [30, 3, 30]


@torch.no_grad()
@pytest.mark.parametrize("kind", [{"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}, {}])
def test_t5_has_the_logits_of_transformers(machine, kind):
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 3, "decoder_start_token_id": 0}
    torch.manual_seed(0)
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model("t5", vocab_size=64, **sizes, **kind))
    model, rng = model.to(machine.device, machine.dtype).eval(), random.Random(4)
    prompts = [tokens(rng, 1, 20) for _ in range(20)]
    ours = T5Batch(model, prompts)
    stock = EncoderDecoderBatch(model, prompts)
    for rows in ([3, 19, 0, 0], [1, 2, 3], [2, 0], [1]):
        assert_same(SimpleNamespace(hardware=machine), ours.logits, stock.logits)
        for batch in (ours, stock):
            batch.select(torch.tensor(rows, device=machine.device))
            batch.feed(torch.tensor(rows, device=machine.device) + 5)


@torch.no_grad()
@pytest.mark.parametrize("kind", ["qwen2", "mistral"])
def test_verdicts_with_shared_prefixes_are_those_of_each_prompt_alone(machine, kind):
    judge, rng = random_judge(tiny(kind), machine), random.Random(3)
    prompts = [f"{rubric} {words(rng.randint(1, 9), rng)}" for rubric in (words(30, rng), words(8, rng)) * 4]
    expected = []
    for prompt in prompts:
        chances = plain_logits(judge, judge.codec.prompt([Turn(role="user", content=prompt)]))[-1].float().softmax(-1)
        expected.append(from_labels(float(chances[4]), float(chances[5])))
    assert sum(isinstance(verdict, float) for verdict in expected) > 4
    assert judge.verdicts(prompts) == pytest.approx(expected, abs=1e-4 if machine.dtype == torch.float32 else 0.03)


def test_a_model_on_the_slower_path_says_why(machine, caplog):
    with caplog.at_level(logging.INFO, "handicate"):
        random_policy(tiny("mistral"), machine, PolicyConfig())
        random_judge(shape("qwen2", 2, 64, 96, 4, 2, vocab_size=64, use_sliding_window=True), machine)
    assert "its architecture is mistral" in caplog.text and "sliding-window attention" in caplog.text


def stand_in_flash(fault):
    """FlashAttention's published rule for runs of several lengths, or that rule with one fault."""

    def flash(queries, keys, values, query_starts, key_starts, *_):
        if fault == "gradient":
            keys = keys.detach()
        keys, values = (part.repeat_interleave(queries.shape[1] // part.shape[1], 1) for part in (keys, values))
        runs = zip(query_starts.diff().tolist(), key_starts.diff().tolist(), strict=True)
        seen = torch.block_diag(*(torch.ones(n, k).tril(0 if fault == "alignment" else k - n) for n, k in runs))
        scores = torch.einsum("qhd,khd->hqk", queries.float(), keys.float()) / queries.shape[2] ** 0.5
        weights = (scores + seen.log().to(scores.device)).softmax(-1) * (torch.nan if fault == "nan" else 1)
        return [torch.einsum("hqk,khd->qhd", weights, values.float()).to(queries.dtype)]

    return flash


@pytest.mark.parametrize("fault", [None, "missing", "alignment", "gradient", "nan"])
@pytest.mark.parametrize("policy", ["qwen2"], indirect=True)
def test_flash_attention_is_tried_once_and_left_if_it_fails_or_disagrees(policy, monkeypatch, caplog, fault):
    if fault != "missing":
        monkeypatch.setattr(torch.ops.aten, "_flash_attention_forward", stand_in_flash(fault))
    elif policy.model.device.type == "cuda" and policy.hardware.dtype == torch.bfloat16:
        pytest.skip("torch lacks the operator only on a CPU and in fp32")
    monkeypatch.setattr(attention, "_suits_flash", lambda _: True)
    monkeypatch.setattr(attention, "_flash_works", cache(attention._flash_works.__wrapped__))
    monkeypatch.setattr(compiling.log, "handlers", [caplog.handler])
    monkeypatch.setattr(compiling.log, "propagate", False)
    rows, seeds = [Row([1, 2, 3, 4], [5, 6]), Row([1, 2, 9], [3, 8])], torch.get_rng_state()
    alone = torch.cat([plain_logits(policy, row.inputs)[-2:] for row in rows])
    for mode in (torch.no_grad, torch.enable_grad):
        with mode():
            assert_same(policy, torch.cat(policy.target_logits(rows)), alone)
    kernel = attention.SpanAttention([attention.Span(1, [0])], Network(policy.model)).kernel
    assert isinstance(kernel, attention._Masked if fault else attention._Flash)
    assert caplog.text.count("FlashAttention cannot be used for heads of size 16") == bool(fault)
    assert ("disagrees" in caplog.text) == (fault not in (None, "missing"))
    assert torch.equal(seeds, torch.get_rng_state())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("size", "works"), [(16, True), (64, True), (128, True), (100, False), (512, False)])
def test_a_gpu_takes_flash_attention_for_the_head_sizes_that_it_supports(size, works):
    assert attention._flash_works(torch.device("cuda"), torch.bfloat16, 16, 2, size) == works


@pytest.mark.parametrize("failing", ["fw_compiler", "bw_compiler"])
def test_a_function_whose_forward_or_backward_pass_does_not_compile_runs_as_it_is(monkeypatch, caplog, failing):
    def fail(*_):
        raise RuntimeError("no C compiler")

    backend = aot_autograd(**{"fw_compiler": lambda graph, _: graph, failing: fail})
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    monkeypatch.setattr(compiling, "_worth_compiling", lambda _: True)
    monkeypatch.setattr(compiling.log, "handlers", [caplog.handler])
    monkeypatch.setattr(compiling.log, "propagate", False)
    torch.compiler.reset()
    squares = compiling.CompiledOnGpu(lambda x: x * x)
    for rows in (3, 4):
        x = torch.arange(float(rows), requires_grad=True)
        squares(x).sum().backward()
        assert torch.equal(x.grad, 2 * x)
    assert caplog.text.count("torch.compile failed") == 1 and "no C compiler" in caplog.text


@pytest.mark.parametrize("policy", ["qwen2"], indirect=True)
def test_layers_traced_once_serve_any_number_of_tokens_and_are_recomputed_as_on_a_gpu(policy, monkeypatch):
    traces, rng = [], random.Random(5)
    backend = aot_autograd(fw_compiler=lambda graph, _: traces.append(graph) or make_boxed_func(graph))
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    monkeypatch.setattr(compiling, "_worth_compiling", lambda _: True)
    for part in (network._before_attention, network._after_attention):
        monkeypatch.setattr(part, "compiled", None)
    monkeypatch.setattr(Network, "_short_of_memory", lambda *_: True)
    monkeypatch.setattr(attention, "_suits_flash", lambda _: False)
    monkeypatch.setattr(attention._Masked, "recompute", property(lambda _: True, lambda *_: None), raising=False)
    weights, counts = [weight for weight in policy.model.parameters() if weight.requires_grad], []

    def gradient(logits):
        return torch.cat([part.flatten() for part in torch.autograd.grad(logits.float().logsumexp(-1).sum(), weights)])

    for length in (5, 11, 30):
        rows = [Row([1] * length, tokens(rng, 2, length)) for _ in range(3)]
        alone = torch.cat([plain_logits(policy, row.inputs)[-len(row.target) :] for row in rows])
        assert_same(policy, gradient(torch.cat(policy.target_logits(rows))), gradient(alone))
        counts.append(len(traces))
    assert counts[0] == counts[-1] > 0
