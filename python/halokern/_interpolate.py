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
from ._resizes import MODES, NEAREST, check, per_axis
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
    if mode not in NEAREST and input.dtype not in _WEIGHTED_TYPES:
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
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> tuple[Any, ...]:
    """The kernel's arguments after the input."""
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
    return sizes, kept, _CODES[mode], bool(align_corners), bool(antialias), False


# A model repeats its resizes, and working out their arguments takes as long as a small one does.
_known_options = functools.lru_cache(maxsize=256, typed=True)(_options)
_IMMUTABLE = (type(None), int, float, torch.Size)


def resize(input: Tensor, size: Any, scale_factor: Any, *rest: Any) -> Tensor:
    if type(size) in _IMMUTABLE and type(scale_factor) in _IMMUTABLE and is_eager(input):
        return OPERATORS["resample"](input, *_known_options(input.shape, size, scale_factor, *rest))
    options = _options(input.shape, size, scale_factor, *rest)
    if sharding := sharding_for(input):
        return sharding.resample(input, *options)
    return operator_named("resample")(input, *options)


@served(_portable.interpolate_as_ours, types=REALS, obstacle=resize_obstacle)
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
    return resize(input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)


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
    mode: str = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes input to the spatial sizes of like, of which only the shape is read."""
    if like.dim() != input.dim():
        raise ValueError(f"like must have the {input.dim()} dimensions of input, got {like.dim()}")
    return resize(input, like.shape[2:], None, mode, align_corners, None, antialias)
