"""Autograd for the in-place activations, which keep only their mask, result or noise."""

from typing import Any

import torch
from torch import Tensor

from ._derivatives import for_gradient
from ._ops import no_grad_ops


def check_writable(input: Tensor) -> None:
    """Raises before the write what autograd would raise after it."""
    base = input._base if input._base is not None else input
    if base.is_leaf and base.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            "a leaf Variable that requires grad is being used in an in-place operation."
        )


class FromMask(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, name: str, *options: Any) -> Tensor:
        ctx.save_for_backward(getattr(no_grad_ops, f"{name}_with_mask_").default(input, *options))
        ctx.mark_dirty(input)
        ctx.name, ctx.options = f"{name}_backward_from_mask", (input.stride(), *options)
        return input

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        backward = getattr(for_gradient(grad), ctx.name).default
        unused = [None] * (len(ctx.needs_input_grad) - 1)
        return backward(grad, *ctx.saved_tensors, *ctx.options), *unused


class FromResult(FromMask):
    @staticmethod
    def forward(ctx: Any, input: Tensor, name: str, *options: Any) -> Tensor:
        getattr(no_grad_ops, f"{name}_").default(input, *options)
        ctx.mark_dirty(input)
        ctx.save_for_backward(input)
        ctx.name, ctx.options = f"{name}_backward_from_result", options
        return input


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
