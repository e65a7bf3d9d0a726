"""ONNX's Resize: on our kernels, and in PyTorch's own operators for where those cannot serve."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.fx import Proxy

from ._library import floats, operator_named
from ._obstacles import FLOATS, REALS, other_type, refuse_near_limits, sharding_for
from ._onnx_attributes import Attributes, Axis, to_float32
from ._portable import recorded
from ._rule import Route, entry
from ._taps import always_holds, computed, counting, is_fixed, keys, pick, triangle, weigh

_WEIGHTED_TYPES = FLOATS | {torch.uint8}  # of the kernels


def _obstacle(X: Tensor, *_: Any, mode: Any = None, **__: Any) -> str | None:
    picks = mode in (None, "nearest", b"nearest")
    return None if picks or X.dtype != torch.bool else other_type(X)


def _sources(a: Attributes, axis: Axis, o: Tensor) -> Tensor:
    """Where the outputs lie, in the reference's order of operations."""
    zero = o.new_zeros(1)
    inputs, outputs, scale = zero + axis.inputs, zero + axis.outputs, zero + axis.scale
    gaps = (outputs - 1).clamp(min=1)
    if a.crops:
        is_float32 = all(to_float32(x) == x for x in a.roi)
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


def _weighed(a: Attributes, axis: Axis, values: Tensor, sources: Tensor) -> Tensor:
    filter = (1, triangle) if a.mode == "linear" else (2, keys(to_float32(a.cubic_coeff_a)))
    stretch, most_stretch = sources.new_ones(1), 1.0
    if a.antialias:
        stretch = (stretch / axis.scale).clamp(min=1)
        most_stretch = max(1, 1 / (axis.scale or 1)) if is_fixed(axis.scale) else 0
    return weigh(values, axis.place, sources, filter, stretch, most_stretch, a.exclude_outside)


def _stored(value: float, dtype: torch.dtype) -> Any:
    if dtype.is_floating_point or dtype == torch.bool:
        return value
    limits = torch.iinfo(dtype)
    stored = 0 if math.isnan(value) else round(min(max(value, limits.min), limits.max))
    return stored - (stored >> 63 << 64) if stored > 0 else stored  # uint64 is held as int64


def _resize(a: Attributes, values: Tensor, dtype: torch.dtype) -> Tensor:
    lacks_source = None
    for axis in a.resized:
        sources = _sources(a, axis, counting(values, axis.outputs))
        read = _rounded(sources, a.nearest_mode) if a.mode == "nearest" else sources
        if a.crops or (a.exclude_outside and a.mode == "nearest"):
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
        a.extrapolation_value if a.crops else 0, dtype if a.mode == "nearest" else values.dtype
    )
    return values.masked_fill(lacks_source, elsewhere)


def in_pytorch(
    X: Tensor, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> Tensor:
    if isinstance(X, Proxy):
        return recorded(in_pytorch, X, roi, scales, sizes, **attributes)
    if reason := _obstacle(X, **attributes):
        raise RuntimeError(f"halokern: {reason}")
    shape = [n.double() if isinstance(n, Tensor) else n for n in X.shape]  # a tracer's are tensors
    a = Attributes(shape, roi, scales, sizes, attributes, always_holds)
    return computed(X, a.mode == "nearest", lambda values: _resize(a, values, X.dtype))


def _on_kernels(X: Tensor, roi: Any, scales: Any, sizes: Any, **attributes: Any) -> Tensor:
    a = Attributes(X.shape, roi, scales, sizes, attributes)
    refuse_near_limits(X, a.shape, first_axis=min([X.dim(), *(axis.place for axis in a.resized)]))
    numbers = a.antialias, a.exclude_outside, a.cubic_coeff_a, a.extrapolation_value
    # Only a policy reads the size of an axis that is left as it is.
    whole = [d % X.dim() for d in a.axes] if a.sizes and a.policy != "stretch" else []
    whole += [axis.place for axis in a.resized]

    def run(local: Tensor) -> Tensor:
        """A shard has lengths of its own along the other axes."""
        shape = [a.shape[d] if d in whole else n for d, n in enumerate(local.shape)]
        sizes = [shape[d] for d in a.axes] if a.sizes and a.policy == "stretch" else a.sizes
        return operator_named("onnx_resize")(
            local, shape, *floats(a.roi, a.scales), sizes, a.axes, *a.codes, *numbers, False
        )

    def resize(values: Tensor) -> Tensor:
        sharding = sharding_for(values)
        return sharding.onnx_resize(values, a.shape, whole, run) if sharding else run(values)

    is_taken = a.mode == "nearest" or X.dtype in _WEIGHTED_TYPES
    return resize(X) if is_taken else computed(X, False, resize)


_served = entry(Route("onnx_resize", _on_kernels, in_pytorch, REALS, _obstacle))


def onnx_resize(
    X: Tensor, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> Tensor:
    """ONNX's Resize of opset 19, with its attributes' names and defaults, on any 1 to 3 axes."""
    return _served(X, roi, scales, sizes, **attributes)
