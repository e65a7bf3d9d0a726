"""The nodes that put a kernel's result into autograd's graph.

The kernel runs first, so that a refusal leaves no trace. A node is then given the result, and what
its gradient needs, in one tuple, the `step`: autograd would take a bare tensor for an input.
A result that is the input itself was written in place.

A small call spends most of its time here, where each call of a Python function costs a fifth of
what the kernel does. So a forward sets the fields that internals.py gives its context, and a
backward calls its kernel directly if it can.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor, is_grad_enabled
from torch.autograd import Function

from ..internals import EMPTY, quick_apply, version_of
from .kernels import is_plain


def recorder(node: type[Function], operator: str) -> Callable[..., Any]:
    """The `apply` of a node that bears the operator's name."""
    return quick_apply(type(f"halokern::{operator}", (node,), {}))


def _as_it_is(tensor: Tensor) -> Tensor:
    return tensor


def _saved_unchecked(ctx: Any) -> tuple[Tensor, ...]:
    """The saved tensors, even if they have been changed in place since."""
    try:
        return ctx.saved_tensors
    except RuntimeError:
        for saved in ctx.kept_as_stored:  # with hooks, autograd checks no version
            saved.register_hooks(_as_it_is, _as_it_is)
        return ctx.saved_tensors


class FromSaved(Function):
    """The gradient reads the tensors that the step names."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, step: Any) -> Tensor:
        output, ctx.kept, ctx.rule = step
        if output is input:
            ctx.written = (input,)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        gradient, options = ctx.rule
        if is_plain(grad) and not is_grad_enabled():
            gradient = gradient.kernel
        return gradient(grad, *ctx.saved_tensors, *options), None


class FromRecord(Function):
    """The gradient reads a mask or noise, and nothing that depends on the input in the graph.

    A second derivative must be zeros nonetheless, and reaches the input through an empty output.
    """

    @staticmethod
    def forward(ctx: Any, input: Tensor, step: Any) -> tuple[Tensor, Tensor]:
        output, record, ctx.rule = step
        anchor = EMPTY.detach() if type(output) is Tensor else output.new_empty(0)
        ctx.kept, ctx.fills_in_zeros = (record, anchor), False
        if output is input:
            ctx.written = (input,)
        return output, anchor

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, _: Any) -> Any:
        (gradient, options), (record, anchor) = ctx.rule, ctx.saved_tensors
        if grad is None:
            like = ctx.results[0]
            return record.new_zeros(like.shape, dtype=like.dtype), None
        if is_plain(grad) and not is_grad_enabled():
            return gradient.kernel(grad, record, *options), None
        return gradient.anchored(anchor)(grad, record, *options), None


class FromSmallRecord(Function):
    """A quicker FromRecord for small tensors, which holds on to both its record and its result.

    The result is the anchor, of which only the place in the graph matters.
    """

    @staticmethod
    def forward(ctx: Any, input: Tensor, step: Any) -> Tensor:
        output, ctx.record, ctx.rule = step
        ctx.kept = (output,)
        if output is input:
            ctx.written = (input,)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        gradient, options = ctx.rule
        if is_plain(grad) and not is_grad_enabled():
            return gradient.kernel(grad, ctx.record, *options), None
        return gradient.anchored(_saved_unchecked(ctx)[0])(grad, ctx.record, *options), None


class FromEither(Function):
    """The gradient reads the input, which keeps the tails exact, or the result if that changed.

    The input is saved as a second output. Saved as it is, `h += sigmoid(h)` would make a cycle.
    """

    @staticmethod
    def forward(ctx: Any, input: Tensor, step: Any) -> tuple[Tensor, Tensor]:
        output, ctx.rule = step
        ctx.kept = alias, _ = input.detach(), output
        ctx.version, ctx.fills_in_zeros = version_of(alias), False
        return output, alias

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, of_alias: Tensor | None) -> Any:
        if grad is None:
            return of_alias, None
        gradient, of_result = ctx.rule
        saved, result = _saved_unchecked(ctx)
        if version_of(saved) != ctx.version:
            gradient, saved = of_result, result
            if version_of(result) != 0:
                raise RuntimeError(
                    "one of the variables needed for gradient computation has been modified by an "
                    f"inplace operation: {ctx.name()} needs its input or its result as they were"
                )
        if is_plain(grad) and not is_grad_enabled():
            gradient = gradient.kernel
        of_input = gradient(grad, saved)
        return of_input if of_alias is None else of_input + of_alias, None


class FromOperands(Function):
    """A loss, with a gradient for its input and one for its target."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, target: Tensor, step: Any) -> Tensor:
        output, weights, ctx.rule = step
        ctx.kept = input, target, *weights
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (of_input, of_target), reduction = ctx.rule
        kept, needed = ctx.saved_tensors, ctx.needs_input_grad
        return (
            of_input(grad, *kept, reduction) if needed[0] else None,
            of_target(grad, *kept, reduction) if needed[1] else None,
            None,
        )
