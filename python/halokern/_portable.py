"""What a call is handed to where we offer more than torch.nn.functional does.

All of it is PyTorch's own operators, and so works under every transform and exporter.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import Proxy

from ._arguments import is_several
from ._obstacles import FLOATS, REALS, other_type
from ._resizes import NEAREST, UNWEIGHTED, check, checked_window, per_axis, picks
from ._taps import computed, is_fixed, resize_axis
from ._targets import as_tensor

PYTORCH_HAS_LANCZOS = "lanczos" in (F.interpolate.__doc__ or "")
_LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}
_OUR_MODES_BY_RANK = {
    1: ("linear", "cubic", "lanczos"),
    2: ("linear", "bilinear", "cubic", "bicubic", "lanczos"),
    3: ("linear", "trilinear", "cubic", "tricubic", "lanczos"),
}
_INTEGERS = REALS - FLOATS - {torch.uint8}


def is_autocast(input: Any) -> bool:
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
    target, weight = as_tensor(target, input), as_tensor(weight, input)
    if isinstance(input, Proxy) or isinstance(target, Proxy) or not input.is_floating_point():
        return F.binary_cross_entropy(input, target, weight, *args, **kwargs)
    is_mixed = target.dtype != input.dtype and target.is_floating_point()
    if input.element_size() == 2 and (is_mixed or is_autocast(input)):
        input = input.float()
    if target.dtype != input.dtype:
        target = target.to(input.dtype)
    if is_autocast(input):
        with torch.autocast(input.device.type, enabled=False):
            return F.binary_cross_entropy(input, target, weight, *args, **kwargs)
    return F.binary_cross_entropy(input, target, weight, *args, **kwargs)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Any,
    weight: Any = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Any = None,
) -> Tensor:
    target, weight, pos_weight = (as_tensor(x, input) for x in (target, weight, pos_weight))
    if isinstance(target, Tensor) and isinstance(input, Tensor) and not target.is_floating_point():
        target = target.to(input.dtype)
    options = size_average, reduce, reduction
    return F.binary_cross_entropy_with_logits(input, target, weight, *options, pos_weight)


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


def _check_modes(input: Tensor, modes: list[str], align_corners: Any, antialias: bool) -> None:
    """What the kernel would refuse, and resize_axis would not."""
    if not is_ours_alone(input, modes, align_corners, antialias):
        raise RuntimeError(f"halokern: {other_type(input)}")
    for mode in modes:
        if mode not in (*UNWEIGHTED, *_OUR_MODES_BY_RANK[len(modes)]):
            raise ValueError(f"halokern: mode {mode} is not for {len(modes)} spatial axes")
        if mode == "lanczos" and (align_corners or not antialias):
            raise ValueError("halokern: mode lanczos needs antialias, and takes no align_corners")


def recorded(function: Callable[..., Tensor], input: Proxy, *args: Any, **kwargs: Any) -> Any:
    """torch.fx knows no shapes, and so must keep whole a resize that depends on them."""
    return input.tracer.create_proxy("call_function", function, (input, *args), kwargs)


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
        return recorded(interpolate, input, size, scale_factor, mode, *options, window=window)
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
    _check_modes(input, modes, align_corners, antialias)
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
