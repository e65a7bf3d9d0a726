"""Reads the arguments of the operators on enlarged logits."""

from collections.abc import Sequence
from typing import Any

from .._generated.options import REDUCTIONS, InterpolateThresholdOptions
from .._native import c_api as c
from .._native.errors import BadValue
from .resizes import MODES, modes_of, read_resize
from .values import choice, type_name

Enlarging = tuple[int, bool, list[int], list[float]]
LABEL_TYPES = ("uint8", "int16", "int32", "int64")


def check_names(mode: Any) -> list[int]:
    return [choice("mode", each, MODES) for each in modes_of(mode)]


def check_modes(modes: Sequence[str]) -> None:
    """Asks the kernels, for a call that will not reach them."""
    views = (c.unplaced([1] * (2 + len(modes)), c.DTYPES.index(t)) for t in ("float32", "bool"))
    c.rehearse(
        "interpolate_threshold", *views, InterpolateThresholdOptions(modes=check_names(modes))
    )


def read_enlargement(shape: Sequence[int], size: Any, a: Any) -> tuple[list[int], Enlarging]:
    """The sizes, and the four options that every kernel takes for the resize of arguments `a`."""
    check_names(a.mode)
    r = read_resize(shape, size, None, a.mode, a.align_corners or None, None, False, a.window)
    return r.sizes, (r.mode, r.align_corners, r.modes, r.window)


def label_type(dtype: Any, classes: Any = 0) -> str:
    name = type_name("labels", dtype, LABEL_TYPES)
    if classes > {"uint8": 1 << 8, "int16": 1 << 15}.get(name, classes):
        raise BadValue(f"halokern: labels of type {name} cannot hold {classes} classes")
    return name


def read_reduction(reduction: Any, size_average: Any = None, reduce: Any = None) -> int:
    """The last two are PyTorch's older way to say it."""
    if size_average is not None or reduce is not None:
        reduction = "none" if reduce == 0 else "sum" if size_average == 0 else "mean"
    return choice("reduction", reduction, REDUCTIONS)


def check_target(logits: Sequence[Any], target: Sequence[Any], has_classes: bool) -> None:
    """Of the shapes. PyTorch's operators would broadcast some that are wrong."""
    shared = 2 if has_classes else 1
    if len(target) - shared != len(logits) - 2 or [*target[:shared]] != [*logits[:shared]]:
        wanted = (
            "the rank, N and C of input" if has_classes else "the axes of input but C, and its N"
        )
        raise BadValue(
            f"halokern: target must have {wanted}, got {list(target)} for {list(logits)}"
        )
