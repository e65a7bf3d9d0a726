"""What a call is handed to where we offer more than torch.nn.functional does.

All of it is PyTorch's own operators, and so works under every transform and exporter.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import Proxy

from ._obstacles import FLOATS, REALS
from ._resizes import NEAREST, check, per_axis
from ._taps import is_fixed, resize_axis

PYTORCH_HAS_LANCZOS = "lanczos" in (F.interpolate.__doc__ or "")
_LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
_OUR_MODES_BY_RANK = {
    1: ("linear", "cubic", "lanczos"),
    2: ("linear", "bilinear", "cubic", "bicubic", "lanczos"),
    3: ("linear", "trilinear", "cubic", "tricubic", "lanczos"),
}
_INTEGERS = REALS - FLOATS - {torch.uint8}


def _is_autocast(input: Any) -> bool:
    if isinstance(input, Proxy) or not (input.is_cuda or input.is_cpu):
        return False
    return torch.is_autocast_enabled(input.device.type)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    return F.gelu(input, approximate=approximate)


def rrelu_with_noise(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    share = torch.rand_like(input) if training else torch.full_like(input, 0.5)
    noise = torch.where(input > 0, 1.0, lower + share * (upper - lower))
    return input.mul_(noise) if inplace else input * noise, noise


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *args: Any, **kwargs: Any
) -> Tensor:
    """Takes autocast and mixed types, as ours does."""
    if isinstance(input, Proxy) or isinstance(target, Proxy) or not input.is_floating_point():
        return F.binary_cross_entropy(input, target, weight, *args, **kwargs)
    is_mixed = target.dtype != input.dtype and target.is_floating_point()
    if input.element_size() == 2 and (is_mixed or _is_autocast(input)):
        input = input.float()
    if target.dtype != input.dtype:
        target = target.to(input.dtype)
    if _is_autocast(input):
        with torch.autocast(input.device.type, enabled=False):
            return F.binary_cross_entropy(input, target, weight, *args, **kwargs)
    return F.binary_cross_entropy(input, target, weight, *args, **kwargs)


def _pytorch_mode(mode: str, axes: int) -> str:
    if mode == "linear":
        return _LINEAR.get(axes, mode)
    return "bicubic" if mode == "cubic" and axes == 2 else mode


def is_ours_alone(input: Tensor, mode: str, align_corners: Any, antialias: bool) -> bool:
    """Whether we define this resize, and PyTorch has no kernel for it under any name."""
    axes, dtype = input.dim() - 2, input.dtype
    if mode in NEAREST:
        return dtype in _INTEGERS
    if not (dtype in FLOATS or dtype == torch.uint8):
        return False
    if mode == "area":
        return dtype == torch.uint8
    if mode not in _OUR_MODES_BY_RANK.get(axes, ()):
        return False
    if mode == "lanczos" and (align_corners or not antialias):
        return False
    if axes != 2:
        return antialias or dtype == torch.uint8 or not mode.endswith("linear")
    if mode == "lanczos" and (
        not (PYTORCH_HAS_LANCZOS and input.is_cpu) or torch.onnx.is_in_onnx_export()
    ):
        return True
    return antialias and input.element_size() == 2 if input.is_cpu else dtype == torch.uint8


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """PyTorch's, with our modes and types too, and keeping the input's type under autocast."""
    options = align_corners, recompute_scale_factor, antialias
    if isinstance(input, Proxy) or not isinstance(input, Tensor):
        return F.interpolate(input, size, scale_factor, mode, *options)
    if _is_autocast(input):
        with torch.autocast(input.device.type, enabled=False):
            return interpolate(input, size, scale_factor, mode, *options)
    axes = input.dim() - 2
    if not is_ours_alone(input, mode, align_corners, antialias):
        return F.interpolate(input, size, scale_factor, _pytorch_mode(mode, axes), *options)

    check(input.dim(), size, scale_factor, mode, *options)
    output = input
    if mode not in NEAREST:
        output = input.to(torch.promote_types(input.dtype, torch.float32))
    if mode == "area":
        output = F.interpolate(output, size, scale_factor, mode, *options)
    else:
        sizes, factors = per_axis("size", size, axes), per_axis("scale_factor", scale_factor, axes)
        for axis in range(axes):
            output = resize_axis(
                output,
                axis + 2,
                sizes[axis],
                factors[axis],
                mode,
                bool(align_corners),
                *options[1:],
            )
    if input.dtype == torch.uint8:
        output = output.round().clamp(0, 255)
    return output.to(input.dtype)


def interpolate_as_ours(
    input: Tensor, size: Any = None, scale_factor: Any = None, *args: Any, **kwargs: Any
) -> Tensor:
    """Also leaves an axis alone whose factor keeps its length, where the length is known."""
    if scale_factor is not None and isinstance(input, Tensor):
        factors = per_axis("scale_factor", scale_factor, input.dim() - 2)
        kept = [
            type(factor) is float and 1 < factor < 2 and is_fixed(n) and int(n * factor) == n
            for n, factor in zip(input.shape[2:], factors, strict=True)
        ]
        if any(kept):
            scale_factor = [1.0 if k else f for k, f in zip(kept, factors, strict=True)]
    return interpolate(input, size, scale_factor, *args, **kwargs)


def interpolate_like(
    input: Tensor,
    like: Tensor,
    mode: str = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    return interpolate(input, like.shape[2:], None, mode, align_corners, None, antialias)


def scripted_interpolate_like(
    input: Tensor,
    like: Tensor,
    mode: str = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    return F.interpolate(input, like.shape[2:], None, mode, align_corners, None, antialias)
