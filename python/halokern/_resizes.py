"""Checks the arguments of interpolate, for the kernels and for PyTorch's operators alike."""

from collections.abc import Sequence
from typing import Any

from ._c_api import MODES as MODES

NEAREST, UNWEIGHTED = MODES[:2], MODES[:3]


def per_axis(name: str, value: Any, axes: int) -> list[Any]:
    if not isinstance(value, (list, tuple)):
        return [value] * axes
    if len(value) != axes:
        raise ValueError(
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
        raise NotImplementedError(
            f"halokern: interpolate takes tensors of 3, 4 or 5 dimensions, got {rank}"
        )
    modes = per_axis("mode", mode, rank - 2)
    if not all(each in MODES for each in modes):
        raise NotImplementedError(
            f"halokern: interpolate has the modes {', '.join(MODES)}, got {mode!r}"
        )
    if (align_corners is not None or antialias) and all(each in UNWEIGHTED for each in modes):
        raise ValueError(f"halokern: mode {mode} takes neither align_corners nor antialias")
    if (size is None) == (scale_factor is None):
        raise ValueError("halokern: exactly one of size and scale_factor must be given")
    if recompute_scale_factor and size is not None:
        raise ValueError("halokern: recompute_scale_factor is not meaningful with an explicit size")


def checked_window(
    window: Any, lengths: Sequence[Any], size: Any, mode: Any, align_corners: bool | None
) -> list[tuple[float, float]]:
    """A start and a stop for each spatial axis, or nothing without a window."""
    if window is None:
        return []
    given = window.tolist() if hasattr(window, "tolist") else window
    is_list = isinstance(given, (list, tuple)) and len(given) == len(lengths)
    if not (is_list and all(isinstance(pair, (list, tuple)) and len(pair) == 2 for pair in given)):
        raise ValueError(
            f"halokern: window must have a (start, stop) for each of the {len(lengths)} spatial "
            f"axes, got {window}"
        )
    if size is None or align_corners or "area" in modes_of(mode):
        raise ValueError("halokern: window needs a size, and takes neither align_corners nor area")
    pairs = [(float(start), float(stop)) for start, stop in given]
    for axis, ((start, stop), length) in enumerate(zip(pairs, lengths, strict=True)):
        if not 0 <= start < stop <= length:
            raise ValueError(
                f"halokern: window needs 0 <= start < stop <= {length} on spatial axis {axis}, "
                f"got ({start}, {stop})"
            )
    return pairs
