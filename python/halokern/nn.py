"""Modules that run halokern's kernels.

A namesake of one in torch.nn subclasses it, and adds no state.
"""

from ._hints import LogitModes, Modes, Reduction
from ._torch_hook import require_torch

require_torch()

from typing import Any

import torch
import torch.nn.functional as F  # noqa: F401  (TorchScript looks for it here)
from torch import Tensor, nn

from . import functional
from ._rule import Function
from ._switch import DIRECT, FUNCTIONS
from ._targets import Weights

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "Hardtanh",
    "InterpolateBCEWithLogitsLoss",
    "InterpolateCrossEntropyLoss",
    "InterpolateLike",
    "InterpolateOverlap",
    "LeakyReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "Hardsigmoid",
    "Hardswish",
    "ELU",
    "Sigmoid",
    "Tanh",
    "Softplus",
    "SiLU",
    "GELU",
    "Mish",
    "Upsample",
    "UpsamplingBilinear2d",
    "UpsamplingNearest2d",
]


class _Module(nn.Module):
    _halokern_policy = DIRECT  # convert sets another

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ == __name__ and "forward" in vars(cls):
            # TorchScript reads the source of what a function wraps, and so compiles PyTorch's.
            stock: Any = cls.__bases__[-1]
            vars(cls)["forward"].__wrapped__ = stock.forward

    def _function(self, name: str) -> Function:
        return FUNCTIONS[self._halokern_policy][name]


class LeakyReLU(_Module, nn.LeakyReLU):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("leaky_relu")(input, self.negative_slope, self.inplace)


class Hardtanh(_Module, nn.Hardtanh):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("hardtanh")(input, self.min_val, self.max_val, self.inplace)


class RReLU(_Module, nn.RReLU):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("rrelu")(input, self.lower, self.upper, self.training, self.inplace)


class ReLU(_Module, nn.ReLU):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("relu")(input, self.inplace)


class ReLU6(_Module, nn.ReLU6):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("relu6")(input, self.inplace)


class Hardsigmoid(_Module, nn.Hardsigmoid):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("hardsigmoid")(input, self.inplace)


class Hardswish(_Module, nn.Hardswish):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("hardswish")(input, self.inplace)


class ELU(_Module, nn.ELU):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("elu")(input, self.alpha, self.inplace)


class Sigmoid(_Module, nn.Sigmoid):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("sigmoid")(input)


class Tanh(_Module, nn.Tanh):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("tanh")(input)


class Softplus(_Module, nn.Softplus):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("softplus")(input, self.beta, self.threshold)


class SiLU(_Module, nn.SiLU):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("silu")(input, self.inplace)


class GELU(_Module, nn.GELU):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("gelu")(input, approximate=self.approximate)


class Mish(_Module, nn.Mish):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("mish")(input, self.inplace)


class BCELoss(_Module, nn.BCELoss):
    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return self._function("binary_cross_entropy")(
            input, target, self.weight, reduction=self.reduction
        )


class BCEWithLogitsLoss(_Module, nn.BCEWithLogitsLoss):
    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return self._function("binary_cross_entropy_with_logits")(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )


class Upsample(_Module, nn.Upsample):
    def forward(self, input: Tensor) -> Tensor:
        return self._function("interpolate")(
            input,
            self.size,
            self.scale_factor,
            self.mode,
            self.align_corners,
            self.recompute_scale_factor,
        )


class UpsamplingNearest2d(Upsample, nn.UpsamplingNearest2d):
    pass


class UpsamplingBilinear2d(Upsample, nn.UpsamplingBilinear2d):
    pass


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


class _EnlargingLoss(nn.Module):
    """A loss on logits that are enlarged to the target's size, and never stored at it."""

    def __init__(self, mode: LogitModes, align_corners: bool) -> None:
        super().__init__()
        self.mode, self.align_corners = mode, align_corners

    def _keep(self, name: str, weights: Weights) -> None:
        self.register_buffer(name, None if weights is None else torch.as_tensor(weights))


class InterpolateCrossEntropyLoss(_EnlargingLoss):
    weight: Tensor | None

    def __init__(
        self,
        weight: Weights = None,
        ignore_index: int = -100,
        reduction: Reduction = "mean",
        label_smoothing: float = 0.0,
        mode: LogitModes = "linear",
        align_corners: bool = False,
    ) -> None:
        super().__init__(mode, align_corners)
        self._keep("weight", weight)
        self.ignore_index, self.reduction = ignore_index, reduction
        self.label_smoothing = label_smoothing

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        options = self.ignore_index, self.reduction, self.label_smoothing
        return functional.interpolate_cross_entropy(
            input, target, self.weight, *options, self.mode, self.align_corners
        )


class InterpolateBCEWithLogitsLoss(_EnlargingLoss):
    weight: Tensor | None
    pos_weight: Tensor | None

    def __init__(
        self,
        weight: Weights = None,
        pos_weight: Weights = None,
        reduction: Reduction = "mean",
        mode: LogitModes = "linear",
        align_corners: bool = False,
        *,
        focal_gamma: float = 0.0,
    ) -> None:
        super().__init__(mode, align_corners)
        self._keep("weight", weight)
        self._keep("pos_weight", pos_weight)
        self.reduction, self.focal_gamma = reduction, focal_gamma

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        options = self.weight, self.pos_weight, self.reduction, self.mode, self.align_corners
        return functional.interpolate_binary_cross_entropy_with_logits(
            input, target, *options, focal_gamma=self.focal_gamma
        )


class InterpolateOverlap(_EnlargingLoss):
    """It gives the three sums of each image and class, from which Dice and its kin are one line."""

    def __init__(
        self, ignore_index: int = -100, mode: LogitModes = "linear", align_corners: bool = False
    ) -> None:
        super().__init__(mode, align_corners)
        self.ignore_index = ignore_index

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return functional.interpolate_overlap(
            input, target, self.ignore_index, self.mode, self.align_corners
        )
