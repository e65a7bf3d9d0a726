"""Loads the extension, and tells PyTorch the operators' output shapes and derivatives."""

import ctypes
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

NONE, MEAN, SUM = range(3)

_extension = ctypes.CDLL(str(Path(__file__).with_name("libhalokern_torch.so")))
_extension.halokern_register.restype = ctypes.c_char_p

# A derivative written in Python slows every call of its operator, even one that needs no gradient.
# So each operator has a twin without one.
_NAMESPACES = ("halokern", "halokern_no_grad")
for _namespace in _NAMESPACES:
    if _problem := _extension.halokern_register(_namespace.encode()):
        raise ImportError(_problem.decode())

ops = torch.ops.halokern
no_grad_ops = torch.ops.halokern_no_grad


def _shapes(*names: str) -> Callable[[Callable[..., Any]], None]:
    def register(function: Callable[..., Any]) -> None:
        for namespace in _NAMESPACES:
            for name in names:
                torch.library.register_fake(f"{namespace}::{name}", function)

    return register


@_shapes("leaky_relu", "hardtanh", "rrelu_")
def _like_input(input: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(input)


@_shapes("leaky_relu_", "hardtanh_")
def _nothing(*_: Any) -> None:
    return None


@_shapes("leaky_relu_backward", "hardtanh_backward", "rrelu_backward")
def _like_saved(grad: Tensor, saved: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(saved)


@_shapes("rrelu")
def _output_and_noise(input: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return torch.empty_like(input), torch.empty_like(input)


@_shapes("bce")
def _loss(input: Tensor, target: Tensor, *options: Any) -> Tensor:
    *_, reduction, widen = options
    dtype = torch.float32 if widen else target.dtype
    if reduction == NONE:
        return torch.empty_like(input, dtype=dtype)
    return input.new_empty((), dtype=dtype)


@_shapes("bce_backward")
def _loss_gradient(grad: Tensor, input: Tensor, target: Tensor, *options: Any) -> Tensor:
    return torch.empty_like(target if options[-1] else input)


@_shapes("resample")
def _resampled(input: Tensor, size: Sequence[int], *_: Any) -> Tensor:
    batch, channels = input.shape[:2]
    if not (channels > 1 and input.stride(1) == 1 and input.stride(-1) >= channels):
        return input.new_empty((batch, channels, *size))
    strides = [channels]
    for length in reversed(size):
        strides.insert(0, strides[0] * length)
    return input.new_empty_strided((batch, channels, *size), (strides[0], 1, *strides[1:]))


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


def _piecewise_linear(name: str) -> None:
    backward = f"{name}_backward"

    def gradient(_: Any, grad: Tensor, *kept: Any) -> tuple[Tensor]:
        return (getattr(for_gradient(grad), backward).default(grad, *kept),)

    def second_derivative(
        needed: Sequence[bool], grad: Tensor, saved: Tensor, *options: Any
    ) -> Any:
        return *gradient(needed, grad, saved, *options), torch.zeros_like(saved) if needed[
            1
        ] else None

    _derivative(name, lambda inputs, _: (*inputs, False), gradient)
    _derivative(backward, lambda inputs, _: inputs[1:], second_derivative)


def _times_noise(_: Any, grad: Tensor, noise: Tensor) -> tuple[Tensor]:
    return (for_gradient(grad).rrelu_backward.default(grad, noise),)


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


def _resample_transposed(_: Any, grad: Tensor, *options: Any) -> tuple[Tensor]:
    return (for_gradient(grad).resample.default(grad, *options),)


_piecewise_linear("leaky_relu")
_piecewise_linear("hardtanh")
_derivative("rrelu", lambda _, output: output[1:], _times_noise)
_derivative("rrelu_backward", lambda inputs, _: inputs[1:], _times_noise)
_derivative("bce", lambda inputs, _: inputs[:-1], _loss_gradients)
_derivative("bce_backward", lambda inputs, _: inputs, _loss_second_derivatives)
_derivative("resample", _transposed_options, _resample_transposed)
