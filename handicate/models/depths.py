"""How deep in a model a weight lies, going by its name."""

from collections.abc import Collection


def depth(name: str) -> int:
    """The number of a weight's layer, from 1. It is 0 for a weight outside the layers."""
    return next((int(part) + 1 for part in name.split(".") if part.isdigit()), 0)


def in_first_layers(names: Collection[str], share: float) -> list[str]:
    """The names of the weights in this share of the layers, from the first. The last layer is never among them."""
    layers = max(map(depth, names))
    count = min(round(share * layers), layers - 1)
    return [name for name in names if 0 < depth(name) <= count]
