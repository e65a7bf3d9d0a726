"""Adaptive pooling, which is a resize."""

from functools import partial
from typing import Any

from torch import Tensor

from ..._arguments.pooling import pooled_size
from ..rule import Function
from .interpolate import resize, resize_unsupported

POOLS = tuple(f"adaptive_avg_pool{rank}d" for rank in (1, 2, 3))


def unsupported(input: Tensor, output_size: Any = None) -> str | None:
    return resize_unsupported(input, output_size, None, "area")


def pool_by(interpolate: Function, rank: int, input: Tensor, output_size: Any) -> Tensor:
    """`interpolate` takes a batch and its sizes."""
    size = pooled_size(input.shape, output_size, rank)
    if input.dim() == rank + 2:
        return interpolate(input, size)
    return interpolate(input.unsqueeze(0), size).squeeze(0)


def _by_area(input: Tensor, size: Any) -> Tensor:
    return resize(input, size, None, "area", None, None, False, None)


def _pool(rank: int, a: Any) -> Tensor:
    return pool_by(_by_area, rank, a.input, a.output_size)


adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = (
    partial(_pool, rank) for rank in (1, 2, 3)
)
