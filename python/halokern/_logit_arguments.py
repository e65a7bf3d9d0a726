"""Reads the arguments of the operators on enlarged logits, without PyTorch."""

from collections.abc import Sequence
from typing import Any

from ._arguments import type_name
from ._resizes import NEAREST, Resize, modes_of, read_resize

LABEL_TYPES = ("uint8", "int16", "int32", "int64")
REDUCTIONS = ("none", "mean", "sum")  # as PyTorch numbers them


def check_modes(mode: Any) -> None:
    if not all(each in NEAREST or f"{each}".endswith("linear") for each in modes_of(mode)):
        raise ValueError(f"halokern: mode must be linear, nearest or nearest-exact, got {mode!r}")


def read_enlargement(
    shape: Sequence[int], size: Any, mode: Any, align_corners: bool, window: Any
) -> Resize:
    check_modes(mode)
    return read_resize(shape, size, None, mode, align_corners or None, None, False, window)


def label_type(dtype: Any, classes: Any = 0) -> str:
    name = type_name("labels", dtype, LABEL_TYPES)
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
