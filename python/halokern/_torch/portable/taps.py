"""Our interpolation modes along one axis, in PyTorch's operators, for where PyTorch lacks them.

docs/interpolate.md defines them. A length that is dynamic in a trace stays so.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._arguments.resizes import NEAREST
from ..._arguments.values import limits_of
from ..support import WIDE_UNSIGNED, is_fixed

# The radius, and the weight at a distance.
Filter = tuple[int, Callable[[Tensor], Tensor]]


def always_holds(test: Any) -> bool:
    """Whether a test of lengths is true for all that an exporter allows."""
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return not isinstance(test, Tensor) and statically_known_true(test)


def triangle(distance: Tensor) -> Tensor:
    return (1 - distance).clamp(min=0)


def keys(a: float) -> Callable[[Tensor], Tensor]:
    def weight(d: Tensor) -> Tensor:
        outer = torch.where(d < 2, a * (d - 1) * (d - 2) * (d - 2), 0)
        return torch.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, outer)

    return weight


def _lanczos(distance: Tensor) -> Tensor:
    angle = torch.pi * distance.clamp(min=1e-100)  # ONNX has no sinc
    return torch.where(distance < 3, 3 * (angle.sin() / angle) * ((angle / 3).sin() / angle), 0)


def _filter(mode: str, antialias: bool) -> Filter:
    if mode == "lanczos":
        return 3, _lanczos
    return (2, keys(-0.5 if antialias else -0.75)) if mode.endswith("cubic") else (1, triangle)


def counting(input: Tensor, count: Any, dtype: torch.dtype = torch.float64) -> Tensor:
    """0 to count - 1, on the CPU unless the input is on CUDA: some other devices lack float64."""
    return torch.arange(count, dtype=dtype, device=input.device if input.is_cuda else "cpu")


def pick(input: Tensor, axis: int, indices: Tensor) -> Tensor:
    inside = torch.minimum(indices.clamp(min=0), indices.new_zeros(1) + input.size(axis) - 1)
    return input.index_select(axis, inside.to(input.device, torch.int64))


def weigh(
    input: Tensor,
    axis: int,
    position: Tensor,
    filter: Filter,
    stretch: Tensor,
    most_stretch: float,
    cuts_off: bool,
) -> Tensor:
    """The taps round each position, over their sum. Those past an edge are cut off, or else repeat
    it. Where `most_stretch` is 0 for unknown, everything that a tap might reach is one."""
    radius, weight_at = filter
    inputs, position, last = input.size(axis), position[:, None], input.dim() - 1
    taps = math.ceil(2 * radius * most_stretch) + (most_stretch > 1)
    margin = 0 if cuts_off else 2 * radius * inputs
    if taps:
        index = counting(input, taps) + (position - radius * stretch).floor() + 1
    else:
        index = counting(input, inputs + 2 * margin)[None] - margin
    weights = weight_at((index - position).abs() / stretch)
    if cuts_off:
        weights = weights * (index >= 0) * (index < index.new_zeros(1) + inputs)
    weights = (weights / weights.sum(1, keepdim=True)).to(input.device, input.dtype)

    if not taps:
        rows = (input if cuts_off else pick(input, axis, index[0])).transpose(axis, last)
        output = F.linear(rows.contiguous(), weights).transpose(axis, last)
        return output.clone(memory_format=torch.contiguous_format)
    total = input.new_zeros(())
    for tap in range(taps):
        weight = weights[:, tap].reshape(-1, *[1] * (last - axis))
        total = total + torch.where(weight == 0, 0, pick(input, axis, index[:, tap])) * weight
    return total


def resize_axis(
    input: Tensor,
    axis: int,
    size: Any,
    factor: float | None,
    mode: str,
    align_corners: bool,
    recompute_scale_factor: bool | None,
    antialias: bool,
    window: tuple[float, float] | None,
) -> Tensor:
    inputs = input.size(axis)
    if mode == "area":
        rows = input.movedim(axis, -1)
        means = F.interpolate(rows.flatten(1, -2), size, factor, mode, None, recompute_scale_factor)
        return means.unflatten(1, rows.shape[1:-1]).movedim(-1, axis).contiguous()

    indices = counting(input, inputs, torch.float32)[None, None]
    rule = mode if mode in NEAREST else "nearest"
    picked = F.interpolate(indices, size, factor, rule, None, recompute_scale_factor)[0, 0]
    if mode in NEAREST and window is None:
        return input.index_select(axis, picked.to(input.device, torch.int64))

    outputs = picked.size(0)
    o = counting(input, outputs)
    zero = o.new_zeros(1)
    start, stop = window or (0, inputs)
    fixed_step = None
    if align_corners:
        step = (zero + inputs - 1) / (zero + outputs - 1).clamp(min=1) * (zero + outputs > 1)
    elif factor is None or recompute_scale_factor:
        step = (zero + stop - start) / (zero + outputs)
    else:
        step = zero + (fixed_step := 1 / factor)
    if mode in NEAREST:
        return pick(input, axis, (start + step * (o + 0.5 * (mode != "nearest"))).floor())

    if fixed_step is None and is_fixed(stop) and is_fixed(outputs):
        fixed_step = (stop - start) / max(1, outputs - align_corners)  # at least the step
    position = step * o if align_corners and not antialias else start + step * (o + 0.5) - 0.5
    if not antialias:
        return weigh(input, axis, position, _filter(mode, False), zero + 1, 1, cuts_off=False)
    most_stretch = max(1, fixed_step) if fixed_step else 0
    filter = _filter(mode, True)
    return weigh(input, axis, position, filter, step.clamp(min=1), most_stretch, cuts_off=True)


def computed(input: Tensor, picks: bool, resize: Callable[[Tensor], Tensor]) -> Tensor:
    """Runs `resize` in the compute type, unless it only picks, and rounds its result once."""
    dtype = input.dtype
    if picks:  # few of PyTorch's operators take the wider unsigned types
        return resize(input.long() if dtype in WIDE_UNSIGNED else input).to(dtype)
    if dtype.is_floating_point:
        return resize(input.to(torch.promote_types(dtype, torch.float32))).to(dtype)
    output = resize(input.to(torch.float32 if dtype == torch.uint8 else torch.float64))
    return output.round().clamp(*limits_of(str(dtype).removeprefix("torch."))).to(dtype)
