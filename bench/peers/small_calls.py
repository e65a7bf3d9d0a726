"""Prints the host time of small calls, without autograd and as a step, beside PyTorch's own."""

from collections.abc import Callable, Sequence
from functools import partial
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from timing import samples, wall_timer

import halokern.functional as H

CALLS: dict[str, Callable[..., Any]] = {
    "leaky_relu": lambda f, x: f.leaky_relu(x, 0.1),
    "relu": lambda f, x: f.relu(x),
    "relu in place": lambda f, x: f.relu(x.clone(), True),
    "sigmoid": lambda f, x: f.sigmoid(x),
    "silu": lambda f, x: f.silu(x),
    "rrelu, training": lambda f, x: f.rrelu(x, training=True),
    "gelu": lambda f, x: f.gelu(x),
    "bce": lambda f, x: f.binary_cross_entropy(x, x.detach()),
    "bce with logits": lambda f, x: f.binary_cross_entropy_with_logits(x, x.detach()),
    "nearest": lambda f, x: f.interpolate(x, (20, 20)),
    "bilinear": lambda f, x: f.interpolate(x, (20, 20), mode="bilinear"),
}


def microseconds(calls: Sequence[Callable[[], Any]], device: str) -> list[float]:
    """The best of many rounds, each too short to fill the GPU's queue. The calls take turns."""
    timers = [wall_timer([call] * 50, device, waits=False) for call in calls]
    return [min(each) / 50 * 1e6 for each in samples(timers, 0.06)]


def plain(call: Callable[..., Any], module: ModuleType, x: torch.Tensor) -> Callable[[], Any]:
    return partial(call, module, x)


def step(call: Callable[..., Any], module: ModuleType, x: torch.Tensor) -> Callable[[], Any]:
    leaf = x.detach().requires_grad_()
    grad = torch.ones_like(call(module, x))
    return lambda: torch.autograd.grad(call(module, leaf), leaf, grad)


def main() -> None:
    print(f"{'':28}{'without autograd':>25}{'forward and backward':>25}")
    print(f"{'microseconds a call':28}" + 2 * f"{'halokern':>9}{'PyTorch':>9}{'ratio':>7}")
    for device in ["cpu", "cuda"][: 1 + torch.cuda.is_available()]:
        for name, call in CALLS.items():
            row = f"{device:5}{name:23}"
            for form in (plain, step):
                x = torch.rand(1, 4, 16, 16, device=device) - (0.5 if "rrelu" in name else 0)
                ours, theirs = microseconds([form(call, module, x) for module in (H, F)], device)
                row += f"{ours:9.1f}{theirs:9.1f}{ours / theirs:7.2f}"
            print(row)


if __name__ == "__main__":
    main()
