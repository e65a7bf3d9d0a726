"""The norms with their activations and residuals, as a model has them in PyTorch's operators."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import halokern.functional as H

Case = dict[str, Any]
OPERATORS = ("group_norm", "instance_norm", "batch_norm")
_ELEMENTS_ON_THE_CPU, _ELEMENTS_CHECKED = 1 << 25, 1 << 26


def for_the_cpu(case: Case) -> Case:
    """Its batch, and then its first spatial axis, are cut until it fits a small machine."""
    shape = [*case["shape"]]
    for axis in (0, 2):
        shape[axis] = math.ceil(shape[axis] / math.ceil(math.prod(shape) / _ELEMENTS_ON_THE_CPU))
    return case | {"shape": shape}


def operands_beside(case: Case, x: Tensor) -> list[Tensor]:
    """The weight, the bias, the running statistics and any residual. PyTorch's group norm needs
    parameters of the input's type, and the others have autocast's."""
    dtype = x.dtype if case["op"] == "group_norm" else torch.promote_types(x.dtype, torch.float32)
    vectors = [torch.rand(x.size(1), dtype=dtype, device=x.device) + 0.5 for _ in range(4)]
    residual = [torch.randn_like(x).requires_grad_()] if case["args"].get("residual") else []
    return [*(each.requires_grad_(i < 2) for i, each in enumerate(vectors)), *residual]


def floor_bytes(case: Case, x: Tensor) -> tuple[int, int]:
    """Of each direction."""
    more = int(case["args"].get("residual", False))
    return (3 + more) * x.nbytes, (5 + more) * x.nbytes


def _norm(case: Case, module: ModuleType, x: Tensor, *vectors: Tensor, **fused: Any) -> Tensor:
    weight, bias, *running = vectors
    if case["op"] == "group_norm":
        return module.group_norm(x, case["args"]["num_groups"], weight, bias, **fused)
    if case["op"] == "instance_norm":
        return module.instance_norm(x, weight=weight, bias=bias, **fused)
    return module.batch_norm(
        x, *running, weight, bias, case["args"].get("training", False), **fused
    )


def ours(case: Case) -> Callable[..., Tensor]:
    def function(*inputs: Tensor) -> Tensor:
        residual = inputs[5] if len(inputs) > 5 else None
        return _norm(
            case, H, *inputs[:5], activation=case["args"].get("activation"), residual=residual
        )

    return function


def activated(case: Case, y: Tensor, *residual: Tensor) -> Tensor:
    """In place, as models have it."""
    y = y.add_(*residual) if residual else y
    name = case["args"].get("activation", "none")
    options = {"inplace": True} if "relu" in name else {}
    return y if name == "none" else getattr(F, name)(y, **options)


def theirs(case: Case) -> Callable[..., Tensor]:
    return lambda *inputs: activated(case, _norm(case, F, *inputs[:5]), *inputs[5:])


def check(case: Case, inputs: list[Tensor]) -> None:
    """Compares the result and the gradients with PyTorch's in float64, on the last channels."""
    channels, x = inputs[0].size(1), inputs[0]
    group = channels // case["args"].get("num_groups", channels)
    kept = group * max(1, min(_ELEMENTS_CHECKED * channels // x.numel(), channels) // group)

    def part(tensor: Tensor) -> Tensor:
        last = tensor[-kept:] if tensor.dim() == 1 else tensor[:, -kept:]
        return last.detach().to(torch.float64, memory_format=torch.contiguous_format, copy=True)

    wide = [part(each).requires_grad_(each.requires_grad) for each in inputs]
    expected = theirs(case | {"args": case["args"] | {"num_groups": kept // group}})(*wide)
    y, g = ours(case)(*inputs), torch.rand_like(x)
    # Rounding may move a few elements across the activation's kink.
    g[:, -kept:].masked_fill_((part(y) > 0) != (expected > 0), 0)
    found = torch.autograd.grad(y, [each for each in inputs if each.requires_grad], g)
    wanted = torch.autograd.grad(expected, [each for each in wide if each.requires_grad], part(g))
    for actual, exact in zip((y, *found), (expected, *wanted), strict=True):
        error = (part(actual) - exact).norm() / exact.norm()
        assert error < max(torch.finfo(x.dtype).eps, 1e-3), case["name"]
