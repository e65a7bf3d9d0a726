"""The resizing functions of halokern.functional."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _portable
from ._library import operator_named
from ._obstacles import FLOATS, REALS, other_type, sharding_for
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


def resize(
    input: Tensor,
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Tensor:
    rank = input.dim()
    check(rank, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    factors: list[float] = []
    if size is not None:
        sizes = [
            n if isinstance(n, (int, torch.SymInt)) else operator.index(n)
            for n in per_axis("size", size, rank - 2)
        ]
    else:
        sizes = []
        for axis, factor in enumerate(per_axis("scale_factor", scale_factor, rank - 2), 2):
            factor = float(factor)
            if not 0 < factor <= 1e9:
                raise ValueError(
                    f"halokern: scale_factor must be positive and at most 1e9, got {scale_factor}"
                )
            sizes.append(math.trunc(input.size(axis) * factor))
            if not recompute_scale_factor:
                factors.append(factor)

    options = sizes, factors, _CODES[mode], bool(align_corners), bool(antialias), False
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
