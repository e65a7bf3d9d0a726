"""The resizing functions of halokern.functional."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._ops import no_grad_ops, ops
from ._routes import is_plain, sharding_for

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
_CODES = {mode: code for code, mode in enumerate(_MODES)}
_plain_resample = no_grad_ops.resample.default._op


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
    code = _CODES.get(mode)
    if code is None:
        raise NotImplementedError(f"interpolate has the modes {', '.join(_MODES)}, got {mode!r}")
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
    if is_plain(input):
        return _plain_resample(input, *options)
    sharding = sharding_for(input)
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
