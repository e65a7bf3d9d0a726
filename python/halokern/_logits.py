"""The functions of halokern.functional that enlarge logits without storing them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, cast, overload

import torch
from torch import Tensor

from . import _portable_logits
from ._arguments import whole
from ._c_api import DTYPES
from ._hints import LogitModes, Reduction, Size, Window
from ._library import floats, operator_named
from ._logit_arguments import REDUCTIONS, check_loss, label_type, read_enlargement
from ._obstacles import FLOATS, REALS, obstacle, refuse_near_limits, sharding_for
from ._rule import F, Function, Reason, Route, entry
from ._targets import (
    Weights,
    plain,
    read_binary,
    read_class_weights,
    read_labels,
    read_overlap_target,
)


def _resize(
    input: Tensor, size: Any, mode: LogitModes, align_corners: bool, window: Window, planes: int = 1
) -> tuple[Any, ...]:
    """The sizes, and the four arguments that every kernel takes for its resize. Each image of the
    target has so many `planes`."""
    r = read_enlargement(input.shape, size, mode, align_corners, window)
    shape = input.size(0), planes, *r.sizes
    refuse_near_limits(input, shape, input.numel(), 2 * math.prod(shape))
    ends = floats([pair[0] for pair in r.window], [pair[1] for pair in r.window])
    return r.sizes, r.modes, *ends, r.align_corners


def _sharded(input: Tensor, *_: Any, **__: Any) -> str | None:
    return "a DTensor" if sharding_for(input) else None


def _loss_obstacle(input: Tensor, *arguments: Any, **keywords: Any) -> str | None:
    for each in (*arguments, *keywords.values()):
        if isinstance(each, Tensor) and (reason := obstacle(plain(each), REALS) or _sharded(each)):
            return reason
    return _sharded(input)


def _served(theirs: Function, further: Reason = _sharded) -> Callable[[F], F]:
    """These have no namesake in PyTorch, so they are not among the routes that patch switches."""

    def serve(ours: F) -> F:
        return cast(F, entry(Route(ours.__name__, ours, theirs, FLOATS, further)))

    return serve


def _argmax(input: Tensor, resize: Sequence[Any], dtype: torch.dtype, return_max: bool) -> Any:
    code = DTYPES.index(label_type(dtype, input.size(1)))
    labels, maxima = operator_named("interpolate_argmax")(input.detach(), *resize, code, return_max)
    return (labels, maxima) if return_max else labels


@overload
def interpolate_argmax(
    input: Tensor,
    size: Size,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: torch.dtype = torch.int64,
    return_max: Literal[False] = False,
    window: Window = None,
) -> Tensor: ...
@overload
def interpolate_argmax(
    input: Tensor,
    size: Size,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: torch.dtype = torch.int64,
    return_max: Literal[True],
    window: Window = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def interpolate_argmax(
    input: Tensor,
    size: Size,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: torch.dtype = torch.int64,
    return_max: bool,
    window: Window = None,
) -> Any: ...
@_served(_portable_logits.argmax)
def interpolate_argmax(
    input: Tensor,
    size: Size,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    dtype: torch.dtype = torch.int64,
    return_max: bool = False,
    window: Window = None,
) -> Any:
    """interpolate(input, size).argmax(1), and with return_max also the maxima."""
    return _argmax(input, _resize(input, size, mode, align_corners, window), dtype, return_max)


@_served(_portable_logits.exceeds)
def interpolate_threshold(
    input: Tensor,
    size: Size,
    threshold: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    window: Window = None,
) -> Tensor:
    """interpolate(input, size) > threshold."""
    resize = _resize(input, size, mode, align_corners, window)
    return operator_named("interpolate_threshold")(input.detach(), *resize, float(threshold))


@overload
def interpolate_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    return_argmax: Literal[False] = False,
    window: Window = None,
) -> Tensor: ...
@overload
def interpolate_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    return_argmax: Literal[True],
    window: Window = None,
) -> tuple[Tensor, Tensor]: ...
@overload
def interpolate_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    return_argmax: bool,
    window: Window = None,
) -> Any: ...
@_served(_portable_logits.cross_entropy, _loss_obstacle)
def interpolate_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    return_argmax: bool = False,
    window: Window = None,
) -> Any:
    """The cross entropy of class indices and the input enlarged to their size, in float32 or 64."""
    check_loss(reduction)
    target, weight = read_labels(input, target), read_class_weights(input, weight)
    label_type(target.dtype, input.size(1) if return_argmax else 0)
    resize = _resize(input, target.shape[1:], mode, align_corners, window)
    options = (
        REDUCTIONS.index(reduction),
        whole("ignore_index", ignore_index),
        float(label_smoothing),
    )
    loss, _ = operator_named("interpolate_cross_entropy")(
        input, target, weight, *resize[1:], *options
    )
    return (loss, _argmax(input, resize, target.dtype, False)) if return_argmax else loss


@_served(_portable_logits.binary_loss, _loss_obstacle)
def interpolate_binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Weights = None,
    pos_weight: Weights = None,
    reduction: Reduction = "mean",
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    focal_gamma: float = 0.0,
    window: Window = None,
) -> Tensor:
    """The binary loss of the input enlarged to the target's size. focal_gamma makes it focal."""
    check_loss(reduction, focal_gamma)
    target, weight, pos_weight = read_binary(input, target, weight, pos_weight)
    resize = _resize(input, target.shape[2:], mode, align_corners, window, input.size(1))
    options = REDUCTIONS.index(reduction), float(focal_gamma)
    return operator_named("interpolate_bce")(
        input, target, weight, pos_weight, *resize[1:], *options
    )


@_served(_portable_logits.overlap, _loss_obstacle)
def interpolate_overlap(
    input: Tensor,
    target: Tensor,
    ignore_index: int = -100,
    mode: LogitModes = "linear",
    align_corners: bool = False,
    *,
    window: Window = None,
) -> Tensor:
    """(N, C, 3): the sums over pixels of p, p * t and t, for Dice, Jaccard and Tversky losses.

    For class indices, p is the softmax of the enlarged input. For a target with a C axis, and
    for one class, it is the sigmoid.
    """
    target = read_overlap_target(input, target)
    planes = input.size(1) if target.dim() == input.dim() else 1
    resize = _resize(input, target.shape[2 - input.dim() :], mode, align_corners, window, planes)
    ignored = whole("ignore_index", ignore_index)
    return operator_named("interpolate_overlap")(input, target, *resize[1:], ignored)
