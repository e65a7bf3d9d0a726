"""The resizing functions of halokern.functional."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _portable
from ._library import operator_named
from ._obstacles import FLOATS, REALS, is_eager, other_type, sharding_for
from ._operators import OPERATORS
from ._resizes import MODES, check, checked_window, per_axis, picks
from ._rule import served

_CODES = {mode: code for code, mode in enumerate(MODES)}
_WEIGHTED_TYPES = FLOATS | {torch.uint8}


def resize_obstacle(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    *_: Any,
    **__: Any,
) -> str | None:
    if input.dtype not in _WEIGHTED_TYPES and not picks(mode):
        return other_type(input)
    given = scale_factor if size is None else size
    for item in given if isinstance(given, (list, tuple)) else (given,):
        if type(item) is not int and isinstance(item, torch.fx.Proxy):
            return "torch.fx"
    return None


def _like_obstacle(
    input: Tensor, like: Tensor, mode: Any = "nearest", *_: Any, **__: Any
) -> str | None:
    return resize_obstacle(input, like, None, mode)


def _options(
    shape: torch.Size,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
    window: Any,
) -> tuple[str, tuple[Any, ...]]:
    """The kernel's name, and its arguments after the input."""
    axes = len(shape) - 2
    check(len(shape), size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    factors: list[float] = []
    if size is not None:
        sizes = [
            n if isinstance(n, (int, torch.SymInt)) else operator.index(n)
            for n in per_axis("size", size, axes)
        ]
    else:
        factors = [float(factor) for factor in per_axis("scale_factor", scale_factor, axes)]
        if not all(0 < factor <= 1e9 for factor in factors):
            raise ValueError(
                f"halokern: scale_factor must be positive and at most 1e9, got {scale_factor}"
            )
        sizes = [math.trunc(n * factor) for n, factor in zip(shape[2:], factors, strict=True)]
    kept = [] if recompute_scale_factor else factors
    flags = bool(align_corners), bool(antialias), False
    if window is None and isinstance(mode, str):
        return "resample", (sizes, kept, _CODES[mode], *flags)
    pairs = checked_window(window, shape[2:], size, mode, align_corners)
    starts, stops = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    codes = [_CODES[each] for each in per_axis("mode", mode, axes)]
    return "resample_by_axis", (sizes, kept, codes, starts, stops, *flags)


# A model repeats its resizes, and working out their arguments takes as long as a small one does.
_known_options = functools.lru_cache(maxsize=256, typed=True)(_options)
_IMMUTABLE = (type(None), int, float, torch.Size)


def resize(input: Tensor, size: Any, scale_factor: Any, mode: Any, *rest: Any) -> Tensor:
    """Takes all the arguments of interpolate, in their order."""
    is_immutable = type(size) in _IMMUTABLE and type(scale_factor) in _IMMUTABLE
    if is_immutable and type(mode) is str and rest[-1] is None and is_eager(input):
        name, options = _known_options(input.shape, size, scale_factor, mode, *rest)
        return OPERATORS[name](input, *options)
    name, options = _options(input.shape, size, scale_factor, mode, *rest)
    if sharding := sharding_for(input):
        return sharding.resample(name, input, *options)
    return operator_named(name)(input, *options)


@served(_portable.interpolate_as_ours, types=REALS, obstacle=resize_obstacle)
def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str | Sequence[str] = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    window: Sequence[tuple[float, float]] | None = None,
) -> Tensor:
    """Resizes the 1 to 3 spatial axes of an (N, C, ...) tensor, or a (start, stop) of each."""
    return resize(
        input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias, window
    )


@served(
    _portable.interpolate_like,
    types=REALS,
    obstacle=_like_obstacle,
    operator="interpolate",
    scripted=_portable.scripted_interpolate_like,
)
def interpolate_like(
    input: Tensor,
    like: Tensor,
    mode: str | Sequence[str] = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes input to the spatial sizes of like, of which only the shape is read."""
    if like.dim() != input.dim():
        raise ValueError(f"like must have the {input.dim()} dimensions of input, got {like.dim()}")
    return resize(input, like.shape[2:], None, mode, align_corners, None, antialias, None)
