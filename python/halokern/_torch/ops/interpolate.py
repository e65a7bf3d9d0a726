"""interpolate, and the derivatives of every resize."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from ..._arguments.hints import Modes, Window
from ..._arguments.resizes import picks, read_resize
from ..._native.errors import BadValue
from ..portable import interpolate as portable
from ..rule import served
from ..support import FLOATS, REALS, is_eager, other_type, refuse_near_limits, sharding_for
from .gradients import Derivatives, Gradient
from .library import OPERATORS, define, floats, operator_named
from .nodes import FromSaved, recorder

_WEIGHTED_TYPES = FLOATS | {torch.uint8}


class Transposed(Gradient):
    """A resize in one direction, which takes the sizes of its result first. Its derivative is the
    `other` direction."""

    other: "Transposed"
    first_sized_axis = 2

    def remember(self, grad: Tensor) -> torch.Size:
        return grad.shape[self.first_sized_axis :]

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        return (self.other(outer, *self.reversed(list(grad), *kept[1:])),)

    def reversed(self, *arguments: Any) -> tuple[Any, ...]:
        return arguments

    def define(self) -> None:
        kernel, record = self.kernel, recorder(FromSaved, self.name)

        def resize(input: Tensor, size: list[int], *options: Any) -> Tensor:
            output = kernel(input, size, *options)
            if input.requires_grad and is_grad_enabled():
                reverse = self.reversed(input.shape[self.first_sized_axis :], *options)
                record(input, (output, (), (self.other, reverse)))
            return output

        define(self.name, resize)

    @classmethod
    def define_both(cls, name: str) -> None:
        forward, backward = cls(name), cls(f"{name}_backward")
        forward.other, backward.other = backward, forward
        forward.define()
        backward.define()


Transposed.define_both("interpolate")
_operator = OPERATORS["interpolate"]


def resize_unsupported(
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


def _like_unsupported(
    input: Tensor, like: Tensor, mode: Any = "nearest", *_: Any, **__: Any
) -> str | None:
    return resize_unsupported(input, like, None, mode)


def _options(shape: torch.Size, *arguments: Any) -> tuple[Any, ...]:
    """The kernel's arguments after the input. It reads a tuple faster than a list."""
    r = read_resize(shape, *arguments)
    factors, window = floats(tuple(r.scale_factor), tuple(r.window))
    return tuple(r.sizes), r.mode, r.align_corners, r.antialias, factors, tuple(r.modes), window


# A model repeats its resizes, and working out their arguments takes as long as a small one does.
_known_options = functools.lru_cache(maxsize=256, typed=True)(_options)
_IMMUTABLE = {type(None), int, float, torch.Size}


def _cached_options(shape: Any, size: Any, factor: Any, mode: Any, *rest: Any) -> tuple[Any, ...]:
    is_fixed = type(size) in _IMMUTABLE or (type(size) is tuple and {*map(type, size)} == {int})
    is_usual = is_fixed and type(factor) in _IMMUTABLE and type(mode) is str and rest[-1] is None
    return (_known_options if is_usual else _options)(shape, size, factor, mode, *rest)


def options_of(input: Tensor, *arguments: Any) -> tuple[Any, ...]:
    return (_cached_options if is_eager(input) else _options)(input.shape, *arguments)


def resize(input: Tensor, *arguments: Any) -> Tensor:
    """Takes all the arguments of interpolate, in their order."""
    if is_eager(input):
        return _operator(input, *_cached_options(input.shape, *arguments))
    options = _options(input.shape, *arguments)
    shape, operator = (*input.shape[:2], *options[0]), operator_named("interpolate")
    refuse_near_limits(input, shape)
    if sharding := sharding_for(input):
        return sharding.on_shards(input, shape, (2, 3, 4), lambda x: operator(x, *options))
    return operator(input, *options)


@served(portable.interpolate_as_ours, types=REALS, unsupported=resize_unsupported)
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
    portable.interpolate_like,
    types=REALS,
    unsupported=_like_unsupported,
    operator="interpolate",
    scripted=portable.scripted_interpolate_like,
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
        raise BadValue(f"like must have the {input.dim()} dimensions of input, got {like.dim()}")
    return resize(input, like.shape[2:], None, mode, align_corners, None, antialias, None)
