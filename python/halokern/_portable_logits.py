"""The operators on enlarged logits in PyTorch's own, which store them. See _portable.py."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import Proxy

from ._logit_arguments import check_loss, check_modes, label_type
from ._portable import interpolate, recorded
from ._resizes import per_axis
from ._targets import read_binary, read_class_weights, read_labels, read_overlap_target, wide_type


def _widened(input: Tensor, mode: Any) -> Tensor:
    if not input.is_floating_point():
        raise RuntimeError(f"halokern: logits must have a float type, got {input.dtype}")
    check_modes(mode)
    return input.to(wide_type(input))


def _enlarged(input: Tensor, size: Any, mode: Any, align_corners: bool, window: Any) -> Tensor:
    """By axis, since PyTorch's own resize turns a masked class into NaN."""
    modes = per_axis("mode", mode, input.dim() - 2)
    return interpolate(
        _widened(input, mode), size, None, modes, align_corners or None, window=window
    )


def _to_compare(input: Tensor, size: Any, mode: Any, align_corners: bool, window: Any) -> Tensor:
    """Enlarged logits of which only the order matters, so a finite number may mask a class. An
    exporter then has one Resize."""
    if window is not None or not isinstance(mode, str):
        return _enlarged(input, size, mode, align_corners, window)
    wide = _widened(input, mode)
    far = torch.finfo(wide.dtype).max / 4
    return interpolate(wide.clamp(-far, far), size, None, mode, align_corners or None)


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


def argmax(
    input: Tensor,
    size: Any,
    mode: Any = "linear",
    align_corners: bool = False,
    *,
    dtype: torch.dtype = torch.int64,
    return_max: bool = False,
    window: Any = None,
) -> Any:
    if isinstance(input, Proxy):
        return recorded(
            argmax,
            input,
            size,
            mode,
            align_corners,
            dtype=dtype,
            return_max=return_max,
            window=window,
        )
    logits = (_enlarged if return_max else _to_compare)(
        input.detach(), size, mode, align_corners, window
    )
    labels = logits.argmax(1).to(getattr(torch, label_type(dtype, input.size(1))))
    return (labels, logits.amax(1).to(input.dtype)) if return_max else labels


def exceeds(
    input: Tensor,
    size: Any,
    threshold: float = 0.0,
    mode: Any = "linear",
    align_corners: bool = False,
    *,
    window: Any = None,
) -> Tensor:
    if isinstance(input, Proxy):
        return recorded(exceeds, input, size, threshold, mode, align_corners, window=window)
    enlarge = _to_compare if abs(threshold) < 1e30 else _enlarged
    return enlarge(input, size, mode, align_corners, window) > threshold


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    mode: Any = "linear",
    align_corners: bool = False,
    *,
    return_argmax: bool = False,
    window: Any = None,
) -> Any:
    if isinstance(input, Proxy):
        rest = weight, ignore_index, reduction, label_smoothing, mode, align_corners
        return recorded(
            cross_entropy, input, target, *rest, return_argmax=return_argmax, window=window
        )
    check_loss(reduction)
    target, weight = read_labels(input, target), read_class_weights(input, weight)
    label_type(target.dtype, input.size(1) if return_argmax else 0)
    logits = _enlarged(input, target.shape[1:], mode, align_corners, window)
    labels, is_counted, counted = _sorted(target, logits, ignore_index)
    labels = torch.where(is_counted, labels, -100)
    loss = F.cross_entropy(
        counted, labels, weight, reduction=reduction, label_smoothing=label_smoothing
    )
    return (loss, logits.argmax(1).to(target.dtype)) if return_argmax else loss


def _reduced(terms: Tensor, reduction: str) -> Tensor:
    return terms if reduction == "none" else terms.sum() if reduction == "sum" else terms.mean()


def binary_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: str = "mean",
    mode: Any = "linear",
    align_corners: bool = False,
    *,
    focal_gamma: float = 0.0,
    window: Any = None,
) -> Tensor:
    if isinstance(input, Proxy):
        rest = weight, pos_weight, reduction, mode, align_corners
        return recorded(binary_loss, input, target, *rest, focal_gamma=focal_gamma, window=window)
    check_loss(reduction, focal_gamma)
    target, weight, pos_weight = read_binary(input, target, weight, pos_weight)
    z = _enlarged(input, target.shape[2:], mode, align_corners, window)
    # Finite, so that a masked class times a target of 0 is 0.
    z, t = z.clamp(torch.finfo(z.dtype).min, torch.finfo(z.dtype).max), target.to(z.dtype)
    positive = t if pos_weight is None else t * pos_weight.to(z.dtype).expand_as(z)
    terms = -positive * F.logsigmoid(z) - (1 - t) * F.logsigmoid(-z)
    if focal_gamma != 0:
        miss = t * torch.sigmoid(-z) + (1 - t) * torch.sigmoid(z)
        terms = terms * miss.clamp_min(torch.finfo(z.dtype).tiny) ** focal_gamma
    if weight is not None:
        terms = terms * weight.to(z.dtype).expand_as(z)
    return _reduced(terms, reduction)


def overlap(
    input: Tensor,
    target: Tensor,
    ignore_index: int = -100,
    mode: Any = "linear",
    align_corners: bool = False,
    *,
    window: Any = None,
) -> Tensor:
    if isinstance(input, Proxy):
        return recorded(overlap, input, target, ignore_index, mode, align_corners, window=window)
    target = read_overlap_target(input, target)
    z = _enlarged(input, target.shape[2 - input.dim() :], mode, align_corners, window)
    if target.dim() == input.dim():
        is_counted = (t := target.to(z.dtype)) != ignore_index
        p = torch.sigmoid(torch.where(is_counted, z, 0))
    else:
        labels, is_counted, z = _sorted(target, z, ignore_index)
        classes = torch.arange(z.size(1), device=z.device).view(-1, *[1] * (z.dim() - 2))
        p, t, is_counted = (
            z.softmax(1),
            (labels[:, None] == classes).to(z.dtype),
            is_counted[:, None],
        )
    p, t = torch.where(is_counted, p, 0), torch.where(is_counted, t, 0)
    terms = p, p * t, t
    return torch.stack([term.flatten(2).sum(2) for term in terms], 2)
