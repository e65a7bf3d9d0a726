"""The resizing functions of halokern.functional."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from . import _portable
from ._hints import Modes, Window
from ._library import floats, operator_named
from ._obstacles import FLOATS, REALS, is_eager, other_type, refuse_near_limits, sharding_for
from ._operators import OPERATORS
from ._resizes import picks, read_resize
from ._rule import served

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
    shape: torch.Size, size: Any, scale_factor: Any, mode: Any, *rest: Any
) -> tuple[str, tuple[Any, ...]]:
    """The kernel's name, and its arguments after the input."""
    r = read_resize(shape, size, scale_factor, mode, *rest)
    flags = r.align_corners, r.antialias, False
    if not r.window and isinstance(mode, str):
        return "resample", (r.sizes, *floats(r.factors), r.modes[0], *flags)
    factors, *ends = floats(
        r.factors, [pair[0] for pair in r.window], [pair[1] for pair in r.window]
    )
    return "resample_by_axis", (r.sizes, factors, r.modes, *ends, *flags)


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
    refuse_near_limits(input, (*input.shape[:2], *options[0]))
    if sharding := sharding_for(input):
        return sharding.resample(name, input, *options)
    return operator_named(name)(input, *options)


@served(_portable.interpolate_as_ours, types=REALS, obstacle=resize_obstacle)
def interpolate(
    input: Tensor,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: Modes = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    window: Window = None,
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
    mode: Modes = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes input to the spatial sizes of like, of which only the shape is read."""
    if like.dim() != input.dim():
        raise ValueError(f"like must have the {input.dim()} dimensions of input, got {like.dim()}")
    return resize(input, like.shape[2:], None, mode, align_corners, None, antialias, None)
