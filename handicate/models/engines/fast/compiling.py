"""Running a function of token rows compiled on a GPU, and as it is elsewhere."""

from collections.abc import Callable
from typing import Any

import torch

from handicate.errors import first_line
from handicate.progress import log


def _worth_compiling(rows: torch.Tensor) -> bool:
    return rows.is_cuda and len(rows) > 1  # torch would compile again for a single token


class CompiledOnGpu:
    """Wraps a function whose tensor arguments have tokens as their first dimension.

    One compilation serves any number of tokens. If it fails, the function runs uncompiled from then on.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.plain = function
        self.compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if not _worth_compiling(arguments[0]):
            return self.plain(*arguments)
        self.compiled = self.compiled or torch.compile(self.plain, dynamic=False)
        for argument in arguments:
            if isinstance(argument, torch.Tensor):
                torch._dynamo.maybe_mark_dynamic(argument, 0)
        try:
            # Otherwise a backward pass that does not compile would fail later, where nothing can take its place.
            with torch._functorch.config.patch(force_non_lazy_backward_lowering=True):
                return self.compiled(*arguments)
        except torch._dynamo.exc.TorchDynamoException as error:
            cause = first_line(getattr(error, "inner_exception", error))
            log.warning("torch.compile failed (%s), so the model runs uncompiled and slower.", cause)
            self.compiled = self.plain
            return self.plain(*arguments)
