"""The options and the size of a sampling."""

from collections.abc import Sequence
from typing import Any

from .._generated.options import COORDINATE_SYSTEMS, PADDING_MODES, SAMPLING_MODES
from .._native.errors import BadValue
from .values import choice, is_several, listed, whole


def read_options(a: Any) -> tuple[Any, ...]:
    """In the library's order. Only a grid has coordinates."""
    mode = choice("mode", a.mode, SAMPLING_MODES)
    options = mode, choice("padding_mode", a.padding_mode, PADDING_MODES), bool(a.align_corners)
    if "coordinates" not in a._fields:
        return options
    return *options, choice("coordinates", a.coordinates, COORDINATE_SYSTEMS)


def check_rank(shape: Sequence[Any]) -> None:
    if len(shape) not in (4, 5):
        raise BadValue(
            f"halokern: input must have the shape (N, C, H, W) or (N, C, D, H, W), got {[*shape]}"
        )


def read_size(shape: Sequence[Any], size: Any) -> list[Any]:
    """One length for all spatial axes, one for each, or a whole shape as affine_grid takes it."""
    check_rank(shape)
    axes = len(shape) - 2
    lengths = [whole("size", n) for n in (listed(size) if is_several(size) else [size] * axes)]
    if len(lengths) == len(shape) and lengths[0] == shape[0]:
        lengths = lengths[2:]
    if len(lengths) != axes or any(n < 0 for n in lengths):
        raise BadValue(
            f"halokern: size must have {axes} lengths of 0 or more for an input of {[*shape]}, "
            f"got {lengths}"
        )
    return lengths
