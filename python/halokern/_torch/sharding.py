"""Sharding rules for DTensor. Each runs the operator on the local shards, which may be uneven."""

import math
from collections.abc import Callable, Container, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import (
    DTensor,
    Partial,
    Placement,
    Replicate,
    Shard,
    distribute_tensor,
)

from .._generated.options import REDUCTIONS
from .strides import strides_in_order_of

NONE, SUM, MEAN = map(REDUCTIONS.index, ("none", "sum", "mean"))


def _keeping(placements: Sequence[Placement], allowed: Callable[[int], bool]) -> list[Placement]:
    """Partial sums, and shards of the other axes, become replicas."""
    return [p if type(p) is Shard and allowed(p.dim) else Replicate() for p in placements]


def _local(tensor: Tensor, model: DTensor, placements: Sequence[Placement]) -> Tensor:
    if not isinstance(tensor, DTensor):
        tensor = DTensor.from_local(tensor, model.device_mesh, [Replicate()] * len(placements))
    return tensor.redistribute(model.device_mesh, placements).to_local()


def _joined(
    local: Tensor, model: DTensor, placements: Sequence[Placement], shape: Sequence[int]
) -> DTensor:
    strides = strides_in_order_of(local, shape)
    return DTensor.from_local(
        local, model.device_mesh, placements, shape=torch.Size(shape), stride=strides
    )


def on_shards(
    input: Any, shape: Sequence[int], whole: Container[int], call: Callable[[Tensor], Tensor]
) -> Tensor:
    """For a call whose result has this shape, and which needs all of the axes in `whole`."""
    placements = _keeping(input.placements, lambda axis: axis not in whole)
    return _joined(call(_local(input, input, placements)), input, placements, shape)


def rrelu(
    operator: Callable[..., Any], input: Any, state: Tensor | None, lower: float, upper: float
) -> tuple[Tensor, Tensor]:
    """Each shard draws the noise that one process would, from the first rank's generator."""
    mesh = input.device_mesh
    placements = _keeping(input.placements, lambda axis: axis == 0 or state is None)
    first_row = 0
    if state is not None:
        state = distribute_tensor(state, mesh, [Replicate()] * mesh.ndim).to_local()
        rows = input.size(0) if input.dim() > 0 else 1
        for dimension, placement in enumerate(placements):
            if placement.is_shard():  # the rows are split as torch.chunk splits them
                chunk = -(-rows // mesh.size(dimension))
                skipped = min(rows, chunk * mesh.get_local_rank(dimension))
                first_row, rows = first_row + skipped, min(chunk, rows - skipped)

    first_index = first_row * math.prod(input.shape[1:])
    results = operator(_local(input, input, placements), state, lower, upper, first_index)
    output, noise = (_joined(each, input, placements, input.shape) for each in results)
    return output, noise


def loss(
    run: Callable[..., Tensor],
    input: Any,
    target: Tensor,
    factors: Sequence[Tensor | None],
    reduction: int,
    dtype: torch.dtype,
) -> Tensor:
    """`run` takes the arguments that follow it here."""
    placements = _keeping(input.placements, lambda _: True)

    def local_factor(factor: Tensor | None) -> Tensor | None:
        if factor is None:
            return None
        aligned = factor.reshape([1] * (input.dim() - factor.dim()) + list(factor.shape))
        return _local(aligned, input, _keeping(placements, lambda axis: aligned.size(axis) > 1))

    local = (_local(each, input, placements) for each in (input, target))
    operands = *local, [local_factor(factor) for factor in factors]
    if reduction == NONE:
        return _joined(run(*operands, NONE, dtype), input, placements, input.shape)

    # A mean of means would weigh uneven shards wrongly, and a 16-bit sum could overflow.
    total = run(*operands, SUM, torch.promote_types(dtype, torch.float32))
    partial = [Partial() if p.is_shard() else p for p in placements]
    total = DTensor.from_local(total, input.device_mesh, partial).redistribute(
        placements=[Replicate()] * len(partial)
    )
    total = total / input.numel() if reduction == MEAN else total
    return total.to(dtype)
