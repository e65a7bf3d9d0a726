"""Checks the arguments of the operators on enlarged logits, without PyTorch."""

from collections.abc import Sequence
from typing import Any

from ._resizes import NEAREST, check, checked_window, per_axis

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
