"""Labels and masks from small logits, and the loss of those at full size."""

import ctypes
from typing import Any

from .._arguments.logits import label_type, read_detour, read_enlargement, read_reduction
from .._arguments.resizes import check_sizes
from .._arguments.values import integers
from .._generated import arguments, options, results
from .._native.c_api import DTYPES
from .call import Call


def _detour(call: Call, a: Any) -> tuple[list[int], list[int]]:
    via, crop = read_detour(call.input.shape, a)
    return integers("via", via), integers("crop", crop)


def interpolate_argmax(call: Call, a: arguments.InterpolateArgmax) -> Any:
    """The labels have the type of `out` by default, or else int64."""
    sizes, resize = read_enlargement(call.input.shape, a.size, a)
    check_sizes(call.input.shape, sizes)
    code = DTYPES.index(label_type("int64" if a.dtype is None else a.dtype, call.input.shape[1]))
    labels, maxima = results.of_interpolate_argmax(
        input=call.input, size=sizes, dtype=code, return_max=a.return_max
    )
    planned = labels, maxima if a.return_max else None
    scores = call.wide_pointer("scores", a.scores)
    given = options.InterpolateArgmaxOptions(*resize, *_detour(call, a), scores)
    arrays = call.run("interpolate_argmax", planned, given, any_type=a.dtype is None)
    return tuple(arrays) if a.return_max else arrays[0]


def interpolate_threshold(call: Call, a: arguments.InterpolateThreshold) -> Any:
    sizes, resize = read_enlargement(call.input.shape, a.size, a)
    check_sizes(call.input.shape, sizes)
    width, boxes = sizes[-1] if a.packed else 0, None
    if a.boxes is not None:
        boxes = ctypes.pointer(call.floats("boxes", a.boxes, DTYPES.index("float64")))
    planned = results.of_interpolate_threshold(input=call.input, size=sizes, packed_width=width)
    given = options.InterpolateThresholdOptions(
        *resize, a.threshold, *_detour(call, a), boxes, width
    )
    return call.run("interpolate_threshold", planned, given)[0]


def cross_entropy(call: Call, a: arguments.CrossEntropy) -> Any:
    """The loss is float32, or float64 for float64."""
    code = read_reduction(a.reduction, a.size_average, a.reduce)
    target, weight = call.labels("target", a.target), call.wide_pointer("weight", a.weight)
    (ignored,) = integers("ignore_index", [a.ignore_index])
    loss, _ = results.of_cross_entropy(input=call.input, target=target, reduction=code)
    given = options.CrossEntropyOptions(weight, ignored, a.label_smoothing, code)
    return call.run("checked_cross_entropy", (loss, None), given)[0]
