"""Autograd for the in-place activations, which keep only their result or their noise."""

from typing import Any

import torch
from torch import Tensor

from ._ops import for_gradient, no_grad_ops


def check_writable(input: Tensor) -> None:
    """Raises before the write what autograd would raise after it."""
    base = input._base if input._base is not None else input
    if base.is_leaf and base.requires_grad:
        raise RuntimeError(
            "a leaf Variable that requires grad is being used in an in-place operation."
        )


class FromResult(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, name: str, *options: float) -> Tensor:
        getattr(no_grad_ops, f"{name}_").default(input, *options)
        ctx.mark_dirty(input)
        ctx.save_for_backward(input)
        ctx.name, ctx.options = name, options
        return input

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        backward = getattr(for_gradient(grad), f"{ctx.name}_backward").default
        return (
            backward(grad, *ctx.saved_tensors, *ctx.options, True),
            None,
            *[None] * len(ctx.options),
        )


class FromNoise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, noise: list[Tensor], *options: Any) -> Tensor:
        # The noise leaves through a list, as a function that writes to a view may have one output.
        noise.append(no_grad_ops.rrelu_.default(input, *options))
        ctx.mark_dirty(input)
        ctx.save_for_backward(*noise)
        return input

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        return for_gradient(grad).rrelu_backward.default(grad, *ctx.saved_tensors), *[None] * 4
