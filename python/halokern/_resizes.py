"""Checks the arguments of interpolate, for the kernels and for PyTorch's operators alike."""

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


def check(
    rank: int,
    size: Any,
    scale_factor: Any,
    mode: str,
    align_corners: bool | None,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> None:
    if not 3 <= rank <= 5:
        raise NotImplementedError(
            f"halokern: interpolate takes tensors of 3, 4 or 5 dimensions, got {rank}"
        )
    if mode not in MODES:
        raise NotImplementedError(
            f"halokern: interpolate has the modes {', '.join(MODES)}, got {mode!r}"
        )
    if (align_corners is not None or antialias) and mode in UNWEIGHTED:
        raise ValueError(f"halokern: mode {mode} takes neither align_corners nor antialias")
    if (size is None) == (scale_factor is None):
        raise ValueError("halokern: exactly one of size and scale_factor must be given")
    if recompute_scale_factor and size is not None:
        raise ValueError("halokern: recompute_scale_factor is not meaningful with an explicit size")
