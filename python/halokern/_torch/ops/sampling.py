"""Sampling. Its node keeps the input and the positions."""

import math
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.autograd import Function

from ..._arguments.sampling import read_options, read_size
from ..._generated import arguments
from ..._generated.options import COORDINATE_SYSTEMS, PADDING_MODES, SAMPLING_MODES
from ..._native.errors import Refusal
from ..._native.results import has_channels_last
from .. import support
from ..portable import sampling as portable
from ..rule import count_handed_over, in_pytorch
from ..support import REALS, is_eager, is_transformed, refuse_near_limits, sharding_for
from .kernels import kernel
from .library import define, operator_named
from .nodes import recorder

# No sampling within these meets a limit of docs/api.md.
_SAFE_LENGTH, _SAFE_POINTS = 1 << 24, 1 << 28


class _Node(Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, positions: Tensor, step: Any) -> Tensor:
        output, ctx.rule = step
        ctx.kept = input, positions
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (sampler, options), (input, positions) = ctx.rule, ctx.saved_tensors
        needed = ctx.needs_input_grad[:2]
        if is_grad_enabled() or is_transformed():
            return *sampler.gradients_in_pytorch(grad, input, positions, needed, options), None
        found = sampler.gradients(grad, input, positions, _is_last(input), *needed, *options)
        return found[0] if needed[0] else None, found[1] if needed[1] else None, None


class _Sampler:
    def __init__(self, name: str) -> None:
        self.name, self.kernel, self.gradients = name, kernel(name), kernel(f"{name}_backward")
        self.record, self.is_affine = recorder(_Node, name), name == "warp_affine"
        define(name, self.forward)

    def forward(self, input: Tensor, positions: Tensor, is_last: bool, *rest: Any) -> Tensor:
        output = self.kernel(input, positions, is_last, *rest)
        is_wanted = is_grad_enabled() and (input.requires_grad or positions.requires_grad)
        if is_wanted and input.is_floating_point():
            self.record(input, positions, (output, (self, rest[self.is_affine :])))
        return output

    def gradients_in_pytorch(
        self, grad: Tensor, input: Tensor, positions: Tensor, needed: Any, options: Any
    ) -> list[Tensor | None]:
        """For a backward pass that builds a graph, or that runs under a transform."""
        count_handed_over(self.name, "a second derivative")
        mode, padding, align_corners, coordinates = (*options, 0)[:4]
        names = SAMPLING_MODES[mode], PADDING_MODES[padding]
        builds_graph = is_grad_enabled()
        with torch.enable_grad():
            # A view stands for each, as one may depend on the other.
            input, grid = operands = input.view_as(input), positions.view_as(positions)
            if self.is_affine:
                grid = portable.affine_grid(grid, grad.shape[2:], bool(align_corners))
            given: Any = input, grid, *names, align_corners, COORDINATE_SYSTEMS[coordinates]
            output = in_pytorch(portable.by_gathering, (arguments.GridSample(*given),), {})
        wanted = [each for each, is_needed in zip(operands, needed, strict=True) if is_needed]
        found = iter(torch.autograd.grad(output, wanted, grad, create_graph=builds_graph))
        return [next(found) if is_needed else None for is_needed in needed]


for _name in ("grid_sample", "warp_affine"):
    _Sampler(_name)


def unsupported(*given: Any, **named: Any) -> str | None:
    for each in (*given, *named.values()):
        if isinstance(each, Tensor) and (
            reason := "a DTensor" if sharding_for(each) else support.unsupported(each, REALS)
        ):
            return reason
    return None


def _is_last(input: Tensor) -> bool:
    return bool(has_channels_last(input.shape, input.stride()))


def _refuse_while_compiling(input: Tensor, positions: Tensor, size: Any, mode: str) -> None:
    """A compiled graph cannot hand a call over, so one that might be refused stays out of it."""
    portable.check_input(input, mode)
    spans = (
        sum(step * (n - 1) for n, step in zip(each.shape[1:], each.stride()[1:], strict=True))
        for each in (input, positions)
    )
    refuse_near_limits(input, (*input.shape[:2], *size), *spans)
    if math.prod(size) > _SAFE_POINTS or any(n > _SAFE_LENGTH for n in (*input.shape[2:], *size)):
        raise Refusal("halokern: a compiled sampling is near a limit")


def grid_sample(a: arguments.GridSample, keeps_layout: bool = True) -> Tensor:
    input, options = a.input, read_options(a)
    grid = portable.read_positions(input, "grid", a.grid)
    if not is_eager(input):
        _refuse_while_compiling(input, grid, grid.shape[1:-1], a.mode)
    return operator_named("grid_sample")(input, grid, keeps_layout and _is_last(input), *options)


def warp_affine(a: arguments.WarpAffine) -> Tensor:
    input, options = a.input, read_options(a)
    theta, size = portable.read_positions(input, "theta", a.theta), read_size(input.shape, a.size)
    if not is_eager(input):
        _refuse_while_compiling(input, theta, size, a.mode)
    return operator_named("warp_affine")(input, theta, _is_last(input), size, *options)
