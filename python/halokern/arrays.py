"""The forward of each operator, on NumPy arrays and on anything with DLPack. It needs no PyTorch.

The arguments are those of halokern.functional. Nothing is copied, and the GIL is released. Every
function also takes these keywords:

    out      the array to write, which is returned
    threads  the most CPU threads, or 0 for every allowed core
    stream   the handle of a CUDA stream; by default PyTorch's or CuPy's current one
"""

import ctypes
import operator
import secrets
from collections.abc import Sequence
from typing import Any

from . import _c_api as c
from . import _views
from ._logit_arguments import label_type, of_logits
from ._onnx_attributes import Attributes
from ._resizes import check, checked_window, per_axis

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

Array = Any


def _int64(name: str, value: Any) -> int:
    """ctypes would wrap a larger one round."""
    if not -(1 << 63) <= (number := operator.index(value)) < 1 << 63:
        raise ValueError(f"halokern: {name} must fit in 64 bits, got {number}")
    return number


class _Call:
    def __init__(
        self,
        input: Array,
        inplace: bool = False,
        /,
        *,
        out: Array = None,
        threads: int = 0,
        stream: int | None = None,
    ) -> None:
        if inplace and out is not None:
            raise ValueError("halokern: give either inplace or out")
        self.array, self.out = input, input if inplace else out
        self.stream = _views.current_stream(input) if stream is None else stream
        self.execution = c.Execution(self.stream, threads=max(-1, min(threads, 1 << 20)))
        self.input = self.view("input", input)
        self.shape: list[int] = self.input.shape[: self.input.rank]

    def view(self, name: str, array: Array) -> c.Tensor:
        return _views.view(name, array, self.stream)

    def pointer(self, name: str, array: Array) -> Any:
        return None if array is None else ctypes.pointer(self.view(name, array))

    def order(self) -> list[int]:
        """The input's axes, from the outermost."""
        strides, axes = self.input.strides, range(self.input.rank)
        return sorted(axes, key=lambda axis: -abs(strides[axis])) if strides else [*axes]

    def output(
        self, shape: list[int], order: list[int], like: Array = None, dtype: str = ""
    ) -> c.Tensor:
        if self.out is None:
            array, model = (self.array, self.input) if like is None else like
            self.out = _views.empty(array, model, shape, order, dtype)
        return _views.view("the output", self.out, self.stream, is_written=True)

    def run(self, function: str, *arguments: Any) -> Array:
        c.call(function, self.input, *arguments, self.execution)
        return self.out

    def activation(self, name: str, *options: float) -> Array:
        return self.run(name, self.output(self.shape, self.order()), c.ActivationOptions(*options))

    def loss(self, name: str, target: Array, reduction: str, kind: Any, **weights: Array) -> Array:
        if reduction not in c.REDUCTIONS:
            raise ValueError(f"halokern: reduction is one of {c.REDUCTIONS}, got {reduction!r}")
        pointers = {key: self.pointer(key, weight) for key, weight in weights.items()}
        options = kind(reduction=c.REDUCTIONS.index(reduction), **pointers)
        viewed = self.view("target", target)
        shape, order = (self.shape, self.order()) if reduction == "none" else ([], [])
        return self.run(name, viewed, self.output(shape, order, (target, viewed)), options)

    def resized(self, shape: list[int], dtype: str = "") -> c.Tensor:
        """Channels-last if the input's channels are closer together than its columns."""
        order, strides = [*range(len(shape))], self.input.strides
        if (
            strides
            and len(shape) > 2
            and self.shape[1] > 1
            and 0 < abs(strides[1]) < abs(strides[len(shape) - 1])
        ):
            order.append(order.pop(1))
        return self.output(shape, order, dtype=dtype)

    def enlarged(
        self, size: Any, mode: Any, align_corners: bool, window: Any
    ) -> tuple[list[int], tuple[Any, ...]]:
        """The shape of the enlarged logits, and the options for their resize."""
        sizes, modes, pairs = of_logits(self.shape, size, mode, align_corners, window)
        rank, given = (
            self.input.rank,
            c.array_of(ctypes.c_int64, [_int64("size", n) for n in sizes]),
        )
        shape = (ctypes.c_int64 * rank)()
        c.call("interpolate_shape", rank, self.input.shape, len(sizes), given, None, shape)
        codes = c.counted(ctypes.c_int32, [c.MODES.index(each) for each in modes])
        ends = c.counted(ctypes.c_double, [end for pair in pairs for end in pair])
        return [*shape], (0, bool(align_corners), *codes, *ends)


def interpolate(
    input: Array,
    size: int | Sequence[int] | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str | Sequence[str] = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    window: Sequence[tuple[float, float]] | None = None,
    **how: Any,
) -> Array:
    """Resizes the 1 to 3 spatial axes of an (N, C, ...) array, or a (start, stop) of each."""
    call = _Call(input, **how)
    rank = call.input.rank
    check(rank, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias)
    sizes = [] if size is None else [_int64("size", n) for n in per_axis("size", size, rank - 2)]
    factors = [] if sizes else per_axis("scale_factor", scale_factor, rank - 2)
    flags = map(bool, (align_corners, antialias, recompute_scale_factor))
    modes = [c.MODES.index(each) for each in per_axis("mode", mode, rank - 2)]
    pairs = checked_window(window, call.shape[2:], size, mode, align_corners)
    options = c.InterpolateOptions(
        modes[0],
        *flags,
        *c.counted(ctypes.c_double, factors),
        *c.counted(ctypes.c_int32, [] if isinstance(mode, str) else modes),
        *c.counted(ctypes.c_double, [end for pair in pairs for end in pair]),
    )
    shape, given = (ctypes.c_int64 * rank)(), c.array_of(ctypes.c_int64, sizes)
    c.call("interpolate_shape", rank, call.input.shape, len(sizes), given, options, shape)
    return call.run("interpolate", call.resized([*shape]), options)


def interpolate_argmax(
    input: Array,
    size: int | Sequence[int],
    mode: str | Sequence[str] = "linear",
    align_corners: bool = False,
    *,
    dtype: Any = "int64",
    return_max: bool = False,
    window: Sequence[tuple[float, float]] | None = None,
    **how: Any,
) -> Array:
    """interpolate(input, size).argmax(1), and with return_max also the maxima."""
    call = _Call(input, **how)
    (batch, classes, *sizes), resize = call.enlarged(size, mode, align_corners, window)
    shape, order = [batch, *sizes], [*range(1 + len(sizes))]
    output = call.output(shape, order, dtype=label_type(dtype, classes))
    maxima = _views.empty(input, call.input, shape, order) if return_max else None
    labels = call.run(
        "interpolate_argmax", output, call.pointer("maxima", maxima), c.LogitsOptions(*resize)
    )
    return (labels, maxima) if return_max else labels


def interpolate_threshold(
    input: Array,
    size: int | Sequence[int],
    threshold: float = 0.0,
    mode: str | Sequence[str] = "linear",
    align_corners: bool = False,
    *,
    window: Sequence[tuple[float, float]] | None = None,
    **how: Any,
) -> Array:
    """interpolate(input, size) > threshold."""
    call = _Call(input, **how)
    shape, resize = call.enlarged(size, mode, align_corners, window)
    return call.run(
        "interpolate_threshold", call.resized(shape, "bool"), c.ThresholdOptions(*resize, threshold)
    )


def onnx_resize(
    X: Array, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> Array:
    """ONNX's Resize of opset 19, with its attributes' names and defaults, on any 1 to 3 axes."""
    how = {key: attributes.pop(key) for key in ("out", "threads", "stream") if key in attributes}
    call = _Call(X, **how)
    a = Attributes(call.shape, roi, scales, sizes, attributes)
    options = c.OnnxResizeOptions(
        *c.counted(ctypes.c_double, a.roi),
        *c.counted(ctypes.c_float, a.scales),
        *c.counted(ctypes.c_int64, a.sizes),
        *c.counted(ctypes.c_int64, a.axes),
        *(choice.encode() for choice in a.choices),
        *(a.antialias, a.exclude_outside, a.cubic_coeff_a, a.extrapolation_value),
    )
    shape = (ctypes.c_int64 * call.input.rank)()
    c.call("onnx_resize_shape", call.input.rank, call.input.shape, options, shape)
    return call.run("onnx_resize", call.resized([*shape]), options)


def leaky_relu(
    input: Array, negative_slope: float = 0.01, inplace: bool = False, **how: Any
) -> Array:
    """input where it is positive, and negative_slope * input elsewhere."""
    return _Call(input, inplace, **how).activation("leaky_relu", negative_slope)


def hardtanh(
    input: Array, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False, **how: Any
) -> Array:
    """Clamps to [min_val, max_val]."""
    return _Call(input, inplace, **how).activation("hardtanh", min_val, max_val)


def relu(input: Array, inplace: bool = False, **how: Any) -> Array:
    """max(input, 0)."""
    return _Call(input, inplace, **how).activation("relu")


def relu6(input: Array, inplace: bool = False, **how: Any) -> Array:
    """Clamps to [0, 6]."""
    return _Call(input, inplace, **how).activation("relu6")


def hardsigmoid(input: Array, inplace: bool = False, **how: Any) -> Array:
    """relu6(input + 3) / 6."""
    return _Call(input, inplace, **how).activation("hardsigmoid")


def hardswish(input: Array, inplace: bool = False, **how: Any) -> Array:
    """input * hardsigmoid(input)."""
    return _Call(input, inplace, **how).activation("hardswish")


def elu(input: Array, alpha: float = 1.0, inplace: bool = False, **how: Any) -> Array:
    """input where it is positive, and alpha * (exp(input) - 1) elsewhere."""
    return _Call(input, inplace, **how).activation("elu", alpha)


def sigmoid(input: Array, **how: Any) -> Array:
    """1 / (1 + exp(-input))."""
    return _Call(input, **how).activation("sigmoid")


def tanh(input: Array, **how: Any) -> Array:
    """The hyperbolic tangent."""
    return _Call(input, **how).activation("tanh")


def softplus(input: Array, beta: float = 1.0, threshold: float = 20.0, **how: Any) -> Array:
    """log(1 + exp(beta * input)) / beta, and input itself where beta * input > threshold."""
    return _Call(input, **how).activation("softplus", beta, threshold)


def silu(input: Array, inplace: bool = False, **how: Any) -> Array:
    """input * sigmoid(input)."""
    return _Call(input, inplace, **how).activation("silu")


def mish(input: Array, inplace: bool = False, **how: Any) -> Array:
    """input * tanh(softplus(input))."""
    return _Call(input, inplace, **how).activation("mish")


def gelu(input: Array, approximate: str = "none", **how: Any) -> Array:
    """input times the normal distribution function of input, or its approximation by "tanh"."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f"halokern: approximate must be 'none' or 'tanh', got {approximate!r}")
    return _Call(input, **how).activation("gelu" if approximate == "none" else "gelu_tanh")


def rrelu(
    input: Array,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
    *,
    seed: int | None = None,
    **how: Any,
) -> Array:
    """leaky_relu with the mean slope, or in training with slopes drawn from `seed` or at random."""
    call = _Call(input, inplace, **how)
    seed = secrets.randbits(64) if seed is None else seed
    noise = _views.empty(input, call.input, call.shape, call.order()) if training else None
    options = c.RReluOptions(lower, upper, seed, training=bool(training))
    output = call.output(call.shape, call.order())
    return call.run("rrelu", output, call.pointer("noise", noise), options)


def binary_cross_entropy(
    input: Array, target: Array, weight: Array = None, *, reduction: str = "mean", **how: Any
) -> Array:
    """The cross entropy of probabilities, in the target's type. Values outside [0, 1] give NaN."""
    call = _Call(input, **how)
    return call.loss("binary_cross_entropy", target, reduction, c.BceOptions, weight=weight)


def binary_cross_entropy_with_logits(
    input: Array,
    target: Array,
    weight: Array = None,
    *,
    reduction: str = "mean",
    pos_weight: Array = None,
    **how: Any,
) -> Array:
    """The cross entropy of sigmoid(input), in the target's type."""
    name, kind = "binary_cross_entropy_with_logits", c.BceWithLogitsOptions
    call = _Call(input, **how)
    return call.loss(name, target, reduction, kind, weight=weight, pos_weight=pos_weight)
