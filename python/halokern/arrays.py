"""The forward of each operator, on NumPy arrays and on anything with DLPack. It needs no PyTorch.

The arguments are those of halokern.functional, and the GIL is released. Every function also takes
these keywords:

    out      the array to write, which is returned
    threads  the most CPU threads, or 0 for every allowed core
    stream   a CUDA stream or its handle; by default PyTorch's or CuPy's current one
"""

import ctypes
import math
import secrets
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _c_api as c
from ._arguments import choice, integers, limits_of, whole
from ._hints import Approximate, ArrayT, LogitModes, Modes, Reduction, Window
from ._logit_arguments import label_type, read_enlargement
from ._onnx_attributes import Attributes
from ._owners import LARGE, Array, Loan, check_out, owner_of, unplaced
from ._resizes import Resize, read_resize

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "elu",
    "gelu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "interpolate",
    "interpolate_argmax",
    "interpolate_threshold",
    "leaky_relu",
    "mish",
    "onnx_resize",
    "relu",
    "relu6",
    "rrelu",
    "sigmoid",
    "silu",
    "softplus",
    "tanh",
]


class _Call:
    def __init__(
        self,
        input: Array,
        inplace: bool = False,
        /,
        *,
        out: Array = None,
        threads: int = 0,
        stream: Any = None,
    ) -> None:
        if inplace and out is not None:
            raise ValueError("halokern: give either inplace or out")
        self.array, self.out = input, input if inplace else out
        self.loan = Loan((input, out), threads, stream)
        self.input = self.loan.view("input", input)
        if self.input.device_type == c.CPU and stream is not None and self.loan.stream:
            raise ValueError("halokern: a stream is for CUDA, but input is on the CPU")
        self.shape: list[int] = self.input.shape[: self.input.rank]
        self.dtype = c.DTYPES[self.input.dtype]

    def order(self) -> list[int]:
        """The input's axes, from the outermost."""
        strides, axes = self.input.strides, range(self.input.rank)
        return sorted(axes, key=lambda axis: -abs(strides[axis])) if strides else [*axes]

    def resized_order(self) -> list[int]:
        """Channels-last if the input's channels are closer together than its columns."""
        order, strides = [*range(rank := self.input.rank)], self.input.strides
        if (
            strides
            and rank > 2
            and self.shape[1] > 1
            and 0 < abs(strides[1]) < abs(strides[rank - 1])
        ):
            order.append(order.pop(1))
        return order

    def new(self, shape: list[int], order: list[int], dtype: str) -> Array:
        return self.loan.empty(self.array, self.input, shape, order, dtype)

    def pointer(self, name: str, array: Array, is_written: bool = False) -> Any:
        return None if array is None else ctypes.pointer(self.loan.view(name, array, is_written))

    def output(self, shape: list[int], order: list[int], dtype: str) -> c.Tensor:
        if self.out is None:
            self.out = self.new(shape, order, dtype)
        view = self.loan.view("the output", self.out, is_written=True)
        check_out(view, shape)
        return view

    def rehearse(self, function: str, shape: list[int], dtype: str, *rest: Any) -> None:
        if math.prod(shape) >= LARGE:
            self.loan.rehearse(function, self.input, unplaced(shape, dtype, self.input), *rest)

    def run(self, function: str, *arguments: Any) -> Array:
        self.loan.run(function, self.input, *arguments)
        return self.out

    def activation(self, name: str, *options: float) -> Array:
        output = self.output(self.shape, self.order(), self.dtype)
        return self.run(name, output, c.ActivationOptions(*options))

    def resize(self, function: str, shape: list[int], dtype: str, options: Any) -> Array:
        self.rehearse(function, shape, dtype, options)
        return self.run(function, self.output(shape, self.resized_order(), dtype), options)

    def floats(self, name: str, values: Any, dtype: str) -> c.Tensor:
        """Numbers, lists and arrays of integers or bools become arrays of that type."""
        if hasattr(values, "__dlpack__"):
            if c.DTYPES[(view := self.loan.view(name, values)).dtype] in c.FLOATS:
                return view
            like = values
        else:
            like = self.array
        return self.loan.view(name, owner_of(like).converted(values, like, dtype))

    def loss(self, name: str, target: Array, reduction: str, kind: Any, **weights: Array) -> Array:
        code = choice("reduction", reduction, c.REDUCTIONS)
        viewed = self.floats("target", target, self.dtype)
        dtype = c.DTYPES[viewed.dtype]
        given = {
            k: ctypes.pointer(self.floats(k, w, dtype)) for k, w in weights.items() if w is not None
        }
        shape, order = (self.shape, self.order()) if reduction == "none" else ([], [])
        return self.run(
            name, viewed, self.output(shape, order, dtype), kind(reduction=code, **given)
        )

    def resized_shape(self, resize: Resize) -> list[int]:
        shape = (ctypes.c_int64 * self.input.rank)()
        sizes, count = c.counted(ctypes.c_int64, integers("size", resize.sizes))
        c.call("interpolate_shape", self.input.rank, self.input.shape, count, sizes, None, shape)
        return [*shape]


def _modes_and_window(resize: Resize) -> tuple[Any, ...]:
    ends = [end for pair in resize.window for end in pair]
    modes = resize.modes if len({*resize.modes}) > 1 else []
    return *c.counted(ctypes.c_int32, modes), *c.counted(ctypes.c_double, ends)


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
    call = _Call(input, **how)
    given = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias, window
    r = read_resize(call.shape, *given)
    factors = c.counted(ctypes.c_double, r.factors)
    flags = r.modes[0], r.align_corners, r.antialias, 0
    options = c.InterpolateOptions(*flags, *factors, *_modes_and_window(r))
    return call.resize("interpolate", call.resized_shape(r), call.dtype, options)


@overload
def interpolate_argmax(
    input: NDArray[Any],
    size: int | Sequence[int],
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: Any = None,
    return_max: Literal[False] = False,
    window: Window = None,
    **how: Any,
) -> NDArray[Any]: ...
@overload
def interpolate_argmax(
    input: ArrayT,
    size: int | Sequence[int],
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: Any = None,
    return_max: Literal[False] = False,
    window: Window = None,
    **how: Any,
) -> ArrayT: ...
@overload
def interpolate_argmax(
    input: ArrayT,
    size: int | Sequence[int],
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: Any = None,
    return_max: Literal[True],
    window: Window = None,
    **how: Any,
) -> tuple[Any, ArrayT]: ...
@overload
def interpolate_argmax(
    input: ArrayT,
    size: int | Sequence[int],
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: Any = None,
    return_max: bool,
    window: Window = None,
    **how: Any,
) -> Any: ...
def interpolate_argmax(
    input: ArrayT,
    size: int | Sequence[int],
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: Any = None,
    return_max: bool = False,
    window: Window = None,
    **how: Any,
) -> Any:
    """interpolate(input, size).argmax(1), and with return_max also the maxima.

    `dtype` is by default that of `out`, or else int64.
    """
    call = _Call(input, **how)
    resize = read_enlargement(call.shape, size, mode, align_corners, window)
    options = c.LogitsOptions(resize.modes[0], resize.align_corners, *_modes_and_window(resize))
    batch, classes, *sizes = call.resized_shape(resize)
    shape, order = [batch, *sizes], [*range(1 + len(sizes))]
    name = label_type("int64" if dtype is None else dtype, classes)
    call.rehearse("interpolate_argmax", shape, name, None, options)
    output = call.output(shape, order, name)
    check_out(output, shape, None if dtype is None else name)
    maxima = call.new(shape, order, call.dtype) if return_max else None
    labels = call.run("interpolate_argmax", output, call.pointer("maxima", maxima, True), options)
    return (labels, maxima) if return_max else labels


@overload
def interpolate_threshold(
    input: NDArray[Any],
    size: int | Sequence[int],
    threshold: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    window: Window = None,
    **how: Any,
) -> NDArray[np.bool_]: ...
@overload
def interpolate_threshold(
    input: ArrayT,
    size: int | Sequence[int],
    threshold: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    window: Window = None,
    **how: Any,
) -> ArrayT: ...
def interpolate_threshold(
    input: ArrayT,
    size: int | Sequence[int],
    threshold: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    window: Window = None,
    **how: Any,
) -> Any:
    """interpolate(input, size) > threshold."""
    call = _Call(input, **how)
    resize = read_enlargement(call.shape, size, mode, align_corners, window)
    options = c.ThresholdOptions(
        resize.modes[0], resize.align_corners, *_modes_and_window(resize), threshold
    )
    return call.resize("interpolate_threshold", call.resized_shape(resize), "bool", options)


def onnx_resize(
    X: ArrayT, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> ArrayT:
    """ONNX's Resize of opset 19, with its attributes' names and defaults, on any 1 to 3 axes."""
    how = {key: attributes.pop(key) for key in ("out", "threads", "stream") if key in attributes}
    call = _Call(X, **how)
    a = Attributes(call.shape, roi, scales, sizes, attributes)
    if a.mode != "nearest" and call.dtype not in (*c.FLOATS, "uint8", "bool"):
        owner, own = owner_of(X), how | {"out": None}
        wide = onnx_resize(
            owner.converted(X, X, "float64"), roi, scales, sizes, **attributes, **own
        )
        rounded = owner.converted(wide.round().clip(*limits_of(call.dtype)), X, call.dtype)
        return onnx_resize(rounded, sizes=a.shape, **how) if "out" in how else rounded
    options = c.OnnxResizeOptions(
        *c.counted(ctypes.c_double, a.roi),
        *c.counted(ctypes.c_float, a.scales),
        *c.counted(ctypes.c_int64, a.sizes),
        *c.counted(ctypes.c_int64, a.axes),
        *(each.encode() for each in a.choices),
        *(a.antialias, a.exclude_outside, a.cubic_coeff_a, a.extrapolation_value),
    )
    shape = (ctypes.c_int64 * call.input.rank)()
    c.call("onnx_resize_shape", call.input.rank, call.input.shape, options, shape)
    return call.resize("onnx_resize", [*shape], call.dtype, options)


def leaky_relu(
    input: ArrayT, negative_slope: float = 0.01, inplace: bool = False, **how: Any
) -> ArrayT:
    """input where it is positive, and negative_slope * input elsewhere."""
    return _Call(input, inplace, **how).activation("leaky_relu", negative_slope)


def hardtanh(
    input: ArrayT, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False, **how: Any
) -> ArrayT:
    """Clamps to [min_val, max_val]."""
    return _Call(input, inplace, **how).activation("hardtanh", min_val, max_val)


def relu(input: ArrayT, inplace: bool = False, **how: Any) -> ArrayT:
    """max(input, 0)."""
    return _Call(input, inplace, **how).activation("relu")


def relu6(input: ArrayT, inplace: bool = False, **how: Any) -> ArrayT:
    """Clamps to [0, 6]."""
    return _Call(input, inplace, **how).activation("relu6")


def hardsigmoid(input: ArrayT, inplace: bool = False, **how: Any) -> ArrayT:
    """relu6(input + 3) / 6."""
    return _Call(input, inplace, **how).activation("hardsigmoid")


def hardswish(input: ArrayT, inplace: bool = False, **how: Any) -> ArrayT:
    """input * hardsigmoid(input)."""
    return _Call(input, inplace, **how).activation("hardswish")


def elu(input: ArrayT, alpha: float = 1.0, inplace: bool = False, **how: Any) -> ArrayT:
    """input where it is positive, and alpha * (exp(input) - 1) elsewhere."""
    return _Call(input, inplace, **how).activation("elu", alpha)


def sigmoid(input: ArrayT, **how: Any) -> ArrayT:
    """1 / (1 + exp(-input))."""
    return _Call(input, **how).activation("sigmoid")


def tanh(input: ArrayT, **how: Any) -> ArrayT:
    """The hyperbolic tangent."""
    return _Call(input, **how).activation("tanh")


def softplus(input: ArrayT, beta: float = 1.0, threshold: float = 20.0, **how: Any) -> ArrayT:
    """log(1 + exp(beta * input)) / beta, and input itself where beta * input > threshold."""
    return _Call(input, **how).activation("softplus", beta, threshold)


def silu(input: ArrayT, inplace: bool = False, **how: Any) -> ArrayT:
    """input * sigmoid(input)."""
    return _Call(input, inplace, **how).activation("silu")


def mish(input: ArrayT, inplace: bool = False, **how: Any) -> ArrayT:
    """input * tanh(softplus(input))."""
    return _Call(input, inplace, **how).activation("mish")


def gelu(input: ArrayT, approximate: Approximate = "none", **how: Any) -> ArrayT:
    """input times the normal distribution function of input, or its approximation by "tanh"."""
    name = ("gelu", "gelu_tanh")[choice("approximate", approximate, ("none", "tanh"))]
    return _Call(input, **how).activation(name)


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
    call = _Call(input, inplace, **how)
    seed = secrets.randbits(64) if seed is None else whole("seed", seed)
    noise = call.new(call.shape, call.order(), call.dtype) if training else None
    options = c.RReluOptions(lower, upper, seed, training=bool(training))
    output = call.output(call.shape, call.order(), call.dtype)
    return call.run("rrelu", output, call.pointer("noise", noise, True), options)


def binary_cross_entropy(
    input: ArrayT, target: Array, weight: Array = None, *, reduction: Reduction = "mean", **how: Any
) -> ArrayT:
    """The cross entropy of probabilities, which must lie in [0, 1], in the target's type."""
    call = _Call(input, **how)
    return call.loss("checked_binary_cross_entropy", target, reduction, c.BceOptions, weight=weight)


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
    name, kind = "binary_cross_entropy_with_logits", c.BceWithLogitsOptions
    call = _Call(input, **how)
    return call.loss(name, target, reduction, kind, weight=weight, pos_weight=pos_weight)
