"""Strides that follow from a shape and an order of axes."""

from collections.abc import Sequence

from torch import Tensor


def strides_in_order_of(tensor: Tensor, shape: Sequence[int]) -> tuple[int, ...]:
    """Those of a dense tensor of this shape, with its axes in the order that `tensor` has them."""
    strides, step = [0] * len(shape), 1
    for axis in sorted(range(len(shape)), key=lambda axis: (tensor.stride(axis), -axis)):
        strides[axis], step = step, step * shape[axis]
    return tuple(strides)
