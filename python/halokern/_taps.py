"""Our interpolation modes along one axis, in PyTorch's operators, for where PyTorch lacks them.

docs/interpolate.md defines them. A length that is dynamic in a trace stays so.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ._resizes import NEAREST


def is_fixed(length: Any) -> bool:
    """Whether a length is a number, and not a tracer's or an exporter's variable."""
    from torch.fx.experimental.symbolic_shapes import has_static_value  # slow to import

    return not isinstance(length, Tensor) and has_static_value(length)


def _triangle(distance: Tensor) -> Tensor:
    return (1 - distance).clamp(min=0)


def _keys(a: float) -> Callable[[Tensor], Tensor]:
    def weight(d: Tensor) -> Tensor:
        outer = torch.where(d < 2, a * (d - 1) * (d - 2) * (d - 2), 0)
        return torch.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, outer)

    return weight


def _lanczos(distance: Tensor) -> Tensor:
    angle = torch.pi * distance.clamp(min=1e-100)  # ONNX has no sinc
    return torch.where(distance < 3, 3 * (angle.sin() / angle) * ((angle / 3).sin() / angle), 0)


def _filter(mode: str, antialias: bool) -> tuple[int, Callable[[Tensor], Tensor]]:
    """The radius, and the weight at a distance."""
    if mode == "lanczos":
        return 3, _lanczos
    return (2, _keys(-0.5 if antialias else -0.75)) if mode.endswith("cubic") else (1, _triangle)


def resize_axis(
    input: Tensor,
    axis: int,
    size: Any,
    factor: float | None,
    mode: str,
    align_corners: bool,
    recompute_scale_factor: bool | None,
    antialias: bool,
) -> Tensor:
    inputs = input.size(axis)
    device = input.device if input.is_cuda else torch.device("cpu")  # some others lack float64
    indices = torch.arange(inputs, dtype=torch.float32, device=device)[None, None]
    rule = mode if mode in NEAREST else "nearest"
    picked = F.interpolate(indices, size, factor, rule, None, recompute_scale_factor)[0, 0]
    if mode in NEAREST:
        return input.index_select(axis, picked.to(input.device, torch.int64))

    outputs = picked.size(0)
    o = torch.arange(outputs, dtype=torch.float64, device=device)[:, None]
    zero = o.new_zeros(1)
    fixed_step = None
    if align_corners:
        step = (zero + inputs - 1) / (zero + outputs - 1).clamp(min=1) * (zero + outputs > 1)
    elif factor is None or recompute_scale_factor:
        step = (zero + inputs) / outputs
    else:
        step = zero + (fixed_step := 1 / factor)
    if fixed_step is None and is_fixed(inputs) and is_fixed(outputs):
        fixed_step = inputs / max(1, outputs - align_corners)  # at least the step

    radius, weight_at = _filter(mode, antialias)
    stretch = step.clamp(min=1) if antialias else zero + 1
    position = step * o if align_corners and not antialias else step * (o + 0.5) - 0.5
    taps: int | None = 2 * radius
    if antialias:  # if their number would vary, every input is a tap
        taps = math.ceil(2 * radius * max(1, fixed_step)) + 1 if fixed_step else None

    index = torch.arange(taps or inputs, dtype=torch.float64, device=device)[None]
    if taps:
        index = index + (position - radius * stretch).floor() + 1
    weights = weight_at((index - position).abs() / stretch)
    inside = torch.minimum(index.clamp(min=0), zero + inputs - 1)
    if antialias:
        weights = weights * (index == inside)
        weights = weights / weights.sum(1, keepdim=True)
    weights, inside = weights.to(input.device, input.dtype), inside.to(input.device, torch.int64)

    last = input.dim() - 1
    if not taps:
        output = F.linear(input.transpose(axis, last).contiguous(), weights).transpose(axis, last)
        return output.clone(memory_format=torch.contiguous_format)
    total = input.new_zeros(())
    for tap in range(taps):
        weight = weights[:, tap].reshape(-1, *[1] * (last - axis))
        values = input.index_select(axis, inside[:, tap])
        total = total + torch.where(weight == 0, 0, values) * weight
    return total
