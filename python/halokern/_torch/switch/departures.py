"""The resizes that a switched program leaves to PyTorch, since ours would give other values."""

import functools
import numbers
from typing import Any

import torch
from torch import Tensor

from ..._arguments.resizes import NEAREST
from ..._native.errors import BadType
from ..internals import without_dispatch_modes
from ..ops.interpolate import resize, resize_unsupported
from ..stock import unpatched
from ..support import is_eager

_NUMBERS = int, float, torch.SymInt, torch.SymFloat


@functools.lru_cache(maxsize=1024)
def _picks_as_we_do(mode: str, dtype: torch.dtype, length: int, size: Any, factor: Any) -> bool:
    """On the CPU, PyTorch may round a position that lies on a pixel's edge the other way."""
    with without_dispatch_modes():
        indices = torch.arange(length, dtype=dtype, device="cpu")[None, None]
        expected = unpatched("interpolate")(indices, size, factor, mode)
        return torch.equal(resize(indices, size, factor, mode, None, None, False, None), expected)


def _is_number(value: Any, takes_tensors: bool) -> bool:
    if isinstance(value, Tensor):
        return takes_tensors and value.dim() == 0 and not value.requires_grad
    return isinstance(value, _NUMBERS) or isinstance(value, numbers.Real)  # noqa: SIM101 (quicker)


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
    is_whole = is_eager(input) and type(scale_factor) in (int, float) and scale_factor % 1 == 0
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
            # It is one comparison, since two would give a compiler a graph for each outcome.
            if keeps_factor and abs(outputs - length * whole - 0.5) < 0.5:
                return "a scale_factor that is a little more than the ratio of the sizes"
        if checks_width and axis == 3 and (length < 2 or outputs < 2):
            return "a picture that is one pixel wide"
        if checks_rounding and outputs >= 1 and length > 0:
            wide = torch.float64 if input.dtype == torch.float64 else torch.float32
            how = (None, float(value)) if keeps_factor else (int(outputs), None)
            if not _picks_as_we_do(mode, wide, length, *how):
                return "a position on the edge between two pixels"
    return None


def interpolate_unsupported(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    align_corners: Any = None,
    recompute_scale_factor: Any = None,
    antialias: Any = False,
) -> str | None:
    if reason := resize_unsupported(input, size, scale_factor, mode):
        return reason
    given = scale_factor if size is None else size
    for each in given if isinstance(given, (list, tuple)) else (given,):
        if not _is_number(each, size is not None or recompute_scale_factor or mode == "area"):
            raise BadType(f"halokern: PyTorch takes numbers for sizes, got {type(each).__name__}")
    return _departure(input, size, scale_factor, mode, recompute_scale_factor, antialias)
