"""Averaging a trained adapter with the one that it started from.

Both know the same text, and each gets some answers wrong by chance. Their average makes fewer of those mistakes.
"""

from dataclasses import replace

import safetensors.torch

from handicate.records import Adapter


def blended(trained: Adapter, start: Adapter, share: float) -> Adapter:
    """`trained`, moved this share of the way back to `start`. A weight that training left alone stays as it is."""
    before = safetensors.torch.load(start.weights)
    after = safetensors.torch.load(trained.weights)
    weights = {name: weight.lerp(before[name], share) for name, weight in after.items()}
    return replace(trained, weights=safetensors.torch.save(weights, metadata={"format": "pt"}))
