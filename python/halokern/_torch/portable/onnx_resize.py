"""ONNX's Resize."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._arguments.onnx import ATTRIBUTES, Node, read_node, shape_of
from ..._generated.options import CHOICES
from ..._native.errors import Refusal
from ..support import check_natively, is_fixed, other_type
from .taps import always_holds, computed, counting, keys, pick, triangle, weigh


class Axis(NamedTuple):
    place: int  # in the tensors
    inputs: Any
    outputs: Any
    scale: Any
    start: float  # of the roi
    end: float


def to_float32(value: float) -> float:
    """Veltkamp's split, which is plain arithmetic, so that torch.compile can trace it."""
    spread = value * (2.0**29 + 1)
    return spread - (spread - value)


def _truncated(length: Any) -> Any:
    """torch.jit.trace has tensors for lengths."""
    return length.long() if type(length).__name__ == "Tensor" else math.trunc(length)


def _check(shape: Sequence[Any], node: Node) -> None:
    """The kernels' checks, with a harmless number in place of each symbol."""
    is_known = all(is_fixed(n) for n in (*shape, *node.sizes))
    lengths = [int(n) if is_known else 1 for n in shape]
    sizes = [int(n) if is_known or (is_fixed(n) and n < 0) else 1 for n in node.sizes]
    roi = [
        float(x) if is_fixed(x) else float(2 * i >= len(node.roi)) for i, x in enumerate(node.roi)
    ]
    scales, numbers = (
        [float(x) if is_fixed(x) else 1.0 for x in each] for each in (node.scales, node[-2:])
    )
    check_natively(shape_of, lengths, [roi, scales, sizes, *node[3:-2], *numbers])


class Axes:
    """What a node does to each axis, for lengths that may be symbols."""

    def __init__(
        self, shape: Sequence[Any], node: Node, holds: Callable[[Any], bool] = bool
    ) -> None:
        """An exporter's lengths vary, and `holds` says whether a test of them is true for all."""
        _check(shape, node)
        self.node, self.holds = node, holds
        names = (CHOICES[name][code] for name, code in zip(ATTRIBUTES[1:5], node[4:8], strict=True))
        self.mode, self.coordinates, self.nearest_mode, self.policy = names
        self.crops = self.coordinates == "tf_crop_and_resize"
        self.places = [axis % len(shape) for axis in node.axes] or list(range(len(shape)))
        listed = [self._axis(shape, i) for i in range(len(self.places))]
        self.resized = [axis for axis in listed if axis is not None]
        self.shape = list(shape)
        for axis in self.resized:
            self.shape[axis.place] = axis.outputs

    def _axis(self, shape: Sequence[Any], i: int) -> Axis | None:
        """The axis at place `i` in the lists, unless it is left as it is."""
        node, place = self.node, self.places[i]
        inputs = shape[place]
        start, end = (node.roi[i], node.roi[len(self.places) + i]) if self.crops else (0.0, 1.0)
        if node.scales:
            scale = to_float32(node.scales[i])
            outputs, is_kept = _truncated(scale * inputs), scale == 1
        elif inputs == 0:
            return None
        elif self.policy == "stretch":
            outputs, scale, is_kept = node.sizes[i], node.sizes[i] / inputs, node.sizes[i] == inputs
        else:
            pairs = zip(node.sizes, self.places, strict=True)
            ratios = [size / shape[axis] for size, axis in pairs if shape[axis] > 0]
            scale = min(ratios) if self.policy == "not_larger" else max(ratios)
            outputs, is_kept = _truncated(scale * inputs + 0.5), scale == 1
        if self.holds(is_kept) and (start, end) == (0, 1):
            return None
        return Axis(place, inputs, outputs, scale, start, end)


def unsupported(X: Tensor, *_: Any, mode: Any = None, **__: Any) -> str | None:
    picks = mode in (None, "nearest", b"nearest")
    return None if picks or X.dtype != torch.bool else other_type(X)


def _sources(a: Axes, axis: Axis, o: Tensor) -> Tensor:
    """Where the outputs lie, in the reference's order of operations."""
    zero = o.new_zeros(1)
    inputs, outputs, scale = zero + axis.inputs, zero + axis.outputs, zero + axis.scale
    gaps = (outputs - 1).clamp(min=1)
    if a.crops:
        is_float32 = all(to_float32(x) == x for x in a.node.roi)
        last = (inputs - 1).to(torch.float32 if is_float32 else torch.float64)
        start = torch.zeros_like(last) + axis.start
        width = axis.end - start
        offsets = torch.where(outputs > 1, o * width * (inputs - 1) / gaps, width * last / 2)
        return offsets + start * last
    if a.coordinates == "align_corners":
        return o * (inputs - 1) / gaps
    if a.coordinates == "asymmetric":
        return o / scale
    if a.coordinates == "tf_half_pixel_for_nn":
        return (o + 0.5) / scale
    if a.coordinates == "half_pixel_symmetric":
        return inputs / 2 * (1 - outputs / (scale * inputs)) + (o + 0.5) / scale - 0.5
    half_pixel = (o + 0.5) / scale - 0.5
    return half_pixel * (outputs > 1) if a.coordinates == "pytorch_half_pixel" else half_pixel


def _rounded(sources: Tensor, nearest_mode: str) -> Tensor:
    if nearest_mode in ("floor", "ceil"):
        return sources.floor() if nearest_mode == "floor" else sources.ceil()
    fraction = sources - sources.floor()
    return sources.floor() + (fraction >= 0.5 if "ceil" in nearest_mode else fraction > 0.5)


def _weighed(a: Axes, axis: Axis, values: Tensor, sources: Tensor) -> Tensor:
    filter = (1, triangle) if a.mode == "linear" else (2, keys(to_float32(a.node.cubic_coeff_a)))
    stretch, most_stretch = sources.new_ones(1), 1.0
    if a.node.antialias:
        stretch = (stretch / axis.scale).clamp(min=1)
        most_stretch = max(1, 1 / (axis.scale or 1)) if is_fixed(axis.scale) else 0
    return weigh(values, axis.place, sources, filter, stretch, most_stretch, a.node.exclude_outside)


def _stored(value: float, dtype: torch.dtype) -> Any:
    if dtype.is_floating_point or dtype == torch.bool:
        return value
    limits = torch.iinfo(dtype)
    stored = 0 if math.isnan(value) else round(min(max(value, limits.min), limits.max))
    return stored - (stored >> 63 << 64) if stored > 0 else stored  # uint64 is held as int64


def _resize(a: Axes, values: Tensor, dtype: torch.dtype) -> Tensor:
    lacks_source = None
    for axis in a.resized:
        sources = _sources(a, axis, counting(values, axis.outputs))
        read = _rounded(sources, a.nearest_mode) if a.mode == "nearest" else sources
        if a.crops or (a.node.exclude_outside and a.mode == "nearest"):
            tested = sources if a.crops else read
            outside = (tested < 0) | (tested > axis.inputs - 1)
            read = read.masked_fill(outside, 0)  # weights of NaN would reach the gradient
            outside = outside.to(values.device).reshape(-1, *[1] * (values.dim() - 1 - axis.place))
            lacks_source = outside if lacks_source is None else lacks_source | outside
        is_nearest = a.mode == "nearest"
        values = pick(values, axis.place, read) if is_nearest else _weighed(a, axis, values, read)
    if lacks_source is None:
        return values if a.resized else values.clone()
    elsewhere = _stored(
        a.node.extrapolation_value if a.crops else 0, dtype if a.mode == "nearest" else values.dtype
    )
    return values.masked_fill(lacks_source, elsewhere)


def onnx_resize(
    X: Tensor, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> Tensor:
    if reason := unsupported(X, **attributes):
        raise Refusal(f"halokern: {reason}")
    shape = [n.double() if isinstance(n, Tensor) else n for n in X.shape]  # a tracer's are tensors
    a = Axes(shape, read_node(roi, scales, sizes, attributes), always_holds)
    return computed(X, a.mode == "nearest", lambda values: _resize(a, values, X.dtype))
