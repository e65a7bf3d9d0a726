"""Makes a switched call PyTorch's call, with its type, its strides and its errors."""

import dataclasses
import functools
import itertools
from typing import Any

import torch
from torch import Tensor

from ..._generated import arguments
from ..._native.errors import BadType, OutOfRange
from ..._native.results import dense_strides
from ..internals import while_tracing, without_dispatch_modes
from ..ops import sampling
from ..ops.interpolate import resize
from ..ops.losses import loss_unsupported
from ..ops.pooling import POOLS, pool_by
from ..rule import BadForPyTorch, Function, Route
from ..stock import namesake
from ..support import is_eager
from . import norms
from .departures import interpolate_unsupported
from .rehearsals import REFUSED, rehearse, setting_of, with_strides

# From this many channels on, PyTorch may choose another layout.
_MANY_CHANNELS = 16


@functools.lru_cache(maxsize=512, typed=True)
def _known_type(
    name: str, setting: Any, dtypes: Any, /, *options: Any, **named: Any
) -> torch.dtype | None:
    """Of a pointwise result, or None if the call raises. `dtypes` are its tensors', by name."""
    if any(isinstance(option, Tensor) for option in (*options, *named.values())):
        raise BadType("halokern: an option is a tensor")
    with without_dispatch_modes():
        tensors = {key: torch.empty(0, dtype=dtype, device=setting[0]) for key, dtype in dtypes}
        result = rehearse(name, tensors.pop("input"), *options, **tensors, **named)
    return None if result is None else result.dtype


@while_tracing
def _traced_type(name: str, setting: Any, dtypes: Any) -> torch.dtype | None:
    """A compiler's options may be symbols, so they are left out."""
    return _known_type(name, setting, dtypes)


def _type_of(name: str, input: Tensor, others: Any, options: Any, named: Any) -> torch.dtype:
    key = name, setting_of(input), (("input", input.dtype), *others)
    dtype = _known_type(*key, *options, **named) if is_eager(input) else _traced_type(*key)
    if dtype is None:
        raise BadForPyTorch(REFUSED)
    return dtype


@functools.lru_cache(maxsize=512, typed=True)
def _known_resize(
    setting: Any, dtype: torch.dtype, rank: int, channels: int, is_last: bool, *options: Any
) -> tuple[torch.dtype, bool] | None:
    """The result's type, and whether it is channels-last."""
    side, mode, *flags = options
    with without_dispatch_modes():
        shape = 1, channels, *[2] * (rank - 2)
        strides = dense_strides(shape, is_last)
        input = torch.empty_strided(shape, strides, dtype=dtype, device=setting[0]).zero_()
        result = rehearse("interpolate", input, side, None, mode, *flags)
    return None if result is None else (result.dtype, _looks_channels_last(result))


@while_tracing
def _traced_resize(*key: Any) -> tuple[torch.dtype, bool] | None:
    return _known_resize(*key)


def _looks_channels_last(tensor: Tensor) -> bool:
    """As PyTorch judges: every axis is in that order, even one of length 1."""
    shape, strides = tensor.shape, tensor.stride()
    order = 1, *range(len(shape) - 1, 1, -1), 0
    if strides[1] == 0 or any(n == 0 for n in shape):
        return False
    in_order = all(strides[b] >= strides[a] * shape[a] for a, b in itertools.pairwise(order))
    return in_order and strides[2] * shape[2] != strides[1]


def _laid_out(output: Tensor, name: str, input: Tensor) -> Tensor:
    """An activation's result, which has the strides of empty_like(input)."""
    if name == "rrelu" or (name not in ("hardtanh", "relu6") and input.is_contiguous()):
        return with_strides(output, dense_strides(output.shape, False))
    if name not in ("hardtanh", "relu6") and input.dim() == 4:
        is_last = input.is_contiguous(memory_format=torch.channels_last)
        return with_strides(output, dense_strides(output.shape, True)) if is_last else output
    return output


def _activation(name: str, ours: Function, keep_format: bool) -> Function:
    @functools.wraps(ours)
    def call(input: Tensor, *options: Any, **named: Any) -> Tensor:
        dtype = _type_of(name, input, (), options, named)
        if keep_format:
            return ours(input, *options, **named)
        if dtype != input.dtype:
            input = input.to(dtype)
        output = ours(input, *options, **named)
        # Without an axis of length 1 or 0, a dense tensor has only one choice of strides.
        is_usual = name != "rrelu" and (not is_eager(input) or min(input.shape, default=2) > 1)
        return output if is_usual or output is input else _laid_out(output, name, input)

    return call


def _loss(name: str, ours: Function, keep_format: bool) -> Function:
    @functools.wraps(ours)
    def call(
        input: Tensor, target: Tensor, weight: Any = None, *options: Any, **named: Any
    ) -> Tensor:
        pos_weight = options[3] if len(options) > 3 else named.get("pos_weight")
        given = ("target", target), ("weight", weight), ("pos_weight", pos_weight)
        if not all(each is None or isinstance(each, Tensor) for _, each in given):
            raise BadForPyTorch(REFUSED)
        others = [(key, each.dtype) for key, each in given if each is not None]
        dtype = _type_of(name, input, others, (), {})
        loss = ours(input, target, weight, *options, **named)
        if keep_format:
            return loss
        if loss.dtype != dtype:
            loss = loss.to(dtype)
        if name == "binary_cross_entropy" or loss.dim() == 0 or input.stride() == target.stride():
            return loss
        return with_strides(loss, torch.empty_like(target, device="meta").stride())

    return call


def _interpolate(name: str, ours: Function, keep_format: bool) -> Function:
    def interpolate(
        input: Tensor,
        size: Any = None,
        scale_factor: Any = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
        antialias: bool = False,
    ) -> Tensor:
        rank = input.dim()
        if not 3 <= rank <= 5 or input.size(1) == 0:
            raise BadForPyTorch(REFUSED)
        channels = _MANY_CHANNELS if input.size(1) >= _MANY_CHANNELS else 2
        is_last = bool(_looks_channels_last(input))

        def rehearsal(side: int) -> tuple[torch.dtype, bool]:
            known = _known_resize if is_eager(input) else _traced_resize
            flags = align_corners, None, antialias
            found = known(
                setting_of(input), input.dtype, rank, channels, is_last, side, mode, *flags
            )
            if found is None:
                raise BadForPyTorch(REFUSED)
            return found

        dtype, stays_last = rehearsal(3)
        options = size, scale_factor, mode, align_corners, recompute_scale_factor, antialias, None
        if keep_format:
            return resize(input, *options)
        output = resize(input if dtype == input.dtype else input.to(dtype), *options)
        if mode == "area" and all(n == 1 for n in output.shape[2:]):
            _, stays_last = rehearsal(1)  # PyTorch takes a mean there
        return with_strides(output, dense_strides(output.shape, stays_last))

    return interpolate


def _pooling(name: str, ours: Function, keep_format: bool) -> Function:
    interpolate, rank = _interpolate(name, ours, keep_format), int(name[-2])

    def by_area(input: Tensor, size: Any) -> Tensor:
        return interpolate(input, size, None, "area")

    @functools.wraps(ours)
    def call(input: Tensor, output_size: Any) -> Tensor:
        sizes = output_size if isinstance(output_size, (list, tuple)) else [output_size]
        if output_size is None or (rank == 1 and any(n is None for n in sizes)):
            raise BadForPyTorch(REFUSED)
        output = pool_by(by_area, rank, input, output_size)
        if keep_format or input.dim() == rank + 2:
            return output
        return with_strides(output, dense_strides(output.shape, False))

    return call


@functools.lru_cache(maxsize=128)
def _known_entropy(setting: Any, dtypes: Any, is_smoothed: bool) -> torch.dtype | None:
    """The loss's type. Unreduced, PyTorch serves it in deterministic mode too."""
    with without_dispatch_modes():
        tensors = [
            dtype and torch.zeros(shape, dtype=dtype, device=setting[0])
            for shape, dtype in zip([(1, 1, 1), (1, 1), (1,)], dtypes, strict=True)
        ]
        options = {"reduction": "none", "label_smoothing": 0.5 * is_smoothed}
        result = rehearse("cross_entropy", *tensors, **options)
    return None if result is None else result.dtype


@while_tracing
def _traced_entropy(*key: Any) -> torch.dtype | None:
    return _known_entropy(*key)


def _cross_entropy(name: str, ours: Function, keep_format: bool) -> Function:
    @functools.wraps(ours)
    def call(
        input: Tensor, target: Tensor, weight: Any = None, *options: Any, **named: Any
    ) -> Tensor:
        if not (isinstance(target, Tensor) and (weight is None or isinstance(weight, Tensor))):
            raise BadForPyTorch(REFUSED)
        dtypes = input.dtype, target.dtype, None if weight is None else weight.dtype
        smoothing = options[4] if len(options) > 4 else named.get("label_smoothing", 0)
        known = _known_entropy if is_eager(input) else _traced_entropy
        dtype = known(setting_of(input), dtypes, True if smoothing > 0 else False)  # noqa: SIM210
        if dtype is None or target.dim() != input.dim() - 1:
            raise BadForPyTorch(REFUSED)
        try:
            return ours(input, target, weight, *options, **named).to(dtype)
        except OutOfRange:
            if input.is_cuda:  # where it is about an earlier call
                raise
            raise BadForPyTorch(REFUSED) from None

    return call


def _entropy_unsupported(
    input: Tensor, target: Any = None, weight: Any = None, *_: Any, **__: Any
) -> str | None:
    return loss_unsupported(input, target, weight)


@functools.lru_cache(maxsize=128)
def _known_sampling(setting: Any, dtypes: Any, rank: int, *options: str) -> torch.dtype | None:
    shapes = [1] * rank, [*[1] * (rank - 1), rank - 2]
    with without_dispatch_modes():
        pairs = zip(shapes, dtypes, strict=True)
        tensors = [torch.zeros(shape, dtype=dtype, device=setting[0]) for shape, dtype in pairs]
        result = rehearse("grid_sample", *tensors, *options, False)
    return None if result is None else result.dtype


@while_tracing
def _traced_sampling(*key: Any) -> torch.dtype | None:
    return _known_sampling(*key)


def _grid_sample(name: str, ours: Function, keep_format: bool) -> Function:
    def grid_sample(
        input: Tensor,
        grid: Tensor,
        mode: str = "bilinear",
        padding_mode: str = "zeros",
        align_corners: bool | None = None,
    ) -> Tensor:
        is_flag = align_corners is None or isinstance(align_corners, bool)
        if not (isinstance(grid, Tensor) and is_flag and input.dim() in (4, 5)):
            raise BadForPyTorch(REFUSED)
        known = _known_sampling if is_eager(input) else _traced_sampling
        dtype = known(setting_of(input), (input.dtype, grid.dtype), input.dim(), mode, padding_mode)
        if dtype is None:
            raise BadForPyTorch(REFUSED)
        given: Any = grid, mode, padding_mode, align_corners, "normalized"
        a = arguments.GridSample(input if keep_format else input.to(dtype), *given)
        return sampling.grid_sample(a, keeps_layout=keep_format)

    return grid_sample


_FOLLOWERS: dict[str, Function] = {
    "interpolate": _interpolate,
    "cross_entropy": _cross_entropy,
    "grid_sample": _grid_sample,
}
_FOLLOWERS |= dict.fromkeys(POOLS, _pooling)
_UNSUPPORTED: dict[str, Function] = {
    "interpolate": interpolate_unsupported,
    "cross_entropy": _entropy_unsupported,
}


def as_pytorch(name: str, route: Route, keep_format: bool) -> Route:
    """With `keep_format` only the errors and the values are PyTorch's."""
    if name in norms.NAMES:
        return norms.as_pytorch(name, route, keep_format)
    is_loss = route.unsupported is loss_unsupported
    follow = _FOLLOWERS.get(name, _loss if is_loss else _activation)
    return dataclasses.replace(
        route,
        ours=follow(name, route.ours, keep_format),
        theirs=namesake(name),
        unsupported=_UNSUPPORTED.get(name, route.unsupported),
        switched=True,
    )
