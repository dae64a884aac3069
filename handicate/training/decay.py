"""Weight decay towards the adapter that a round began with.

Each step moves the weights in many ways that no later example asks for again. Those moves add up, and disturb
ordinary answers. Decay lets them fade. AdamW's own draws towards zero, so it would also fade earlier rounds.
"""

import torch


class RoundStart:
    """A copy of a model's trainable weights as they are now. It is kept off the GPU."""

    def __init__(self, model: torch.nn.Module) -> None:
        trainable = [weight for weight in model.parameters() if weight.requires_grad]
        self._copies = {weight: weight.detach().to("cpu", copy=True) for weight in trainable}

    @torch.no_grad()
    def draw_back(self, optimizer: torch.optim.Optimizer, decay: float) -> None:
        """Move each weight towards its copy, by a share of the way: `decay` times its learning rate, or all of it."""
        for group in optimizer.param_groups:
            share = min(1.0, decay * group["lr"])
            for weight in group["params"]:
                weight.lerp_(self._copies[weight].to(weight.device), share)
