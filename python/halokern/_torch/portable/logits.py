"""The operators on enlarged logits, which store them here."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._arguments.logits import check_modes, label_type, read_detour, read_reduction
from ..._arguments.resizes import per_axis
from ..._arguments.values import choice
from ..._generated import arguments, options
from ..._native.errors import Refusal
from ..support import check_natively
from ..targets import (
    as_tensor,
    loss_type,
    read_binary,
    read_boxes,
    read_class_weights,
    read_labels,
    read_overlap_target,
    read_scores,
    why_not_of_pixels,
    wide_type,
)
from .interpolate import interpolate


def _widened(a: Any) -> Tensor:
    if not a.input.is_floating_point():
        raise Refusal(f"halokern: logits must have a float type, got {a.input.dtype}")
    check_natively(check_modes, per_axis("mode", a.mode, a.input.dim() - 2))
    return a.input.to(wide_type(a.input))


def _enlarged(a: Any, size: Any) -> Tensor:
    """By axis, since PyTorch's own resize turns a masked class into NaN."""
    modes = per_axis("mode", a.mode, a.input.dim() - 2)
    return interpolate(_widened(a), size, None, modes, a.align_corners or None, window=a.window)


def _to_compare(a: Any, size: Any) -> Tensor:
    """Enlarged logits of which only the order matters, so a finite number may mask a class. An
    exporter then has one Resize."""
    if a.window is not None or not isinstance(a.mode, str):
        return _enlarged(a, size)
    wide = _widened(a)
    far = torch.finfo(wide.dtype).max / 4
    return interpolate(wide.clamp(-far, far), size, None, a.mode, a.align_corners or None)


def _by_way_of_crop(a: Any, enlarge: Callable[[Any, Any], Tensor]) -> Tensor:
    via, ends = read_detour(a.input.shape, a)
    between = enlarge(a, via) if via else a.input
    for axis, (start, stop) in enumerate(zip(ends[::2], ends[1::2], strict=True)):
        between = between.narrow(2 + axis, start, stop - start)
    return enlarge(a._replace(input=between), a.size).detach()


def _packed(mask: Tensor) -> Tensor:
    bits = F.pad(mask.int(), (0, -mask.size(-1) % 8))
    values = torch.tensor([128 >> bit for bit in range(8)], dtype=bits.dtype, device=bits.device)
    return (bits.unflatten(-1, (bits.size(-1) // 8, 8)) * values).sum(-1).to(torch.uint8)


def _sorted(target: Tensor, logits: Tensor, ignore_index: int) -> tuple[Tensor, Tensor, Tensor]:
    """The labels, which of them count, and the logits as they count.

    A label that is out of range is an error on the CPU. On CUDA that would end the process, so its
    logits become NaN.
    """
    labels = target.long()
    is_counted = labels != ignore_index
    labels = torch.where(is_counted, labels, 0)
    logits = torch.where(is_counted[:, None], logits, 0)
    if labels.is_cpu:
        classes = torch.arange(logits.size(1), device="cpu")
        return classes.gather(0, labels.flatten()).view_as(labels), is_counted, logits
    classes = labels.clamp(0, logits.size(1) - 1)
    return classes, is_counted, logits * torch.where(classes == labels, 1, torch.nan)[:, None]


def interpolate_argmax(a: arguments.InterpolateArgmax) -> Any:
    logits = _by_way_of_crop(a, _enlarged if a.return_max else _to_compare)
    if (scores := read_scores(a.input, a.scores)) is not None:
        logits = scores[(..., *[None] * (logits.dim() - 2))] * logits.sigmoid()
    labels = logits.argmax(1).to(getattr(torch, label_type(a.dtype, a.input.size(1))))
    return (labels, logits.amax(1).to(a.input.dtype)) if a.return_max else labels


def interpolate_threshold(a: arguments.InterpolateThreshold) -> Tensor:
    mask = _by_way_of_crop(a, _to_compare if abs(a.threshold) < 1e30 else _enlarged) > a.threshold
    if (boxes := read_boxes(a.input, a.boxes)) is not None:
        left, top, right, bottom = boxes.to(wide_type(boxes))[..., None, None].unbind(2)
        y, x = (torch.arange(n, device=mask.device) for n in mask.shape[2:])
        mask = mask & (left <= x) & (x < right) & (top <= y[:, None]) & (y[:, None] < bottom)
    return _packed(mask) if a.packed else mask


def _cross_entropy(logits: Tensor, target: Tensor, weight: Any, reduction: str, a: Any) -> Tensor:
    labels, is_counted, counted = _sorted(target, logits, a.ignore_index)
    labels = torch.where(is_counted, labels, -100)
    return F.cross_entropy(
        counted, labels, weight, reduction=reduction, label_smoothing=a.label_smoothing
    )


def cross_entropy(a: arguments.CrossEntropy) -> Tensor:
    if why_not_of_pixels(a.input, a.target):
        return F.cross_entropy(a.input, a.target, as_tensor(a.weight, a.input), *a[3:])
    if not a.input.is_floating_point():
        raise Refusal(f"halokern: logits must have a float type, got {a.input.dtype}")
    reduction = options.REDUCTIONS[read_reduction(a.reduction, a.size_average, a.reduce)]
    options.check_cross_entropy(a.label_smoothing)
    target, weight = read_labels(a.input, a.target), read_class_weights(a.input, a.weight)
    if target.shape[1:] != a.input.shape[2:]:
        raise Refusal("halokern: target must have the spatial sizes of input")
    loss = _cross_entropy(a.input.to(wide_type(a.input)), target, weight, reduction, a)
    return loss.to(loss_type(a.input))


def interpolate_cross_entropy(a: arguments.InterpolateCrossEntropy) -> Any:
    choice("reduction", a.reduction, options.REDUCTIONS)
    options.check_interpolate_cross_entropy(a.label_smoothing)
    target, weight = read_labels(a.input, a.target), read_class_weights(a.input, a.weight)
    label_type(target.dtype, a.input.size(1) if a.return_argmax else 0)
    logits = _enlarged(a, target.shape[1:])
    loss = _cross_entropy(logits, target, weight, a.reduction, a)
    return (loss, logits.argmax(1).to(target.dtype)) if a.return_argmax else loss


def interpolate_binary_cross_entropy_with_logits(
    a: arguments.InterpolateBinaryCrossEntropyWithLogits,
) -> Tensor:
    choice("reduction", a.reduction, options.REDUCTIONS)
    options.check_interpolate_bce_with_logits(a.focal_gamma)
    target, weight, pos_weight = read_binary(a.input, a.target, a.weight, a.pos_weight)
    z = _enlarged(a, target.shape[2:])
    # Finite, so that a masked class times a target of 0 is 0.
    z, t = z.clamp(torch.finfo(z.dtype).min, torch.finfo(z.dtype).max), target.to(z.dtype)
    positive = t if pos_weight is None else t * pos_weight.to(z.dtype).expand_as(z)
    terms = -positive * F.logsigmoid(z) - (1 - t) * F.logsigmoid(-z)
    if a.focal_gamma != 0:
        miss = t * torch.sigmoid(-z) + (1 - t) * torch.sigmoid(z)
        terms = terms * miss.clamp_min(torch.finfo(z.dtype).tiny) ** a.focal_gamma
    if weight is not None:
        terms = terms * weight.to(z.dtype).expand_as(z)
    return terms if a.reduction == "none" else terms.sum() if a.reduction == "sum" else terms.mean()


def interpolate_overlap(a: arguments.InterpolateOverlap) -> Tensor:
    target = read_overlap_target(a.input, a.target)
    z = _enlarged(a, target.shape[2 - a.input.dim() :])
    if target.dim() == a.input.dim():
        is_counted = (t := target.to(z.dtype)) != a.ignore_index
        p = torch.sigmoid(torch.where(is_counted, z, 0))
    else:
        labels, is_counted, z = _sorted(target, z, a.ignore_index)
        classes = torch.arange(z.size(1), device=z.device).view(-1, *[1] * (z.dim() - 2))
        p, t = z.softmax(1), (labels[:, None] == classes).to(z.dtype)
        is_counted = is_counted[:, None]
    p, t = torch.where(is_counted, p, 0), torch.where(is_counted, t, 0)
    terms = p, p * t, t
    return torch.stack([term.flatten(2).sum(2) for term in terms], 2)
