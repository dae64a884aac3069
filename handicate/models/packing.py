"""Forward passes that compute each shared prefix once.

Rows are merged into a tree of tokens, which runs as one sequence in which a token attends only to its ancestors.
A system prompt, a rubric or a group's prompt then costs one copy, and there is no padding.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

MAX_PACK_TOKENS = 2048
"""Attention over a pack is quadratic in its length."""


class Row(NamedTuple):
    context: list[int]
    target: list[int]

    @property
    def inputs(self) -> list[int]:
        return self.context + self.target[:-1]


def can_pack(model: Any) -> bool:
    """True for architectures that take positions and a mask as given, with full attention in every layer."""
    return model.config.model_type in ("llama", "qwen2", "qwen3") and not getattr(
        model.config, "use_sliding_window", False
    )


class _Tree:
    def __init__(self) -> None:
        self.nodes: dict[tuple[int, int], int] = {}
        self.positions: list[int] = []

    def add(self, ids: Sequence[int]) -> list[int]:
        path = [-1]
        for position, token in enumerate(ids):
            path.append(self.nodes.setdefault((path[-1], token), len(self.nodes)))
            if len(self.nodes) > len(self.positions):
                self.positions.append(position)
        return path[1:]


def packs(rows: Sequence[Row], limit: int) -> Iterator[list[Row]]:
    """Runs of rows whose tree has at most `limit` tokens. A longer row stands alone."""
    tree, pack = _Tree(), list[Row]()
    for row in rows:
        tree.add(row.inputs)
        if pack and len(tree.nodes) > limit:
            yield pack
            tree, pack = _Tree(), []
            tree.add(row.inputs)
        pack.append(row)
    if pack:
        yield pack


def _packed_logits(model: Any, rows: Sequence[Row]) -> list[torch.Tensor]:
    tree = _Tree()
    paths = [tree.add(row.inputs) for row in rows]
    visible = torch.eye(len(tree.nodes), dtype=torch.bool)
    seen = visible.numpy()
    for (parent, _), node in tree.nodes.items():
        if parent >= 0:
            seen[node] |= seen[parent]
    mask = torch.zeros(visible.shape, dtype=model.dtype).masked_fill(~visible, torch.finfo(model.dtype).min)
    wanted = [node for row, path in zip(rows, paths, strict=True) for node in path[len(row.context) - 1 :]]
    # The model's own indexing would add up a repeated position's gradients in an order that varies between runs.
    kept, places = torch.tensor(wanted, device=model.device).unique(return_inverse=True)
    logits = model(
        input_ids=torch.tensor([[token for _, token in tree.nodes]], device=model.device),
        position_ids=torch.tensor([tree.positions], device=model.device),
        attention_mask=mask[None, None].to(model.device),
        logits_to_keep=kept,
        use_cache=False,
    ).logits[0]
    return list(logits.index_select(0, places).split([len(row.target) for row in rows]))


def target_logits(model: Any, rows: Sequence[Row]) -> list[torch.Tensor]:
    """For each row, the logits that predict its target tokens: one line a token."""
    if can_pack(model):
        return [logits for pack in packs(rows, MAX_PACK_TOKENS) for logits in _packed_logits(model, pack)]
    return [
        model(input_ids=torch.tensor([row.inputs], device=model.device), use_cache=False).logits[0, -len(row.target) :]
        for row in rows
    ]
