"""Reads the arguments of the operators on enlarged logits."""

from collections.abc import Sequence
from typing import Any

from .._generated.options import REDUCTIONS, InterpolateThresholdOptions
from .._native import c_api as c
from .._native.errors import BadValue
from .resizes import MODES, modes_of, per_axis, read_resize
from .values import choice, listed, type_name, whole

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


def read_detour(shape: Sequence[int], a: Any) -> tuple[list[int], list[int]]:
    """The sizes of `via`, and the ends of `crop` in turn. Each is empty if it is not given."""
    if a.via is None and a.crop is None:
        return [], []
    if a.window is not None:
        raise BadValue("halokern: window goes with neither via nor crop")
    axes = len(shape) - 2
    via = [] if a.via is None else [whole("via", n) for n in per_axis("via", a.via, axes)]
    if any(length < 1 for length in via):
        raise BadValue(f"halokern: via must be positive, got {a.via}")
    if a.crop is None:
        return via, []
    pairs = [[whole("crop", end) for end in listed(pair)] for pair in listed(a.crop)]
    if len(pairs) != axes or any(len(pair) != 2 for pair in pairs):
        raise BadValue(
            f"halokern: crop must have a (start, stop) for each of the {axes} spatial axes, "
            f"got {a.crop}"
        )
    for axis, ((start, stop), length) in enumerate(zip(pairs, via or shape[2:], strict=True)):
        if not 0 <= start < stop <= length:
            raise BadValue(
                f"halokern: crop needs 0 <= start < stop <= {length} on spatial axis {axis}, "
                f"got ({start}, {stop})"
            )
    return via, [end for pair in pairs for end in pair]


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
