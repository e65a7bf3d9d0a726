"""Subclasses of the modules in torch.nn that run halokern's kernels. They add no state."""

from torch import Tensor, nn

from . import functional

__all__ = [
    "BCELoss",
    "BCEWithLogitsLoss",
    "Hardtanh",
    "InterpolateLike",
    "LeakyReLU",
    "RReLU",
    "Upsample",
    "UpsamplingBilinear2d",
    "UpsamplingNearest2d",
]


class LeakyReLU(nn.LeakyReLU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.leaky_relu(input, self.negative_slope, self.inplace)


class Hardtanh(nn.Hardtanh):
    def forward(self, input: Tensor) -> Tensor:
        return functional.hardtanh(input, self.min_val, self.max_val, self.inplace)


class RReLU(nn.RReLU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.rrelu(input, self.lower, self.upper, self.training, self.inplace)


class BCELoss(nn.BCELoss):
    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy(input, target, self.weight, reduction=self.reduction)


class BCEWithLogitsLoss(nn.BCEWithLogitsLoss):
    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight
        )


class Upsample(nn.Upsample):
    def forward(self, input: Tensor) -> Tensor:
        return functional.interpolate(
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
        self, mode: str = "nearest", align_corners: bool | None = None, antialias: bool = False
    ) -> None:
        super().__init__()
        self.mode, self.align_corners, self.antialias = mode, align_corners, antialias

    def forward(self, input: Tensor, like: Tensor) -> Tensor:
        return functional.interpolate_like(
            input, like, self.mode, self.align_corners, self.antialias
        )
