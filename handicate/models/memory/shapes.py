"""A model's sizes, from its config alone. No weights are read."""

from dataclasses import dataclass
from typing import Any

import torch

from handicate.models.engines.fast.network import why_slow
from handicate.models.hub import ModelRef
from handicate.models.loading import model_class, naming_failures, read_config


@dataclass(frozen=True)
class Shape:
    """What decides how much memory a model takes. The sizes count numbers, and not bytes."""

    linear: int
    """The weights that four bits apply to: those of the linear layers but the output's."""
    other: int
    lora_per_rank: int
    layers: int
    hidden: int
    intermediate: int
    vocabulary: int
    cache_per_token: int
    """What generation keeps of each token, in all layers."""
    is_fast: bool
    """Whether the fast engine can run it."""
    is_encoder_decoder: bool = False
    stored_bits: int | None = None
    """The bits of a linear weight, if the checkpoint is quantized already."""


def read_shape(ref: ModelRef) -> Shape:
    config = read_config(ref)
    with naming_failures(ref):
        return shape_of(config, remote_code=ref.remote_code)


def shape_of(config: Any, *, remote_code: bool = False) -> Shape:
    """Build the model with no storage, and count."""
    with torch.device("meta"):
        model = model_class(config).from_config(config, trust_remote_code=remote_code)
    head = model.get_output_embeddings()
    linears = [module for module in model.modules() if isinstance(module, torch.nn.Linear) and module is not head]
    linear = sum(module.weight.numel() for module in linears)

    text = config.get_text_config()
    hidden = model.get_input_embeddings().embedding_dim
    layers = getattr(text, "num_hidden_layers", 1)
    heads = getattr(text, "num_attention_heads", 1)
    key_heads = getattr(text, "num_key_value_heads", None) or heads
    head_dim = getattr(text, "head_dim", None) or hidden // heads
    return Shape(
        linear=linear,
        other=sum(weight.numel() for weight in model.parameters()) - linear,
        lora_per_rank=sum(module.in_features + module.out_features for module in linears),
        layers=layers,
        hidden=hidden,
        intermediate=max([hidden, *(module.in_features for module in linears)]),
        vocabulary=model.get_input_embeddings().num_embeddings,
        cache_per_token=2 * layers * key_heads * head_dim,
        is_fast=config.model_type == "t5" or why_slow(model) is None,
        is_encoder_decoder=config.is_encoder_decoder,
        stored_bits=_stored_bits(getattr(config, "quantization_config", None)),
    )


def _stored_bits(quantization: dict[str, Any] | None) -> int | None:
    if not quantization:
        return None
    return int(quantization.get("bits") or (4 if quantization.get("load_in_4bit") else 8))
