"""AdamW on a model's trainable weights, with clipped gradients and a rate for each depth."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from handicate.training.rates import parameter_groups

MAX_GRADIENT_NORM = 1.0


class Optimizer:
    def __init__(self, model: Any, boost: float) -> None:
        named = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.model = model
        self.weights = list(named.values())
        self.adam = torch.optim.AdamW(parameter_groups(named, boost), weight_decay=0.0, fused=True)

    @contextmanager
    def training(self) -> Iterator[None]:
        """A context in which the model is in training mode. It leaves no gradient behind."""
        self.model.train()
        try:
            yield
        finally:
            self.model.zero_grad()
            self.model.eval()

    def step(self, rate: float) -> float:
        """Use up the gradients, and return their norm before clipping."""
        norm = torch.nn.utils.clip_grad_norm_(self.weights, MAX_GRADIENT_NORM)
        for group in self.adam.param_groups:
            group["lr"] = rate * group["rate_factor"]
        self.adam.step()
        self.adam.zero_grad()
        return float(norm)
