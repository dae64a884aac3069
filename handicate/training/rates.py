"""Learning rates that follow a schedule, and rise with a layer's depth.

The residual stream grows from layer to layer, so a step that suits the first layers hardly moves the last ones,
which choose the answer. Only the LoRA's B matrices, which write to the stream, take the larger steps.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from torch.nn import Parameter

from handicate.models.depths import depth


def scheduled_share(step: int, steps: int, warmup_share: float, final_share: float = 0.0) -> float:
    """A step's share of the peak rate: a short warm-up, and then a linear fall."""
    rising = (step + 1) / math.ceil(warmup_share * steps)
    falling = 1 - (1 - final_share) * step / steps
    return min(rising, falling)


def parameter_groups(weights: Mapping[str, Parameter], boost: float) -> list[dict[str, Any]]:
    """An optimizer's groups, each with its `rate_factor`. That rises geometrically, to `boost` in the last layer."""
    depths = {name: depth(name) for name in weights if "lora_B" in name}
    deepest = max([1, *depths.values()])
    groups: defaultdict[float, list[Parameter]] = defaultdict(list)
    for name, weight in weights.items():
        groups[boost ** (depths.get(name, 0) / deepest)].append(weight)
    return [{"params": group, "rate_factor": factor} for factor, group in groups.items()]
