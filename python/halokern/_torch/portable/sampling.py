"""Sampling. It is PyTorch's grid_sample where that serves, and else a sum of gathered taps."""

import itertools
from functools import reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._arguments.sampling import check_rank, read_options, read_size
from ..._generated import arguments
from ..._native.errors import BadType, BadValue
from ..support import is_transformed

_SHARP = -0.75  # the cubic's coefficient


def read_positions(input: Tensor, name: str, given: Any) -> Tensor:
    """In a type that the kernels take beside this input. One matrix serves all images."""
    check_rank(input.shape)
    wide = torch.float64 if input.dtype == torch.float64 else torch.float32
    if not isinstance(given, Tensor):
        given = torch.tensor(given, dtype=wide, device=input.device)
    if given.is_complex():
        raise BadType(f"halokern: {name} must be real, got {given.dtype}")
    if name == "theta" or given.dtype != input.dtype or not given.is_floating_point():
        given = given.to(wide)
    if name == "theta" and given.dim() == 2:
        given = given.expand(input.size(0), -1, -1)

    images, axes = input.size(0), input.dim() - 2
    if name == "theta":
        wanted, fits = f"{axes}, {axes + 1}", given.shape[1:] == (axes, axes + 1)
    else:
        wanted = "H, W, 2" if axes == 2 else "D, H, W, 3"
        fits = given.dim() == axes + 2 and given.size(-1) == axes
    if not (fits and given.size(0) == images):
        raise BadValue(
            f"halokern: {name} must have the shape [{images}, {wanted}] for an input of "
            f"{[*input.shape]}, got {[*given.shape]}"
        )
    return given


def check_input(input: Tensor, mode: str) -> None:
    if any(n == 0 for n in input.shape[2:]):
        raise BadValue(f"halokern: input has no pixels to sample: its shape is {[*input.shape]}")
    if mode == "labels" and input.is_floating_point():
        raise BadType(f"halokern: the mode labels takes integers, got {input.dtype}")
    if mode not in ("labels", "nearest") and not input.is_floating_point():
        raise BadType(
            f"halokern: integers take the mode labels or nearest, and input is {input.dtype}"
        )


def _own_index(grid: Tensor, size: Any, axis: int) -> Tensor:
    """Axes count from the innermost."""
    index = torch.arange(size[-1 - axis], dtype=grid.dtype, device=grid.device)
    return index.view(-1, *[1] * axis)


def _clamped(x: Tensor, low: Any, high: Any) -> Tensor:
    """It has no slope at the bounds, and a NaN lies before them."""
    return torch.where(x > low, torch.where(x < high, x, high), low)


def _reflected(x: Tensor, length: Any, a: arguments.GridSample) -> Tensor:
    edge, span = (0, length - 1) if a.align_corners else (-0.5, length)
    if a.padding_mode != "reflection" or span == 0:
        return x
    x = torch.where(x.isfinite(), x, 0)
    return edge + span - ((x - edge).remainder(2 * span) - span).abs()


def _bounded(x: Tensor, length: Any, a: arguments.GridSample) -> Tensor:
    margin = 2 if a.padding_mode == "zeros" else 0
    return _clamped(x, -margin, length - 1 + margin)


def _taps(grid: Tensor, axis: int, length: Any, a: arguments.GridSample) -> list[Any]:
    """Along one axis, each with its index and its weight."""
    x = grid[..., axis]
    if a.coordinates == "normalized":
        x = (x + 1) * ((length - 1) / 2) if a.align_corners else (x + 1) * (length / 2) - 0.5
    elif a.coordinates == "offsets":
        x = x + _own_index(grid, x.shape, axis)
    x = _reflected(x, length, a)
    x = _clamped(x, -3, length + 2) if a.mode == "bicubic" else _bounded(x, length, a)
    if a.mode == "nearest":
        return [(x.detach().round(), 1 + 0 * x)]  # so that the grid gets a gradient of zeros
    below = x.detach().floor()
    t = x - below
    if a.mode != "bicubic":
        return [(below, 1 - t), (below + 1, t)]
    inner = [((_SHARP + 2) * d - (_SHARP + 3)) * d * d + 1 for d in (t, 1 - t)]
    outer = [(((d - 5) * d + 8) * d - 4) * _SHARP for d in (t + 1, 2 - t)]
    return [
        (_bounded(_reflected(below + k, length, a), length, a), weight)
        for k, weight in enumerate((outer[0], *inner, outer[1]), -1)
    ]


def by_gathering(a: arguments.GridSample) -> Tensor:
    """It has derivatives of every order, and in forward mode."""
    input, lengths = a.input, a.input.shape[:1:-1]
    grid = a.grid.to(torch.promote_types(a.grid.dtype, torch.float32))
    pixels = (input.to(grid.dtype) if input.is_floating_point() else input).flatten(2)
    values, weights = [], []
    for corner in itertools.product(*(_taps(grid, *each, a) for each in enumerate(lengths))):
        index, inside = torch.zeros_like(grid[..., 0], dtype=torch.int64), []
        for (at, _), length in reversed([*zip(corner, lengths, strict=True)]):
            inside.append((at >= 0) & (at < length))
            index = index * length + at.clamp(0, length - 1).long()
        value = pixels.gather(2, index.flatten(1)[:, None].expand(-1, input.size(1), -1))
        is_inside = reduce(torch.logical_and, inside).flatten(1)[:, None]
        values.append(torch.where(is_inside, value, value.new_zeros(())))
        weights.append(reduce(torch.mul, (weight for _, weight in corner)).flatten(1)[:, None])

    if not input.is_floating_point():
        labels, shares = torch.stack(values), torch.stack(weights)
        scores = torch.stack([(shares * (labels == label)).sum(0) for label in values])
        output = torch.where(scores == scores.amax(0), labels, labels.amax(0)).amin(0)
    else:
        terms = (
            w * torch.where((w == 0) & ~v.isfinite(), 0, v)
            for w, v in zip(weights, values, strict=True)
        )
        output = reduce(torch.add, terms)
    return output.view(*input.shape[:2], *grid.shape[1:-1]).to(input.dtype)


def affine_grid(theta: Tensor, size: Any, align_corners: bool) -> Tensor:
    """Unlike PyTorch's, it takes empty sizes, and autocast does not narrow it."""
    grid = theta[:, :, -1].view(theta.size(0), *[1] * len(size), len(size))
    for axis, length in enumerate(reversed(size)):
        span = torch.sym_max(length - 1, 1) if align_corners else torch.sym_max(length, 1)
        own = (_own_index(theta, size, axis) - (length - 1) / 2) * (2 / span)
        grid = grid + own[..., None] * theta[:, :, axis].view(
            grid.size(0), *[1] * len(size), len(size)
        )
    return grid


def grid_sample(a: arguments.GridSample) -> Tensor:
    read_options(a)
    a = a._replace(grid=read_positions(a.input, "grid", a.grid))
    check_input(a.input, a.mode)
    is_pytorchs = a.coordinates == "normalized" and a.input.is_floating_point()
    if not is_pytorchs or (a.mode == "bicubic" and a.input.dim() == 5) or is_transformed():
        return by_gathering(a)
    wide = torch.promote_types(a.input.dtype, torch.float32)
    options = a.mode, a.padding_mode, bool(a.align_corners)
    return F.grid_sample(a.input.to(wide), a.grid.to(wide), *options).to(a.input.dtype)


def warp_affine(a: arguments.WarpAffine) -> Tensor:
    theta, size = read_positions(a.input, "theta", a.theta), read_size(a.input.shape, a.size)
    grid = affine_grid(theta, size, bool(a.align_corners))
    options = a.mode, a.padding_mode, a.align_corners
    return grid_sample(arguments.GridSample(a.input, grid, *options, "normalized"))
