"""A layer's moment computed the slow way, with no batch, padding or cache."""

import torch


def moment_row_by_row(model, layer, rows, opening):
    """The first `opening` tokens are the same in every row, and count once."""
    read = []
    with torch.no_grad(), layer.register_forward_pre_hook(lambda _, given: read.append(given[0].flatten(end_dim=-2))):
        for row in rows:
            model(input_ids=torch.tensor([row.inputs]))
    vectors = torch.cat([read[0][:opening], *(one[opening:] for one in read)]).float()
    return vectors.T @ vectors / len(vectors)
