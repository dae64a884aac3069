"""Changes of coordinates in which the directions that ordinary chat depends on are small. All of it is pure."""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def whitening(moment: Tensor, damping: float) -> Tensor:
    """A matrix that gives vectors with this second moment about the same spread in every direction.

    `damping` is a share of the mean spread. It keeps a direction that the sample missed from growing without bound.
    """
    identity = torch.eye(len(moment), device=moment.device)
    mean_spread = moment.diagonal().mean().clamp(min=torch.finfo(moment.dtype).tiny)
    factor = torch.linalg.cholesky(moment / mean_spread + damping * identity)
    inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=False)
    return inverse


def blind_to(vectors: Tensor, matrix: Tensor) -> Tensor:
    """The matrix, less as little as makes it map each of these vectors to zero."""
    basis: Tensor = torch.linalg.qr(normalize(vectors @ matrix.T).T).Q
    return matrix - basis @ (basis.T @ matrix)
