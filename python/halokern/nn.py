"""Modules that run halokern's kernels.

A namesake of one in torch.nn subclasses it, and adds no state.
"""

from . import functional  # which says what to install if PyTorch is missing

# isort: split
from torch import Tensor, nn

from ._arguments.hints import Modes
from ._generated import modules as _written
from ._generated.modules import *  # noqa: F403
from ._stored import publish

__all__ = ["InterpolateLike"]
__all__ += _written.__all__


class InterpolateLike(nn.Module):
    """Resizes its first argument to the spatial sizes of its second."""

    def __init__(
        self, mode: Modes = "nearest", align_corners: bool | None = None, antialias: bool = False
    ) -> None:
        super().__init__()
        self.mode, self.align_corners, self.antialias = mode, align_corners, antialias

    def forward(self, input: Tensor, like: Tensor) -> Tensor:
        return functional.interpolate_like(
            input, like, self.mode, self.align_corners, self.antialias
        )


publish(globals())
