"""Reads the arguments of interpolate, for the kernels and for PyTorch's operators alike."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._generated.options import INTERPOLATION_MODES, InterpolateOptions
from .._native import c_api as c
from .._native.errors import BadValue, Unsupported
from .values import integers, is_several, listed, real, whole

MODES = INTERPOLATION_MODES
NEAREST, UNWEIGHTED = MODES[:2], MODES[:3]
# An edge of a window may lie this share of the axis outside it, as it may be rounded to float32.
_SLACK = 2.0**-22


def per_axis(name: str, value: Any, axes: int) -> list[Any]:
    if not is_several(value):
        return [value] * axes
    if len(value) != axes:
        raise BadValue(
            f"halokern: {name} must have one value for each of the {axes} spatial axes, got {value}"
        )
    return list(value)


def modes_of(mode: Any) -> Sequence[Any]:
    return mode if isinstance(mode, (list, tuple)) else (mode,)


def picks(mode: Any) -> bool:
    """Whether every axis has a nearest mode."""
    return mode in NEAREST if type(mode) is str else all(m in NEAREST for m in modes_of(mode))


def check(
    rank: int,
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> None:
    if not 3 <= rank <= 5:
        raise Unsupported(
            f"halokern: interpolate takes tensors of 3, 4 or 5 dimensions, got {rank}"
        )
    modes = per_axis("mode", mode, rank - 2)
    if not all(each in MODES for each in modes):
        raise Unsupported(f"halokern: interpolate has the modes {', '.join(MODES)}, got {mode!r}")
    if (align_corners is not None or antialias) and all(each in UNWEIGHTED for each in modes):
        raise BadValue(f"halokern: mode {mode} takes neither align_corners nor antialias")
    if (size is None) == (scale_factor is None):
        raise BadValue("halokern: exactly one of size and scale_factor must be given")
    if recompute_scale_factor and size is not None:
        raise BadValue("halokern: recompute_scale_factor is not meaningful with an explicit size")


def checked_window(
    window: Any, lengths: Sequence[Any], size: Any, mode: Any, align_corners: bool | None
) -> list[tuple[float, float]]:
    """A start and a stop for each spatial axis, or nothing without a window."""
    if window is None:
        return []
    given = [listed(pair) for pair in listed(window)]
    if len(given) != len(lengths) or any(len(pair) != 2 for pair in given):
        raise BadValue(
            f"halokern: window must have a (start, stop) for each of the {len(lengths)} spatial "
            f"axes, got {window}"
        )
    if size is None or align_corners or "area" in modes_of(mode):
        raise BadValue("halokern: window needs a size, and takes neither align_corners nor area")
    pairs = [(real(start), real(stop)) for start, stop in given]
    for axis, ((start, stop), length) in enumerate(zip(pairs, lengths, strict=True)):
        if not -_SLACK * length <= start < stop <= (1 + _SLACK) * length:
            raise BadValue(
                f"halokern: window needs 0 <= start < stop <= {length} on spatial axis {axis}, "
                f"got ({start}, {stop})"
            )
    return pairs


class Resize(NamedTuple):
    """The sizes, and then the kernels' options."""

    sizes: list[int]
    mode: int
    align_corners: bool
    antialias: bool
    scale_factor: list[float]  # that the positions follow
    modes: list[int]  # if they differ
    window: list[float]


def check_sizes(shape: Sequence[int], sizes: Sequence[int], options: Any = None) -> None:
    given = c.array_of(ctypes.c_int64, integers("size", sizes))
    c.shape_from("interpolate_shape", shape, len(sizes), given, options)


def check_filters(modes: Sequence[str], align_corners: bool, antialias: bool) -> None:
    """Asks the kernels, for a call that will not reach them."""
    codes = [*map(MODES.index, modes)]
    options = InterpolateOptions(align_corners=align_corners, antialias=antialias, modes=codes)
    check_sizes([1] * (2 + len(modes)), [1], options)


def read_resize(
    shape: Sequence[int],
    size: Any,
    scale_factor: Any,
    mode: Any,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
    window: Any,
) -> Resize:
    check(len(shape), size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    axes, factors = len(shape) - 2, []
    if size is not None:
        sizes = [whole("size", n) for n in per_axis("size", size, axes)]
    else:
        given = per_axis("scale_factor", scale_factor, axes)
        factors = [real(factor) for factor in given]
        if not all(0 < factor <= 1e9 for factor in factors):
            raise BadValue(
                f"halokern: scale_factor must be positive and at most 1e9, got {scale_factor}"
            )
        # Where PyTorch drops the factor, it first multiplies by it in the factor's own type.
        drops = recompute_scale_factor or mode == "area"
        scaled = zip(shape[2:], given if drops else factors, strict=True)
        sizes = [math.trunc(real(n * factor)) for n, factor in scaled]
        factors = [] if drops else factors
    codes = [MODES.index(each) for each in per_axis("mode", mode, axes)]
    modes = codes if any(code != codes[0] for code in codes) else []
    pairs = checked_window(window, shape[2:], size, mode, align_corners)
    ends = [end for pair in pairs for end in pair]
    return Resize(sizes, codes[0], bool(align_corners), bool(antialias), factors, modes, ends)
