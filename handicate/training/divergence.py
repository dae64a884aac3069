"""The loss that moves the policy towards another model's distribution."""

import torch
from torch.nn.functional import kl_div


def divergence(wanted: torch.Tensor, given: torch.Tensor) -> torch.Tensor:
    """The mean KL divergence over an answer's tokens, from their logits."""
    wanted = wanted.float().log_softmax(dim=-1)
    given = given.float().log_softmax(dim=-1)
    return kl_div(given, wanted, reduction="batchmean", log_target=True)


def token_divergences(wanted: torch.Tensor, given: torch.Tensor, temperature: float) -> torch.Tensor:
    """Each token's KL divergence at a temperature, scaled so that its gradient is as large as at 1."""
    wanted = (wanted.float() / temperature).log_softmax(dim=-1)
    given = (given.float() / temperature).log_softmax(dim=-1)
    return kl_div(given, wanted, reduction="none", log_target=True).sum(dim=-1) * temperature**2
