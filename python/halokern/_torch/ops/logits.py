"""The operators that enlarge logits without storing them."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from ..._arguments.logits import check_names, label_type, read_detour, read_reduction
from ..._arguments.resizes import MODES
from ..._arguments.values import choice, whole
from ..._generated import arguments
from ..._generated.options import REDUCTIONS
from ..._native.c_api import DTYPES
from ..._native.errors import Refusal
from .. import support
from ..portable import logits as portable
from ..rule import Function
from ..support import REALS, is_eager, refuse_near_limits, sharding_for
from ..targets import (
    loss_type,
    plain,
    read_binary,
    read_boxes,
    read_class_weights,
    read_labels,
    read_overlap_target,
    read_scores,
    why_not_of_pixels,
    wide_type,
)
from .gradients import ThroughPyTorch
from .interpolate import options_of
from .kernels import kernel, parameters
from .library import define, operator_named
from .nodes import FromSaved, recorder


def _in_pytorch(name: str, keys: Sequence[str]) -> Function:
    """The loss, on the arguments of its gradient's kernel."""
    kind = getattr(arguments, name.title().replace("_", ""))

    def loss(*given: Any) -> Tensor:
        named = dict(zip(keys, given, strict=True))
        named["input"] = named["input"].to(wide_type(named["input"]))
        if (ends := named.get("window")) is not None:
            named["mode"] = [MODES[code] for code in named["modes"]] or MODES[named["mode"]]
            named["window"] = list(zip(ends[::2], ends[1::2], strict=True)) or None
        named["reduction"] = REDUCTIONS[named.get("reduction", 0)]
        return getattr(portable, name)(kind(*map(named.get, kind._fields)))

    return loss


def _define_loss(name: str) -> None:
    """Its gradient reads its arguments by their names, and any results after the loss."""
    forward, record = kernel(name), recorder(FromSaved, name)
    given, wanted = [*parameters(name)], [*parameters(f"{name}_backward")][1:]
    gradient = ThroughPyTorch(f"{name}_backward", _in_pytorch(name, wanted))
    tensors = sum(kind.startswith("Tensor") for kind in parameters(name).values())
    further = itertools.count(len(given))
    places = [given.index(key) if key in given else next(further) for key in wanted]
    kept = operator.itemgetter(*(place for place in places if not tensors <= place < len(given)))

    def run(*values: Any) -> Any:
        input, *constants = values[:tensors]
        if is_grad_enabled() and any(t is not None and t.requires_grad for t in constants):
            raise Refusal("halokern: the kernel has a gradient for input alone")
        results = forward(*values)
        if input.requires_grad and is_grad_enabled():
            loss, *more = results if isinstance(results, tuple) else (results,)
            record(input, (loss, kept((*values, *more)), (gradient, values[tensors:])))
        return results

    define(name, run)


for _name in ("interpolate_argmax", "interpolate_threshold"):
    define(_name, kernel(_name))
_define_loss("cross_entropy")
_define_loss("interpolate_cross_entropy")
_define_loss("interpolate_binary_cross_entropy_with_logits")
_define_loss("interpolate_overlap")


def _resize(a: Any, size: Any, planes: int = 1) -> tuple[Any, ...]:
    """The sizes, and then the options of the resize. Each image of the target has `planes`."""
    check_names(a.mode)
    given = size, None, a.mode, a.align_corners or None, None, False, a.window
    sizes, mode, align_corners, _, _, modes, window = options_of(a.input, *given)
    shape = a.input.size(0), planes, *sizes
    refuse_near_limits(a.input, shape, a.input.numel(), 2 * math.prod(shape))
    return sizes, mode, align_corners, modes, window


def unsupported(*given: Any, **named: Any) -> str | None:
    tensors = [each for each in (*given, *named.values()) if isinstance(each, Tensor)]
    for each in tensors[1:]:
        if reason := support.unsupported(plain(each), REALS):
            return reason
    return "a DTensor" if any(sharding_for(each) for each in tensors) else None


def _refuse_while_compiling(a: arguments.CrossEntropy, labels: Tensor, weight: Any) -> None:
    """A compiled graph cannot hand a call over, so one that might be refused stays out of it."""
    input, classes = a.input, a.input.size(1)
    refuse_near_limits(input, input.shape, 2 * labels.numel(), input.stride(0))
    fits = labels.shape[1:] == input.shape[2:] and (weight is None or weight.shape == (classes,))
    if not (fits and math.prod(input.shape[1:]) > 0 and 0 <= a.label_smoothing <= 1):
        raise Refusal("halokern: the kernel does not take these sizes or this label_smoothing")


def _argmax(
    input: Tensor,
    resize: Sequence[Any],
    dtype: torch.dtype,
    return_max: bool = False,
    scores: Tensor | None = None,
    detour: Sequence[Any] = ((), ()),
) -> Any:
    code = DTYPES.index(label_type(dtype, input.size(1)))
    given = resize[0], code, return_max, scores, *resize[1:], *detour
    labels, maxima = operator_named("interpolate_argmax")(input.detach(), *given)
    return (labels, maxima) if return_max else labels


def interpolate_argmax(a: arguments.InterpolateArgmax) -> Any:
    resize, scores = _resize(a, a.size), read_scores(a.input, a.scores)
    return _argmax(a.input, resize, a.dtype, a.return_max, scores, read_detour(a.input.shape, a))


def interpolate_threshold(a: arguments.InterpolateThreshold) -> Tensor:
    sizes, *resize = _resize(a, a.size)
    options = float(a.threshold), *read_detour(a.input.shape, a), sizes[-1] if a.packed else 0
    return operator_named("interpolate_threshold")(
        a.input.detach(), sizes, read_boxes(a.input, a.boxes), *resize, *options
    )


def cross_entropy(a: arguments.CrossEntropy) -> Tensor:
    if reason := why_not_of_pixels(a.input, a.target):
        raise Refusal(f"halokern: {reason}")
    code = read_reduction(a.reduction, a.size_average, a.reduce)
    target, weight = read_labels(a.input, a.target), read_class_weights(a.input, a.weight)
    if not is_eager(a.input):
        _refuse_while_compiling(a, target, weight)
    options = whole("ignore_index", a.ignore_index), float(a.label_smoothing), code
    loss, _ = operator_named("cross_entropy")(a.input, target, weight, *options)
    return loss.to(loss_type(a.input))


def interpolate_cross_entropy(a: arguments.InterpolateCrossEntropy) -> Any:
    code = choice("reduction", a.reduction, REDUCTIONS)
    target, weight = read_labels(a.input, a.target), read_class_weights(a.input, a.weight)
    label_type(target.dtype, a.input.size(1) if a.return_argmax else 0)
    resize = _resize(a, target.shape[1:])
    options = *resize[1:], whole("ignore_index", a.ignore_index), float(a.label_smoothing), code
    loss, _ = operator_named("interpolate_cross_entropy")(a.input, target, weight, *options)
    return (loss, _argmax(a.input, resize, target.dtype)) if a.return_argmax else loss


def interpolate_binary_cross_entropy_with_logits(
    a: arguments.InterpolateBinaryCrossEntropyWithLogits,
) -> Tensor:
    code = choice("reduction", a.reduction, REDUCTIONS)
    target, *weights = read_binary(a.input, a.target, a.weight, a.pos_weight)
    resize = _resize(a, target.shape[2:], a.input.size(1))
    return operator_named("interpolate_binary_cross_entropy_with_logits")(
        a.input, target, *weights, *resize[1:], code, float(a.focal_gamma)
    )


def interpolate_overlap(a: arguments.InterpolateOverlap) -> Tensor:
    target = read_overlap_target(a.input, a.target)
    planes = a.input.size(1) if target.dim() == a.input.dim() else 1
    resize = _resize(a, target.shape[2 - a.input.dim() :], planes)
    ignored = whole("ignore_index", a.ignore_index)
    return operator_named("interpolate_overlap")(a.input, target, *resize[1:], ignored)
