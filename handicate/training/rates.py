"""Learning rates that rise with a layer's depth.

The residual stream grows from layer to layer, so a step that suits the first layers hardly moves the last ones,
which choose the answer. Only the LoRA's B matrices, which write to the stream, take the larger steps.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from torch.nn import Parameter

from handicate.models.depths import depth


def parameter_groups(weights: Mapping[str, Parameter], boost: float) -> list[dict[str, Any]]:
    """An optimizer's groups, each with its `rate_factor`. That rises geometrically, to `boost` in the last layer."""
    depths = {name: depth(name) for name in weights if "lora_B" in name}
    deepest = max([1, *depths.values()])
    groups: defaultdict[float, list[Parameter]] = defaultdict(list)
    for name, weight in weights.items():
        groups[boost ** (depths.get(name, 0) / deepest)].append(weight)
    return [{"params": group, "rate_factor": factor} for factor, group in groups.items()]
