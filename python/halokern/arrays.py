"""The forward of each operator, on NumPy arrays and on anything with DLPack. It needs no PyTorch.

The arguments are those of halokern.functional, and the GIL is released. Every function also takes
these keywords:

    out      the array to write, which is returned
    threads  the most CPU threads, or 0 for every allowed core
    stream   a CUDA stream or its handle; by default PyTorch's or CuPy's current one
"""

import secrets
from collections.abc import Sequence
from typing import Any

from ._arguments.hints import Approximate, Array, ArrayT, Modes, Reduction, Window
from ._arguments.onnx import read_node, shape_of
from ._arguments.resizes import check_sizes, read_resize
from ._arguments.values import choice, limits_of, whole
from ._arrays.call import Call
from ._arrays.owners import owner_of
from ._generated import arrays as _written
from ._generated import options, results
from ._generated.arrays import *  # noqa: F403
from ._native.c_api import DTYPES, FLOATS
from ._stored import publish

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "gelu",
    "interpolate",
    "onnx_resize",
    "rrelu",
]
__all__ += _written.__all__


def interpolate(
    input: ArrayT,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: Modes = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    window: Window = None,
    **how: Any,
) -> ArrayT:
    """Resizes the 1 to 3 spatial axes of an (N, C, ...) array, or a (start, stop) of each."""
    call = Call(input, **how)
    given = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias, window
    r = read_resize(call.input.shape, *given)
    check_sizes(call.input.shape, r.sizes)
    planned = results.of_interpolate(input=call.input, size=r.sizes)
    return call.run("interpolate", planned, options.InterpolateOptions(*r[1:4], False, *r[4:]))[0]


def onnx_resize(
    X: ArrayT, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> ArrayT:
    """ONNX's Resize of opset 19, with its attributes' names and defaults, on any 1 to 3 axes."""
    how = {key: attributes.pop(key) for key in ("out", "threads", "stream") if key in attributes}
    call = Call(X, **how)
    node, dtype = read_node(roi, scales, sizes, attributes), DTYPES[call.input.dtype]
    shape = shape_of(call.input.shape, node)
    if options.CHOICES["mode"][node.mode] != "nearest" and dtype not in (*FLOATS, "uint8", "bool"):
        owner, own = owner_of(X), how | {"out": None}
        wide = onnx_resize(
            owner.converted(X, X, "float64"), roi, scales, sizes, **attributes, **own
        )
        rounded = owner.converted(wide.round().clip(*limits_of(dtype)), X, dtype)
        return onnx_resize(rounded, sizes=shape, **how) if "out" in how else rounded
    planned = results.of_onnx_resize(input=call.input, shape=shape)
    return call.run("onnx_resize", planned, options.OnnxResizeOptions(*node))[0]


def gelu(input: ArrayT, approximate: Approximate = "none", **how: Any) -> ArrayT:
    """input times the normal distribution function of input, or its approximation by "tanh"."""
    name = ("gelu", "gelu_tanh")[choice("approximate", approximate, ("none", "tanh"))]
    call = Call(input, **how)
    return call.run(name, results.of_gelu(input=call.input), None)[0]


def rrelu(
    input: ArrayT,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
    *,
    seed: int | None = None,
    **how: Any,
) -> ArrayT:
    """leaky_relu with the mean slope, or in training with slopes drawn from `seed` or at random."""
    call = Call(input, inplace, **how)
    seed = secrets.randbits(64) if seed is None else whole("seed", seed)
    output, noise = results.of_rrelu(input=call.input)
    given = options.RReluOptions(lower, upper, seed, training=bool(training))
    return call.run("rrelu", (output, noise if training else None), given)[0]


def _loss(
    name: str, kind: Any, call: Call, target: Array, reduction: str, **weights: Array
) -> Array:
    code, operand = choice("reduction", reduction, options.REDUCTIONS), call.read("target", target)
    pointers = {key: call.pointer(key, w, operand) for key, w in weights.items() if w is not None}
    planned = results.of_binary_cross_entropy(input=call.input, dtype=operand.dtype, reduction=code)
    return call.run(name, planned, kind(reduction=code, **pointers))[0]


def binary_cross_entropy(
    input: ArrayT, target: Array, weight: Array = None, *, reduction: Reduction = "mean", **how: Any
) -> ArrayT:
    """The cross entropy of probabilities, which must lie in [0, 1], in the target's type."""
    name, call = "checked_binary_cross_entropy", Call(input, **how)
    return _loss(name, options.BceOptions, call, target, reduction, weight=weight)


def binary_cross_entropy_with_logits(
    input: ArrayT,
    target: Array,
    weight: Array = None,
    *,
    reduction: Reduction = "mean",
    pos_weight: Array = None,
    **how: Any,
) -> ArrayT:
    """The cross entropy of sigmoid(input), in the target's type."""
    name, kind = "binary_cross_entropy_with_logits", options.BceWithLogitsOptions
    call = Call(input, **how)
    return _loss(name, kind, call, target, reduction, weight=weight, pos_weight=pos_weight)


publish(globals())
