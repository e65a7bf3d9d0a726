"""Where a switched program follows PyTorch, though halokern.functional has its own way."""

import functools
import itertools
from typing import Any

import torch
from torch import Tensor

from . import _portable
from ._interpolate import resize, resize_obstacle
from ._losses import loss_obstacle
from ._obstacles import is_eager
from ._resizes import NEAREST


@functools.lru_cache(maxsize=1024)
def _picks_as_we_do(mode: str, dtype: torch.dtype, length: int, size: Any, factor: Any) -> bool:
    """On the CPU, PyTorch may round a position that lies on a pixel's edge the other way."""
    indices = torch.arange(length, dtype=dtype, device="cpu")[None, None]
    theirs = (
        torch._C._nn._upsample_nearest_exact1d
        if "exact" in mode
        else torch._C._nn.upsample_nearest1d
    )
    expected = theirs(indices, size and [size], factor and [factor])
    return torch.equal(resize(indices, size, factor, mode, None, None, False, None), expected)


def _departure(
    input: Tensor, size: Any, scale_factor: Any, mode: str, recompute: Any, antialias: Any
) -> str | None:
    is_uint8 = input.dtype == torch.uint8
    if is_uint8 and mode in ("bicubic", "lanczos"):
        return "uint8, which PyTorch clamps between its two passes"
    may_round_otherwise = mode == "nearest-exact" or (
        mode == "nearest" and input.element_size() == 8
    )
    checks_rounding = may_round_otherwise and input.is_cpu and is_eager(input)
    checks_width = input.is_cpu and (antialias or (is_uint8 and mode == "bilinear"))
    keeps_factor = size is None and not recompute and mode != "area"
    is_whole = type(scale_factor) in (int, float) and scale_factor % 1 == 0
    if not ((keeps_factor and not is_whole) or checks_rounding or checks_width):
        return None

    given = scale_factor if size is None else size
    values = given if isinstance(given, (list, tuple)) else [given] * 3
    for axis, (length, value) in enumerate(zip(input.shape[2:], values, strict=False), 2):
        if value is None or value <= 0:
            return None  # the error comes from the call itself
        outputs = length * value if size is None else value
        # PyTorch takes a shortcut at these lengths, or not, by mode and device.
        for whole in (1, 2) if mode in NEAREST else (1,):
            if keeps_factor and whole < value < whole + 1 and outputs < length * whole + 1:
                return "a scale_factor that is a little more than the ratio of the sizes"
        if checks_width and axis == 3 and (length < 2 or outputs < 2):
            return "a picture that is one pixel wide"
        if checks_rounding and outputs >= 1 and length > 0:
            wide = torch.float64 if input.dtype == torch.float64 else torch.float32
            how = (None, float(value)) if keeps_factor else (int(outputs), None)
            if not _picks_as_we_do(mode, wide, length, *how):
                return "a position on the edge between two pixels"
    return None


def _interpolate_obstacle(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    align_corners: Any = None,
    recompute_scale_factor: Any = None,
    antialias: Any = False,
) -> str | None:
    if reason := resize_obstacle(input, size, scale_factor, mode):
        return reason
    reason = _departure(input, size, scale_factor, mode, recompute_scale_factor, antialias)
    if reason and _portable.is_ours_alone(input, mode, align_corners, antialias):
        return None  # then PyTorch has no convention
    return reason


def _stays_channels_last(input: Tensor, mode: str) -> bool:
    """Whether PyTorch's result would. It needs every axis in order, even one of length 1."""
    rank, shape, strides = input.dim(), input.shape, input.stride()
    if rank == 3 or (rank == 5 and mode == "area"):
        return False
    order = 1, *range(rank - 1, 1, -1), 0
    return all(strides[b] >= strides[a] * shape[a] for a, b in itertools.pairwise(order))


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Ours, but contiguous wherever PyTorch's is, since the caller may take a view of it."""
    output = resize(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias, None
    )
    return (
        output
        if output.is_contiguous() or _stays_channels_last(input, mode)
        else output.contiguous()
    )


def _logits_obstacle(input: Tensor, target: Tensor, *args: Any, **kwargs: Any) -> str | None:
    if reason := loss_obstacle(input, target, *args, **kwargs):
        return reason
    if target.dtype == input.dtype or not target.is_floating_point():
        return None
    # PyTorch's result has the target's type, after autocast.
    is_float32 = target.dtype == torch.float32 or (
        target.element_size() == 2 and torch.is_autocast_enabled(input.device.type)
    )
    return None if is_float32 and input.dtype != torch.float64 else "a target of another type"


# By function: the parts of its route that change.
CONVENTIONS: dict[str, dict[str, Any]] = {
    "interpolate": {
        "ours": interpolate,
        "theirs": _portable.interpolate,
        "obstacle": _interpolate_obstacle,
    },
    "binary_cross_entropy_with_logits": {"obstacle": _logits_obstacle},
}
