"""The gradient kernels, with derivatives of their own for when a backward pass builds a graph."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from ..rule import count_handed_over, in_pytorch
from ..support import is_transformed
from .kernels import kernel

Derivatives = Sequence[Tensor | None]


def widened(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


class Gradient:
    """A kernel that takes `grad`, in which it is linear, and then what the forward kept."""

    def __init__(self, name: str) -> None:
        self.name, self.kernel = name, kernel(name)
        self.anchor: Tensor | None = None

    def anchored(self, anchor: Tensor) -> "Gradient":
        """With a tensor that stands in the graph for an input that was not kept."""
        gradient = copy.copy(self)
        gradient.anchor = anchor
        return gradient

    def __call__(self, grad: Tensor, *kept: Any) -> Tensor:
        if is_grad_enabled() or is_transformed():
            return _Linear.apply(self, self.anchor, grad, *kept)
        return self.kernel(grad, *kept)

    def remember(self, grad: Tensor) -> Any:
        """What `derivatives` needs of `grad`."""
        return grad

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        """Those of the first few arguments, given the gradient `outer` of the result."""
        raise NotImplementedError(f"{self.name} has no derivative of its own")


class Flat(Gradient):
    """grad times a slope that is constant between kinks."""

    def remember(self, grad: Tensor) -> None:
        return None

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        return self(outer, *kept), torch.zeros_like(kept[0]) if needed[1] else None


class Curved(Gradient):
    """grad times a slope, whose own slope is `curvature`."""

    def __init__(self, name: str, curvature: Callable[..., Tensor]) -> None:
        super().__init__(name)
        self.curvature = curvature

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        saved, *options = kept
        return (
            self(outer, *kept) if needed[0] else None,
            self.curvature(widened(saved), *options) * outer * grad if needed[1] else None,
        )


class ThroughPyTorch(Gradient):
    """PyTorch's operators give its derivatives, from their form of the `forward`. That takes what
    was kept, of which the first is the input."""

    def __init__(self, name: str, forward: Callable[..., Tensor]) -> None:
        super().__init__(name)
        self.forward = forward

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        count_handed_over(self.name.partition("_backward")[0], "a second derivative")
        builds_graph = is_grad_enabled()
        with torch.enable_grad():
            g, x = (
                t.view_as(t) if t.requires_grad else t.detach().requires_grad_()
                for t in (grad, kept[0])
            )
            y = in_pytorch(self.forward, (x, *kept[1:]), {})
            first = torch.autograd.grad(y, x, g, create_graph=True)
            return torch.autograd.grad(first, (g, x), outer, create_graph=builds_graph)


class _Linear(torch.autograd.Function):
    """Runs a Gradient. A transform can reach only `grad`, as the forward ran outside it."""

    @staticmethod
    def forward(gradient: Gradient, anchor: Tensor | None, *arguments: Any) -> Tensor:
        return gradient.kernel(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
        ctx.gradient, _, grad, *kept = inputs
        items = ctx.gradient.remember(grad), *kept
        tensors = [item if isinstance(item, Tensor) else None for item in items]
        ctx.others = [None if isinstance(item, Tensor) else item for item in items]
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    @staticmethod
    def recall(ctx: Any) -> list[Any]:
        return [b if a is None else a for a, b in zip(ctx.saved_tensors, ctx.others, strict=True)]

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> Any:
        anchor, arguments = ctx.gradient.anchor, _Linear.recall(ctx)
        leading = ctx.gradient.derivatives(ctx.needs_input_grad[2:], outer, *arguments)
        rest = [None] * (len(arguments) - len(leading))
        return None, torch.zeros_like(anchor) if ctx.needs_input_grad[1] else None, *leading, *rest

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Tensor:
        return ctx.gradient(tangents[2], *_Linear.recall(ctx)[1:])

    @staticmethod
    def vmap(_: Any, axes: Any, gradient: Gradient, anchor: Any, grad: Tensor, *kept: Any) -> Any:
        return torch.stack([gradient(g, *kept) for g in grad.unbind(axes[2])]), 0
