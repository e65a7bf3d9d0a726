"""Prints the host time of small calls, without autograd and as a step, beside PyTorch's own."""

import time
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F

import halokern.functional as H

CALLS: dict[str, Callable[..., Any]] = {
    "leaky_relu": lambda f, x: f.leaky_relu(x, 0.1),
    "leaky_relu in place": lambda f, x: f.leaky_relu(x, 0.1, True),
    "hardtanh": lambda f, x: f.hardtanh(x),
    "rrelu, training": lambda f, x: f.rrelu(x, training=True),
    "gelu": lambda f, x: f.gelu(x),
    "bce": lambda f, x: f.binary_cross_entropy(x, x),
    "bce with logits": lambda f, x: f.binary_cross_entropy_with_logits(x, x),
    "nearest": lambda f, x: f.interpolate(x, (20, 20)),
    "bilinear": lambda f, x: f.interpolate(x, (20, 20), mode="bilinear"),
}


def microseconds(call: Callable[[], Any], device: str) -> float:
    """The best of many rounds, each too short to fill the GPU's queue."""
    rounds = []
    for _ in range(30):
        if device == "cuda":
            torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            call()
        rounds.append(time.perf_counter() - start)
    return min(rounds) * 1e4


def plain(call: Callable[..., Any], module: ModuleType, x: torch.Tensor) -> Callable[[], Any]:
    return partial(call, module, x)


def step(call: Callable[..., Any], module: ModuleType, x: torch.Tensor) -> Callable[[], Any]:
    leaf = x.detach().requires_grad_()
    grad = torch.ones_like(call(module, x))
    # The clone lets a call work in place.
    return lambda: torch.autograd.grad(call(module, leaf.clone()), leaf, grad)


def main() -> None:
    print(f"{'':28}{'without autograd':>25}{'forward and backward':>25}")
    print(f"{'microseconds a call':28}" + 2 * f"{'halokern':>9}{'PyTorch':>9}{'ratio':>7}")
    for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
        for name, call in CALLS.items():
            row = f"{device:5}{name:23}"
            for form in (plain, step):
                x = torch.rand(1, 4, 16, 16, device=device) - (0.5 if "rrelu" in name else 0)
                ours, theirs = (microseconds(form(call, module, x), device) for module in (H, F))
                row += f"{ours:9.1f}{theirs:9.1f}{ours / theirs:7.2f}"
            print(row)


if __name__ == "__main__":
    main()
