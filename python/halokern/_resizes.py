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


LABEL_TYPES = ("uint8", "int16", "int32", "int64")
REDUCTIONS = ("none", "mean", "sum")  # as PyTorch numbers them


def of_logits(
    shape: Sequence[Any], size: Any, mode: Any, align_corners: bool, window: Any
) -> tuple[list[Any], list[str], list[tuple[float, float]]]:
    """The sizes, the modes and the windows of an operator on enlarged logits."""
    check(len(shape), size, None, mode, align_corners or None, None, False)
    axes = len(shape) - 2
    modes = per_axis("mode", mode, axes)
    if not all(each in NEAREST or each.endswith("linear") for each in modes):
        raise ValueError(f"halokern: mode must be linear, nearest or nearest-exact, got {mode!r}")
    return (
        per_axis("size", size, axes),
        modes,
        checked_window(window, shape[2:], size, mode, align_corners),
    )


def label_type(dtype: Any, classes: Any = 0) -> str:
    """The name of a type for labels, from PyTorch's, NumPy's or a string."""
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    if name not in LABEL_TYPES:
        raise TypeError(f"halokern: labels must be one of {', '.join(LABEL_TYPES)}, got {name}")
    if classes > {"uint8": 1 << 8, "int16": 1 << 15}.get(name, classes):
        raise ValueError(f"halokern: labels of type {name} cannot hold {classes} classes")
    return name


def check_loss(reduction: str, focal_gamma: float = 0.0) -> None:
    if reduction not in REDUCTIONS:
        raise ValueError(f"halokern: reduction must be none, mean or sum, got {reduction!r}")
    if not 0 <= focal_gamma < float("inf"):
        raise ValueError(
            f"halokern: focal_gamma must be finite and not negative, got {focal_gamma}"
        )


def check_target(logits: Sequence[Any], target: Sequence[Any], has_classes: bool) -> None:
    """Of the shapes. PyTorch's operators would broadcast some that are wrong."""
    shared = 2 if has_classes else 1
    if len(target) - shared != len(logits) - 2 or [*target[:shared]] != [*logits[:shared]]:
        wanted = (
            "the rank, N and C of input" if has_classes else "the axes of input but C, and its N"
        )
        raise ValueError(
            f"halokern: target must have {wanted}, got {list(target)} for {list(logits)}"
        )
