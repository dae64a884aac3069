"""What the benchmarks of a training step share: the policy, the machine's peak, and a process for each side."""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def parser_for(description: str | None, profiles: Sequence[str], stock: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--profile", choices=profiles, required=True)
    parser.add_argument("--steps", type=int, help="how many steps to time, after one that is reported apart")
    parser.add_argument("--dtype", choices=["auto", "bf16", "fp32"], default="auto", help="for both sides")
    parser.add_argument("--stock", nargs="+", choices=stock, default=list(stock), help="the settings to try")
    parser.add_argument("--side", choices=["ours", *stock], help="measure only this, in this process")
    parser.add_argument("--json", action="store_true")
    return parser


def policy_for(model: str, settings: Any) -> Any:
    """A policy from the Hub, or of random weights in a shape that random_models.py names."""
    import random_models

    from handicate.models.hardware import detect
    from handicate.models.hub import resolve
    from handicate.models.policy import Policy

    hardware = detect(dtype=settings.dtype)
    if "/" in model:
        return Policy(resolve(model, None, "model"), settings, hardware, rank=16, alpha=32, seed=0)
    return random_models.random_policy(getattr(random_models, model), hardware, settings)


def now(on_gpu: bool) -> float:
    """The time, once the GPU has done what it was given."""
    import torch

    if on_gpu:
        torch.cuda.synchronize()
    return time.perf_counter()


def peak_gb(on_gpu: bool) -> float:
    """This process's peak resident memory, or on a GPU torch's peak allocation."""
    import torch

    if on_gpu:
        return torch.cuda.max_memory_allocated() / 1e9
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def peak_flops(hardware: Any) -> float:
    """The best rate of five large matrix products."""
    import torch

    on_gpu = hardware.device == "cuda"
    size = 8192 if on_gpu else 2048
    matrix = torch.randn(size, size, device=hardware.device, dtype=hardware.dtype)
    spans = []
    for _ in range(5):
        started = now(on_gpu)
        matrix @ matrix
        spans.append(now(on_gpu) - started)
    return 2 * size**3 / min(spans)


def forward_flops(model: Any, tokens: float, logit_rows: float) -> float:
    """The arithmetic of the linear layers in one forward pass. Attention is left out."""
    layers = sum(weight.numel() for name, weight in model.named_parameters() if ".layers." in name)
    return 2 * (tokens * layers + logit_rows * model.get_output_embeddings().weight.numel())


def training_flops(model: Any, tokens: float, logit_rows: float) -> float:
    """The same with the backward pass, in which only the LoRA has weight gradients."""
    lora = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    return 2 * forward_flops(model, tokens, logit_rows) + 2 * tokens * lora


def described(result: dict[str, float], flops: float, hardware: Any) -> dict[str, Any]:
    """A side's figures, rounded, with the machine and the share of its peak that a step of `flops` reached."""
    import torch

    on_gpu = hardware.device == "cuda"
    peak = peak_flops(hardware)
    figures = result | {"share_of_peak": flops / result["step_s"] / peak, "peak_gflops": peak / 1e9}
    device = torch.cuda.get_device_name() if on_gpu else f"CPU, {torch.get_num_threads()} threads"
    return {name: round(value, 3) for name, value in figures.items()} | {"device": device, "dtype": hardware.name}


def compare(script: str, options: argparse.Namespace, steps: int) -> dict[str, Any]:
    """Run each side in a process of its own, so that its peak memory is its own. Stock's fastest setting counts."""

    def apart(side: str) -> dict[str, Any]:
        arguments = ["--profile", options.profile, "--steps", str(steps), "--dtype", options.dtype, "--side", side]
        return json.loads(subprocess.check_output([sys.executable, script, *arguments]).splitlines()[-1])

    ours = apart("ours")
    stock = {side: apart(side) for side in options.stock}
    best = min(stock, key=lambda side: stock[side]["step_s"])
    return {
        "profile": options.profile,
        "ours_s": ours["step_s"],
        "stock_s": stock[best]["step_s"],
        "ratio": round(stock[best]["step_s"] / ours["step_s"], 2),
        "stock_best": best,
        "ours": ours,
        "stock": stock,
        "versions": {name: version(name) for name in ("torch", "transformers", "trl", "peft")},
    }


def show(result: dict[str, Any], options: argparse.Namespace) -> None:
    if options.json or options.side:
        print(json.dumps(result))
    else:
        print("\n".join(f"{name}: {value}" for name, value in result.items()))
