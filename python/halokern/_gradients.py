"""The gradient kernels, with derivatives of their own for when a backward pass builds a graph."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from ._kernels import MEAN, NONE, kernel
from ._obstacles import is_transformed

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
        return None

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        """Those of the first few arguments, given the gradient `outer` of the result."""
        raise NotImplementedError(f"{self.name} has no derivative of its own")


class Flat(Gradient):
    """grad times a slope that is constant between kinks."""

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        return self(outer, *kept), torch.zeros_like(kept[0]) if needed[1] else None


class Curved(Gradient):
    """grad times a slope, whose own slope is `curvature`."""

    def __init__(self, name: str, curvature: Callable[..., Tensor]) -> None:
        super().__init__(name)
        self.curvature = curvature

    def remember(self, grad: Tensor) -> Tensor:
        return grad

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        saved, *options = kept
        return (
            self(outer, *kept) if needed[0] else None,
            self.curvature(widened(saved), *options) * outer * grad if needed[1] else None,
        )


class Transposed(Gradient):
    """A resize in either direction, which takes the sizes of its result first and whether it is the
    backward last. The derivative of each is the other."""

    first_sized_axis = 2

    def remember(self, grad: Tensor) -> torch.Size:
        return grad.shape[self.first_sized_axis :]

    def transposed(self, sizes: Sequence[int], *options: Any) -> tuple[Any, ...]:
        return sizes, *options[:-1], not options[-1]

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        return (self(outer, *self.transposed(list(grad), *kept[1:])),)


class OfOnnxResize(Transposed):
    first_sized_axis = 0

    def transposed(self, sizes: Sequence[int], *options: Any) -> tuple[Any, ...]:
        """The extrapolation value is a constant, and so is in no derivative."""
        return sizes, *options[:-2], 0.0, not options[-1]


class OfLoss(Gradient):
    """The gradient of binary cross entropy, for its input or its target."""

    def remember(self, grad: Tensor) -> Tensor:
        return grad

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        *operands, logits, reduction, of_target = kept
        x, t, weight, pos_weight = (None if item is None else widened(item) for item in operands)
        assert x is not None and t is not None
        outer = widened(outer) / x.numel() if reduction == MEAN else widened(outer)
        of_grad = self(outer, x, t, weight, pos_weight, logits, NONE, of_target)
        of_grad = of_grad if reduction == NONE else of_grad.sum()

        # The loss's second derivatives by x twice, and by x and t. That by t twice is 0.
        if logits:
            p = 1 if pos_weight is None else pos_weight
            rising, falling = torch.sigmoid(x), torch.sigmoid(-x)
            twice, mixed = (1 - t + p * t) * rising * falling, -(rising + p * falling)
        else:
            twice = t / x.clamp(min=1e-12) ** 2 + (1 - t) / (1 - x).clamp(min=1e-12) ** 2
            mixed = -1 / (x * (1 - x)).clamp(min=1e-12)
        factor = outer * grad if weight is None else outer * grad * weight
        if of_target:
            return of_grad, factor * mixed, torch.zeros_like(t)
        return of_grad, factor * twice, factor * mixed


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
