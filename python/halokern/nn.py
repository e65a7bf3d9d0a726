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


class LeakyReLU(nn.LeakyReLU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.leaky_relu(input, self.negative_slope, self.inplace)


class Hardtanh(nn.Hardtanh):
    def forward(self, input: Tensor) -> Tensor:
        return functional.hardtanh(input, self.min_val, self.max_val, self.inplace)


class RReLU(nn.RReLU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.rrelu(input, self.lower, self.upper, self.training, self.inplace)


class ReLU(nn.ReLU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.relu(input, self.inplace)


class ReLU6(nn.ReLU6):
    def forward(self, input: Tensor) -> Tensor:
        return functional.relu6(input, self.inplace)


class Hardsigmoid(nn.Hardsigmoid):
    def forward(self, input: Tensor) -> Tensor:
        return functional.hardsigmoid(input, self.inplace)


class Hardswish(nn.Hardswish):
    def forward(self, input: Tensor) -> Tensor:
        return functional.hardswish(input, self.inplace)


class ELU(nn.ELU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.elu(input, self.alpha, self.inplace)


class Sigmoid(nn.Sigmoid):
    def forward(self, input: Tensor) -> Tensor:
        return functional.sigmoid(input)


class Tanh(nn.Tanh):
    def forward(self, input: Tensor) -> Tensor:
        return functional.tanh(input)


class Softplus(nn.Softplus):
    def forward(self, input: Tensor) -> Tensor:
        return functional.softplus(input, self.beta, self.threshold)


class SiLU(nn.SiLU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.silu(input, self.inplace)


class GELU(nn.GELU):
    def forward(self, input: Tensor) -> Tensor:
        return functional.gelu(input, self.approximate)


class Mish(nn.Mish):
    def forward(self, input: Tensor) -> Tensor:
        return functional.mish(input, self.inplace)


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
