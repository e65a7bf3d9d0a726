"""The smooth activations' second derivatives, in PyTorch's operators.

They are products of sigmoids, which keep their relative accuracy in both tails, where 1 - tanh(x)^2
would cancel. An input is clamped where its factor has long been 0, so that infinity gives 0 too.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, sigmoid, tanh, where


def _bell(x: Tensor) -> Tensor:
    """The slope of sigmoid."""
    return sigmoid(x) * sigmoid(-x)


def _sech_squared(x: Tensor) -> Tensor:
    return 4 * _bell(2 * x)


def _silu(x: Tensor) -> Tensor:
    x = x.clamp(-1000, 1000)
    return _bell(x) * (2 - x * tanh(x / 2))


def _gelu(x: Tensor) -> Tensor:
    square = x.clamp(-100, 100) ** 2
    return torch.exp(-square / 2) * (2 - square) / math.sqrt(2 * math.pi)


def _gelu_tanh(x: Tensor) -> Tensor:
    """The function is x * sigmoid(u)."""
    x, k, c = x.clamp(-100, 100), math.sqrt(8 / math.pi), 0.044715
    u, du, ddu = k * (x + c * x**3), k * (1 + 3 * c * x**2), 6 * k * c * x
    return _bell(u) * (2 * du + x * (ddu - du**2 * tanh(u / 2)))


def _mish(x: Tensor) -> Tensor:
    x = x.clamp(-1000, 1000)
    soft = torch.logaddexp(x, torch.zeros_like(x))
    return _sech_squared(soft) * sigmoid(x) * (2 + x * (sigmoid(-x) - 2 * tanh(soft) * sigmoid(x)))


# By gradient kernel: the derivative of its slope by what it reads.
CURVATURES: dict[str, Callable[..., Tensor]] = {
    "hardswish_backward": lambda x: (x.abs() < 3).to(x.dtype) / 3,
    "elu_backward": lambda x, alpha: where(x > 0, 0, alpha * torch.exp(x.clamp(max=0))),
    "sigmoid_backward": lambda x: -_bell(x) * tanh(x / 2),
    "tanh_backward": lambda x: -2 * _sech_squared(x) * tanh(x),
    "softplus_backward": lambda x, beta, limit: where(beta * x > limit, 0, beta * _bell(beta * x)),
    "silu_backward": _silu,
    "gelu_backward": _gelu,
    "gelu_tanh_backward": _gelu_tanh,
    "mish_backward": _mish,
    "elu_backward_from_result": lambda y, alpha: (y <= 0).to(y.dtype),
    "sigmoid_backward_from_result": lambda y: 1 - 2 * y,
    "tanh_backward_from_result": lambda y: -2 * y,
}
