"""The operators' first and second derivatives. The second are composed of PyTorch's operators."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ._ops import ACTIVATIONS, FROM_RESULT, MEAN, WITH_MASK, no_grad_ops, ops

aten = torch.ops.aten

# The slope in terms of the result, where it is not constant between kinks.
_SLOPES_OF_RESULTS: dict[str, Callable[..., Tensor]] = {
    "elu": lambda y, alpha: torch.where(y > 0, 1, y + alpha),
    "sigmoid": lambda y: y * (1 - y),
    "tanh": lambda y: 1 - y * y,
}


def _derivative(
    name: str, keep: Callable[..., Sequence[Any]], gradients: Callable[..., Any]
) -> None:
    """`keep(inputs, output)` picks what `gradients(needed, grad, *kept)` needs. That returns the
    gradients of the first few inputs."""

    def setup(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        kept = keep(inputs, output)
        ctx.save_for_backward(*(item if isinstance(item, Tensor) else None for item in kept))
        ctx.others = [None if isinstance(item, Tensor) else item for item in kept]
        if isinstance(output, tuple):
            ctx.mark_non_differentiable(*output[1:])
            ctx.set_materialize_grads(False)

    def backward(ctx: Any, grad: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
        kept = [b if a is None else a for a, b in zip(ctx.saved_tensors, ctx.others, strict=True)]
        leading = () if grad is None else gradients(ctx.needs_input_grad, grad, *kept)
        return (*leading, *[None] * (len(ctx.needs_input_grad) - len(leading)))

    torch.library.register_autograd(f"halokern::{name}", backward, setup_context=setup)


def for_gradient(grad: Tensor) -> Any:
    """The operators for a backward pass, which needs derivatives only if it builds a graph."""
    return ops if torch.is_grad_enabled() or type(grad) is not Tensor else no_grad_ops


def _calling(name: str) -> Callable[..., tuple[Tensor]]:
    return lambda _, grad, *kept: (getattr(for_gradient(grad), name).default(grad, *kept),)


def _slope_of_input(name: str) -> Callable[..., Tensor] | None:
    if name in WITH_MASK or name == "hardsigmoid":
        return None
    function = (
        partial(aten.gelu, approximate="tanh") if name == "gelu_tanh" else getattr(aten, name)
    )
    return torch.func.grad(lambda x, *options: function(x, *options).sum())


def _second_derivative(backward: str, slope: Callable[..., Tensor] | None) -> None:
    """`backward` gives grad * slope(saved). With no slope, that is constant between kinks."""

    def gradients(
        needed: Sequence[bool], outer: Tensor, grad: Tensor | None, saved: Tensor, *options: Any
    ) -> Sequence[Tensor | None]:
        (of_grad,) = _calling(backward)(needed, outer, saved, *options)
        if not needed[1]:
            return (of_grad,)
        if slope is None or grad is None:
            return of_grad, torch.zeros_like(saved)
        wide = saved.to(torch.promote_types(saved.dtype, torch.float32))
        pull_back = torch.func.vjp(lambda x: slope(x, *options), wide)[1]
        return of_grad, pull_back(outer.to(wide.dtype) * grad)[0].to(saved.dtype)

    _derivative(backward, lambda inputs, _: (inputs[0] if slope else None, *inputs[1:]), gradients)


def _loss_gradients(needed: Sequence[bool], grad: Tensor, *inputs: Any) -> list[Tensor | None]:
    if any(needed[2:4]):
        raise RuntimeError("binary cross entropy has no gradient for weight or pos_weight")
    backward = for_gradient(grad).bce_backward.default
    return [
        backward(grad, *inputs, of_target) if needed[of_target] else None
        for of_target in (False, True)
    ]


def _loss_second_derivatives(
    _: Any,
    outer: Tensor,
    grad: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    pos_weight: Tensor | None,
    logits: bool,
    reduction: int,
    of_target: bool,
) -> Sequence[Tensor]:
    """Differentiates the gradient's formula, written in PyTorch's operators."""
    dtype = torch.promote_types(input.dtype, torch.float32)
    p = 1 if pos_weight is None else pos_weight.to(dtype)

    def gradient(g: Tensor, x: Tensor, t: Tensor) -> Tensor:
        g, x, t = g.to(dtype), x.to(dtype), t.to(dtype)
        if logits and of_target:
            log_sigmoid = torch.nn.functional.logsigmoid
            slope = log_sigmoid(-x) - p * log_sigmoid(x)
        elif logits:
            slope = (1 - t) * torch.sigmoid(x) - p * t * torch.sigmoid(-x)
        elif of_target:
            slope = torch.log1p(-x) - torch.log(x)
        else:
            slope = (x - t) / (x * (1 - x)).clamp(min=1e-12)
        slope = slope * (g / x.numel() if reduction == MEAN else g)
        return (slope if weight is None else slope * weight).to(outer.dtype)

    return torch.func.vjp(gradient, grad, input, target)[1](outer)


def _transposed_options(inputs: Sequence[Any], _: Any) -> Sequence[Any]:
    source, _size, *options, backward = inputs
    return list(source.shape[2:]), *options, not backward


for _name in ACTIVATIONS:
    _derivative(_name, lambda inputs, _: inputs, _calling(f"{_name}_backward"))
    _second_derivative(f"{_name}_backward", _slope_of_input(_name))
for _name in FROM_RESULT:
    _second_derivative(f"{_name}_backward_from_result", _SLOPES_OF_RESULTS.get(_name))
for _name in WITH_MASK:
    _from_mask = f"{_name}_backward_from_mask"
    _derivative(
        f"{_name}_with_mask",
        lambda inputs, output: (output[1], output[0].stride(), *inputs[1:]),
        _calling(_from_mask),
    )
    _derivative(_from_mask, lambda inputs, _: inputs[1:], _calling(_from_mask))
_derivative("rrelu", lambda _, output: output[1:], _calling("rrelu_backward"))
_derivative("rrelu_backward", lambda inputs, _: inputs[1:], _calling("rrelu_backward"))
_derivative("bce", lambda inputs, _: inputs[:-1], _loss_gradients)
_derivative("bce_backward", lambda inputs, _: inputs, _loss_second_derivatives)
_derivative("resample", _transposed_options, _calling("resample"))
