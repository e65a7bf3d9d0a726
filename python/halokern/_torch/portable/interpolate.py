"""interpolate, in every mode and type that we have."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import Proxy

from ..._arguments.resizes import NEAREST, check, check_filters, checked_window, per_axis, picks
from ..._arguments.values import is_several
from ..._native.errors import Refusal
from ..rule import recorded
from ..support import FLOATS, REALS, check_natively, is_fixed, other_type
from .pointwise import is_autocast
from .taps import computed, resize_axis

PYTORCH_HAS_LANCZOS = "lanczos" in (F.interpolate.__doc__ or "")
_LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
_OUR_MODES_BY_RANK = {
    1: ("linear", "cubic", "lanczos"),
    2: ("linear", "bilinear", "cubic", "bicubic", "lanczos"),
    3: ("linear", "trilinear", "cubic", "tricubic", "lanczos"),
}
_INTEGERS = REALS - FLOATS - {torch.uint8}


def _pytorch_mode(mode: str, axes: int) -> str:
    if mode == "linear":
        return _LINEAR.get(axes, mode)
    return "bicubic" if mode == "cubic" and axes == 2 else mode


def is_ours_alone(input: Tensor, mode: Any, align_corners: Any, antialias: bool) -> bool:
    """Whether we define this resize, and PyTorch has no kernel for it under any name."""
    axes, dtype = input.dim() - 2, input.dtype
    if isinstance(mode, (list, tuple)):
        return dtype in (REALS if picks(mode) else FLOATS | {torch.uint8})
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
    mode: Any = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    window: Any = None,
) -> Tensor:
    """PyTorch's, with our modes and types too, and keeping the input's type under autocast."""
    options = align_corners, recompute_scale_factor, antialias
    is_by_axis = window is not None or isinstance(mode, (list, tuple))
    if isinstance(input, Proxy) and is_by_axis:
        return recorded("interpolate", input, size, scale_factor, mode, *options, window=window)
    if isinstance(input, Proxy) or not isinstance(input, Tensor):
        return F.interpolate(input, size, scale_factor, mode, *options)
    if is_autocast(input):
        with torch.autocast(input.device.type, enabled=False):
            return interpolate(input, size, scale_factor, mode, *options, window=window)
    axes = input.dim() - 2
    size, scale_factor = (list(x) if is_several(x) else x for x in (size, scale_factor))
    if not (is_by_axis or is_ours_alone(input, mode, align_corners, antialias)):
        return F.interpolate(input, size, scale_factor, _pytorch_mode(mode, axes), *options)

    check(input.dim(), size, scale_factor, mode, *options)
    windows = checked_window(window, input.shape[2:], size, mode, align_corners)
    modes = per_axis("mode", mode, axes)
    if not is_ours_alone(input, modes, align_corners, antialias):
        raise Refusal(f"halokern: {other_type(input)}")
    check_natively(check_filters, modes, bool(align_corners), bool(antialias))
    sizes, factors = per_axis("size", size, axes), per_axis("scale_factor", scale_factor, axes)

    def resize(values: Tensor) -> Tensor:
        if mode == "area":
            return F.interpolate(values, size, scale_factor, mode, *options)
        for axis in range(axes):
            how = sizes[axis], factors[axis], modes[axis], bool(align_corners), *options[1:]
            values = resize_axis(values, axis + 2, *how, windows[axis] if windows else None)
        return values

    return computed(input, picks(mode), resize)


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
