"""Choosing the engine for a model."""

from collections.abc import Callable
from typing import Any, NamedTuple

from handicate.config.schema import PolicyConfig
from handicate.models.engines.engine import Engine, InProcessEngine, in_process_name
from handicate.models.engines.fast.engine import FastEngine
from handicate.models.engines.fast.network import why_slow
from handicate.models.engines.fast.t5 import T5Engine
from handicate.models.engines.self_check import fast_engine_fault
from handicate.models.engines.transformers import TransformersEngine
from handicate.models.engines.vllm import connection
from handicate.models.engines.vllm.engine import LocalModel
from handicate.models.hardware import Hardware
from handicate.models.loading import Codec
from handicate.progress import log


class Choice(NamedTuple):
    """The engine that runs a model in this process."""

    engine: InProcessEngine
    why_plain: str | None
    """Why it is plain transformers, if it is."""
    failed_check: bool = False


def in_process_engine(name: str, model: Any, codec: Codec, hardware: Hardware) -> Choice:
    """The fast engine if there is one for the model and it agrees with plain transformers. Otherwise those."""
    plain = TransformersEngine(model, codec.stops, hardware.decode_tokens)
    if not hardware.fast_paths:
        return Choice(plain, "policy.fast_paths is false")
    is_t5 = model.config.is_encoder_decoder and model.config.model_type == "t5" and not hardware.is_4bit
    obstacle = None if is_t5 else why_slow(model)
    if obstacle:
        log.info("%s runs on the slower path: %s.", name, obstacle)
        return Choice(plain, obstacle)
    fast = (T5Engine if is_t5 else FastEngine)(model, codec.stops, hardware.decode_tokens)
    fault = fast_engine_fault(fast, plain, codec)
    if fault:
        log.warning("%s runs on plain transformers, as the fast engine failed its self-check: %s.", name, fault)
        return Choice(plain, f"the fast engine failed its self-check: {fault}", failed_check=True)
    return Choice(fast, None)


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
