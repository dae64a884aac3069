"""Choosing the engine for a model."""

from collections.abc import Callable, Collection
from typing import Any

from handicate.config.schema import PolicyConfig
from handicate.models.engines.engine import Engine, InProcessEngine, in_process_name
from handicate.models.engines.fast.engine import FastEngine
from handicate.models.engines.fast.network import can_pack
from handicate.models.engines.fast.t5 import T5Engine
from handicate.models.engines.transformers import TransformersEngine
from handicate.models.engines.vllm import connection
from handicate.models.engines.vllm.engine import LocalModel
from handicate.models.hardware import Hardware


def in_process_engine(model: Any, stops: Collection[int], budget: int) -> InProcessEngine:
    """The fastest engine that can run the model in this process."""
    if can_pack(model):
        return FastEngine(model, stops, budget)
    if model.config.is_encoder_decoder and model.config.model_type == "t5":
        return T5Engine(model, stops, budget)
    return TransformersEngine(model, stops, budget)


def generation_engine(config: PolicyConfig, hardware: Hardware, local: LocalModel, fallback: Engine) -> Engine:
    """The engine that generates for the policy: vLLM where it is wanted and works, or else `fallback`."""
    return connection.connect(config, hardware, local) or fallback


def engine_name(config: PolicyConfig, hardware: Hardware, get_engine: Callable[[], Engine]) -> str:
    """The name of the engine that generates for the policy.

    `get_engine` loads the model, so it is called only where vLLM is wanted, which must be tried to know the answer.
    """
    if connection.wanted(config, hardware):
        return get_engine().name
    return in_process_name()
