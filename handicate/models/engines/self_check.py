"""Comparing a faster engine with plain transformers, on the user's own model and device, before it is trusted."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from handicate.errors import first_line
from handicate.models.engines.engine import InProcessEngine
from handicate.models.loading import Codec
from handicate.models.out_of_memory import is_out_of_memory
from handicate.models.rows import Row

TEXTS = ("The river runs past the old mill.", "The river runs dry in", "Seven bees")
"""They differ in length, and two begin alike."""
STEPS = 4
"""Enough for a GPU to capture its graph, and to replay it."""
LOGIT_SLACK = 1.0
"""A greedy token may be this far below the best logit: several times what bf16's rounding moves one."""
TRIAL_SHARE = 0.15
"""How much the trial LoRA changes the output of each layer."""
TRIALS = 3


class Tolerance(NamedTuple):
    """The largest errors that rounding explains, as shares of the right value's norm."""

    log_probabilities: float
    gradient: float


FP32 = Tolerance(2e-3, 1e-2)
BF16 = Tolerance(0.08, 0.3)


def trial_prompts(codec: Codec) -> list[list[int]]:
    return [codec.plain(text, specials=True) for text in TEXTS]


def lasting_fault(model: Any, find_fault: Callable[[], str | None]) -> str | None:
    """A fault, if one is found under every trial LoRA.

    Now and then a random LoRA leaves a token on the brink of a huge activation, where rounding decides its logits.
    """
    fault = None
    for trial in range(TRIALS):
        with trial_lora(model, trial):
            fault = find_fault()
        if not fault:
            break
    return fault


@contextmanager
def trial_lora(model: Any, seed: int) -> Iterator[None]:
    """Give the model's LoRA fixed, random weights for a while. A new one adds nothing, and would hide a fault."""
    generator = torch.Generator().manual_seed(seed)
    layers = [module for module in model.modules() if "default" in getattr(module, "lora_B", ())]
    saved = [layer.lora_B["default"].weight.detach().clone() for layer in layers]
    try:
        for layer in layers:
            weight = layer.lora_B["default"].weight.detach()
            weight.copy_(torch.randn(weight.shape, generator=generator) * _trial_deviation(layer))
        yield
    finally:
        for layer, weights in zip(layers, saved, strict=True):
            layer.lora_B["default"].weight.detach().copy_(weights)


def _trial_deviation(layer: Any) -> float:
    """The deviation of B at which the LoRA adds `TRIAL_SHARE` of the frozen output. Zero if that is not known."""
    frozen = getattr(layer.base_layer, "weight", None)
    if frozen is None or not frozen.is_floating_point():
        return 0.0
    lora_a = layer.lora_A["default"].weight.detach()
    gain = layer.scaling["default"] * len(lora_a) ** 0.5 * float(lora_a.std())
    return TRIAL_SHARE * float(frozen[:32].float().std()) / gain if gain else 0.0


def fast_engine_fault(fast: InProcessEngine, plain: InProcessEngine, codec: Codec) -> str | None:
    """How two engines of one model disagree, in log-probabilities, greedy tokens or a gradient. None if they agree."""
    prompts = trial_prompts(codec)
    return lasting_fault(plain.model, lambda: _disagreement(fast, plain, prompts))


def _disagreement(fast: InProcessEngine, plain: InProcessEngine, prompts: Sequence[list[int]]) -> str | None:
    model = plain.model
    tolerance = FP32 if model.dtype == torch.float32 else BF16
    wanted, tokens = _decoded(plain, prompts)
    try:
        found, _ = _decoded(fast, prompts, tokens)
        fault = _logits_fault(found, wanted, tolerance, "while generating")
        if fault or model.config.is_encoder_decoder:
            return fault
        rows = sorted(map(Row, prompts[:2], torch.stack(tokens, dim=1).tolist()))
        return _training_fault(fast, plain, rows, tolerance)
    except Exception as error:  # whatever breaks in the fast engine, the plain one has just worked
        if is_out_of_memory(error):
            raise
        return f"it raised {type(error).__name__} ({first_line(error)})"


@torch.no_grad()
def _decoded(
    engine: InProcessEngine, prompts: Sequence[list[int]], given: Sequence[Tensor] = ()
) -> tuple[Tensor, list[Tensor]]:
    """The logits of a few steps, and the tokens that were fed: those given, or else the greedy ones."""
    batch = engine.prefill(prompts, STEPS)
    logits = [batch.logits]
    tokens = []
    for step in range(STEPS):
        tokens.append(given[step] if given else batch.logits.argmax(dim=-1))
        batch.feed(tokens[-1])
        logits.append(batch.logits)
    return torch.cat(logits), tokens


def _training_fault(fast: InProcessEngine, plain: InProcessEngine, rows: list[Row], tolerance: Tolerance) -> str | None:
    wanted_logits, wanted = _logits_and_gradient(plain, rows)
    found_logits, found = _logits_and_gradient(fast, rows)
    fault = _logits_fault(found_logits, wanted_logits, tolerance, "on whole texts")
    if fault or wanted is None or found is None:
        return fault
    error = _error(found, wanted)
    return None if error <= tolerance.gradient else f"its gradient is off by {error:.1%}"


@torch.enable_grad()
def _logits_and_gradient(engine: InProcessEngine, rows: list[Row]) -> tuple[Tensor, Tensor | None]:
    """The gradient is the LoRA's. A judge has none."""
    weights = [weight for name, weight in engine.model.named_parameters() if "lora_" in name]
    with torch.set_grad_enabled(bool(weights)):
        logits = torch.cat(engine.target_logits(rows)).float()
    if not weights:
        return logits, None
    # A token that the model is sure of would give a gradient of nothing but rounding.
    unlikely = torch.tensor([token for row in rows for token in row.target[::-1]], device=logits.device) // 2
    gradients = torch.autograd.grad(cross_entropy(logits, unlikely), weights)
    return logits.detach(), torch.cat([gradient.flatten() for gradient in gradients])


def _logits_fault(found: Tensor, wanted: Tensor, tolerance: Tolerance, when: str) -> str | None:
    error = _error(_centred(found), _centred(wanted))
    if not error <= tolerance.log_probabilities:  # also true for NaN
        return f"its log-probabilities {when} are off by {error:.1%}"
    if strays(wanted, found.argmax(dim=-1)):
        return f"its greedy tokens {when} differ"
    return None


def strays(logits: Tensor, tokens: Tensor) -> bool:
    """Whether any of the tokens is clearly less likely than the first choice of its logits."""
    chosen = logits.gather(1, tokens[:, None])[:, 0]
    return bool((logits.amax(dim=-1).float() - chosen.float() > LOGIT_SLACK).any())


def _centred(logits: Tensor) -> Tensor:
    """The log-probabilities less their mean, which says only how large the vocabulary is."""
    return logits.float() - logits.float().mean(dim=-1, keepdim=True)


def _error(found: Tensor, wanted: Tensor) -> float:
    return float((found - wanted).norm() / wanted.norm())
