"""A linear layer, with the kernel that suits its number of rows."""

import torch
from torch import Tensor
from torch.nn.functional import linear

FEW_ROWS = range(3, 33)
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `linear`.

    A CPU's kernels first copy the second operand into their own layout. For the few rows of a decoding step, copying
    the weight costs as much as using it, so there the operands change places.
    """
    decodes_on_cpu = _HAS_ONEDNN and x.is_cpu and not torch.is_grad_enabled()
    if not (decodes_on_cpu and x.dtype == torch.float32 and len(x) in FEW_ROWS):
        return linear(x, weight, bias)
    result: Tensor = torch.ops.mkldnn._linear_pointwise(weight, x.contiguous(), None, "none", [], "").T.contiguous()
    return result if bias is None else result.add_(bias)
