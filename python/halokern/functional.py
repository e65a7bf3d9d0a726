"""Drop-in versions of functions in torch.nn.functional. docs/pytorch.md lists the differences."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling
from torch.nn import _reduction

from . import _in_place
from ._ops import no_grad_ops, ops

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "hardtanh",
    "hardtanh_",
    "interpolate",
    "interpolate_like",
    "leaky_relu",
    "leaky_relu_",
    "rrelu",
    "rrelu_",
    "rrelu_with_noise",
]

# In the order of halokern::InterpolationMode.
_MODES = (
    "nearest",
    "nearest-exact",
    "area",
    "linear",
    "bilinear",
    "trilinear",
    "cubic",
    "bicubic",
    "tricubic",
    "lanczos",
)
_HALF_TYPES = (torch.float16, torch.bfloat16)

_plain_leaky_relu = no_grad_ops.leaky_relu.default._op
_plain_hardtanh = no_grad_ops.hardtanh.default._op
_plain_bce = no_grad_ops.bce.default._op
_plain_resample = no_grad_ops.resample.default._op


def _is_eager(tensor: Tensor) -> bool:
    return type(tensor) in (Tensor, torch.nn.Parameter) and not is_compiling()


def _is_plain(tensor: Tensor) -> bool:
    """Whether the call can skip autograd and tracing, which cost more than a small kernel."""
    return (
        type(tensor) is Tensor
        and not (tensor.requires_grad and torch.is_grad_enabled())
        and not is_compiling()
    )


def _sharding_for(tensor: Tensor) -> Any:
    """The sharding rules if this is a DTensor. Importing them is slow, so it waits until then."""
    if type(tensor).__name__ != "DTensor":
        return None
    from . import _sharding

    return _sharding


def _activation(name: str, input: Tensor, inplace: bool, *options: float) -> Tensor:
    if not inplace:
        function = getattr(ops, name).default
        sharding = _sharding_for(input)
        return (
            sharding.pointwise(function, input, *options) if sharding else function(input, *options)
        )
    if not _is_eager(input):  # a compiler removes these copies
        return input.copy_(_activation(name, input.clone(), False, *options))
    if input.requires_grad and torch.is_grad_enabled():
        _in_place.check_writable(input)
        return _in_place.FromResult.apply(input, name, *options)
    torch.autograd.graph.increment_version(input)
    getattr(no_grad_ops, f"{name}_").default(input, *options)
    return input


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """input where it is positive, and negative_slope * input elsewhere."""
    if not inplace and _is_plain(input):
        return _plain_leaky_relu(input, negative_slope)
    return _activation("leaky_relu", input, inplace, negative_slope)


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """leaky_relu in place. Its gradient needs a slope of at least 0."""
    return leaky_relu(input, negative_slope, True)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamps to [min_val, max_val]."""
    if not min_val <= max_val:
        raise ValueError(
            f"min_val cannot be greater than max_val, or either NaN, got {min_val} and {max_val}"
        )
    if not inplace and _is_plain(input):
        return _plain_hardtanh(input, min_val, max_val)
    return _activation("hardtanh", input, inplace, min_val, max_val)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """hardtanh in place."""
    return hardtanh(input, min_val, max_val, True)


def _check_rrelu_bounds(lower: float, upper: float) -> None:
    if not -math.inf < lower <= upper < math.inf:
        raise RuntimeError(
            f"rrelu needs finite bounds with lower at most upper, got {lower} and {upper}"
        )


def rrelu_with_noise(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    """rrelu, and the factor that it applied to each element."""
    _check_rrelu_bounds(lower, upper)
    if inplace and not _is_eager(input):
        output, noise = rrelu_with_noise(input.clone(), lower, upper, training)
        return input.copy_(output), noise

    # Drawn on the device, the state follows torch.manual_seed, checkpointing and graph replay.
    state = torch.randint(1 << 62, (2,), device=input.device) if training else None
    if inplace:
        if torch.is_grad_enabled():
            _in_place.check_writable(input)
        noises: list[Tensor] = []
        return _in_place.FromNoise.apply(input, noises, state, lower, upper), noises[0]
    if sharding := _sharding_for(input):
        return sharding.rrelu(input, state, lower, upper)
    return (no_grad_ops if _is_plain(input) else ops).rrelu.default(input, state, lower, upper, 0)


def rrelu(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """leaky_relu with a random slope for each element in training, and the mean slope otherwise."""
    if training:
        return rrelu_with_noise(input, lower, upper, training, inplace)[0]
    _check_rrelu_bounds(lower, upper)
    return leaky_relu(input, (lower + upper) / 2, inplace)


def rrelu_(
    input: Tensor, lower: float = 1.0 / 8, upper: float = 1.0 / 3, training: bool = False
) -> Tensor:
    """rrelu in place."""
    return rrelu(input, lower, upper, training, True)


def _loss(
    logits: bool,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    pos_weight: Tensor | None,
    size_average: bool | None,
    reduce: bool | None,
    reduction: str,
) -> Tensor:
    legacy = size_average is not None or reduce is not None
    code = (
        _reduction.legacy_get_enum(size_average, reduce)
        if legacy
        else _reduction.get_enum(reduction)
    )
    if target.shape != input.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape})"
        )

    # The kernels take a 16-bit input with a float32 target as it is.
    is_half = input.dtype in _HALF_TYPES
    if target.dtype != input.dtype:
        target = target.to(torch.float32 if is_half and target.is_floating_point() else input.dtype)
    if weight is not None and weight.dtype != target.dtype:
        weight = weight.to(target.dtype)
    if pos_weight is not None and pos_weight.dtype != target.dtype:
        pos_weight = pos_weight.to(target.dtype)
    widen = is_half and input.device.type != "meta" and torch.is_autocast_enabled(input.device.type)

    if weight is None and pos_weight is None and _is_plain(input) and _is_plain(target):
        return _plain_bce(input, target, None, None, logits, code, widen)
    if sharding := _sharding_for(input):
        return sharding.loss(input, target, (weight, pos_weight), logits, code, widen)
    return ops.bce.default(input, target, weight, pos_weight, logits, code, widen)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross entropy of probabilities. Values outside [0, 1] give NaN."""
    return _loss(False, input, target, weight, None, size_average, reduce, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The cross entropy of sigmoid(input), stable for any size of input."""
    return _loss(True, input, target, weight, pos_weight, size_average, reduce, reduction)


def _per_axis(name: str, value: Any, axes: int) -> list[Any]:
    if not isinstance(value, (list, tuple)):
        return [value] * axes
    if len(value) != axes:
        raise ValueError(
            f"{name} must have one value for each of the {axes} spatial axes, got {value}"
        )
    return list(value)


def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the 1 to 3 spatial axes of an (N, C, ...) tensor."""
    axes = input.dim() - 2
    if not 1 <= axes <= 3:
        raise NotImplementedError(
            f"interpolate takes tensors of 3, 4 or 5 dimensions, got {input.dim()}"
        )
    if mode not in _MODES:
        raise NotImplementedError(f"interpolate has the modes {', '.join(_MODES)}, got {mode!r}")
    code = _MODES.index(mode)
    if code < 3 and (align_corners is not None or antialias):
        raise ValueError(f"mode {mode} takes neither align_corners nor antialias")
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor must be given")

    factors: list[float] = []
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("recompute_scale_factor is not meaningful with an explicit size")
        sizes = [
            n if isinstance(n, (int, torch.SymInt)) else operator.index(n)
            for n in _per_axis("size", size, axes)
        ]
    else:
        factors = [float(factor) for factor in _per_axis("scale_factor", scale_factor, axes)]
        if not all(0 < factor <= 1e9 for factor in factors):
            raise ValueError(f"scale_factor must be positive and at most 1e9, got {scale_factor}")
        sizes = [math.trunc(n * factor) for n, factor in zip(input.shape[2:], factors, strict=True)]
        if recompute_scale_factor:
            factors = []

    options = (sizes, factors, code, bool(align_corners), antialias, False)
    if _is_plain(input):
        return _plain_resample(input, *options)
    sharding = _sharding_for(input)
    return sharding.resample(input, *options) if sharding else ops.resample.default(input, *options)


def interpolate_like(
    input: Tensor,
    like: Tensor,
    mode: str = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes input to the spatial sizes of like, of which only the shape is read."""
    if like.dim() != input.dim():
        raise ValueError(f"like must have the {input.dim()} dimensions of input, got {like.dim()}")
    return interpolate(input, like.shape[2:], None, mode, align_corners, None, antialias)
