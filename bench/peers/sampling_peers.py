"""Samplings, as a model has them in PyTorch's operators."""

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import halokern.functional as H

Case = dict[str, Any]
OPERATORS = ("grid_sample", "warp_affine")
_LABELS = 14


def for_the_cpu(case: Case) -> Case:
    """It takes an eighth of the batch, but leaves PyTorch, whose threads share out images, two."""
    images = case["shape"][0]
    return case | {"shape": [max(math.ceil(images / 8), min(images, 2)), *case["shape"][1:]]}


def _options(case: Case) -> dict[str, Any]:
    defaults = {"mode": "bilinear", "padding_mode": "zeros", "align_corners": False}
    return {key: case["args"].get(key, value) for key, value in defaults.items()}


def _smooth(shape: list[int], size: list[int], device: torch.device) -> Tensor:
    """Noise that changes over 32 pixels."""
    coarse = torch.randn(*shape, *(n // 32 + 2 for n in size), device=device)
    return H.interpolate(coarse, size, mode="linear")


def make_inputs(case: Case, x: Tensor) -> list[Tensor]:
    """Positions are a smooth warp, unless `points` is "scattered" or "same"."""
    args, images, axes = case["args"], x.size(0), x.dim() - 2
    size, kind = args["size"], args.get("points", "smooth")
    positions = torch.eye(axes, axes + 1, device=x.device).repeat(images, 1, 1)
    if case["op"] == "warp_affine":
        positions += 0.1 * torch.randn_like(positions)
    elif kind == "smooth":
        positions = F.affine_grid(positions, [images, 1, *size], False)
        positions += 0.03 * _smooth([images, axes], size, x.device).movedim(1, -1)
    else:
        positions = torch.empty(images, *size, axes, device=x.device)
        positions.uniform_(-1, 1) if kind == "scattered" else positions.fill_(0.3)
    if args.get("mode") == "labels":
        regions = _smooth([*x.shape[:2]], [*x.shape[2:]], x.device)
        return [((regions + 2) * _LABELS / 4).clamp(0, _LABELS - 1).short(), positions]
    return [
        x.requires_grad_(args.get("of_input", True)),
        positions.to(x.dtype).requires_grad_(args.get("of_positions", True)),
    ]


def ours(case: Case) -> Callable[..., Tensor]:
    size = [case["args"]["size"]] if case["op"] == "warp_affine" else []
    return lambda *inputs: getattr(H, case["op"])(*inputs, *size, **_options(case))


def theirs(case: Case) -> Callable[..., Tensor]:
    options = _options(case)

    def function(x: Tensor, grid: Tensor) -> Tensor:
        # As under autocast. In bfloat16, PyTorch 2.11's CPU kernel writes outside a large gradient.
        if x.is_cpu and x.dtype in (torch.float16, torch.bfloat16):
            return function(x.float(), grid.float()).to(x.dtype)
        if case["op"] == "warp_affine":
            shape = [*x.shape[:2], *case["args"]["size"]]
            grid = F.affine_grid(grid, shape, options["align_corners"])
        if options["mode"] != "labels":
            return F.grid_sample(x, grid, **options)
        # As nnU-Net warps labels, with one call for each.
        result = x.new_zeros(*x.shape[:2], *grid.shape[1:-1])
        best, linear = torch.zeros_like(result, dtype=grid.dtype), options | {"mode": "bilinear"}
        for label in range(_LABELS):
            # Outside there is the label 0.
            share = F.grid_sample((x == label).to(grid.dtype) - int(label == 0), grid, **linear)
            share += int(label == 0)
            result.masked_fill_(share > best, label)
            best = torch.maximum(best, share)
        return result

    return function


def check(case: Case, inputs: list[Tensor]) -> None:
    """Compares the last image's result and gradients with PyTorch's in float64."""
    last = [each[-1:].detach() for each in inputs]
    wide = [
        part.double().requires_grad_(each.requires_grad) if part.is_floating_point() else part
        for part, each in zip(last, inputs, strict=True)
    ]
    found, expected = [ours(case)(*inputs)], [theirs(case)(*wide)]
    if found[0].requires_grad:
        g = torch.rand_like(found[0])
        found += torch.autograd.grad(found[0], [t for t in inputs if t.requires_grad], g)
        expected += torch.autograd.grad(
            expected[0], [t for t in wide if t.requires_grad], g[-1:].double()
        )
    tolerance = max(torch.finfo(inputs[1].dtype).eps, 3e-2)
    for actual, exact in zip(found, expected, strict=True):
        # Rounding moves a few points across the edge of a pixel, where a slope jumps.
        exact = exact.to(actual.dtype).double()  # noqa: PLW2901
        error = (actual[-1:].double() - exact).abs().sum()
        assert error <= tolerance * exact.abs().sum(), case["name"]
