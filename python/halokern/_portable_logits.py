"""The operators on enlarged logits in PyTorch's own, which store them. See _portable.py."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.fx import Proxy

from ._logit_arguments import check_loss, check_target, label_type, of_logits
from ._portable import interpolate, recorded


def _enlarged(input: Tensor, size: Any, mode: Any, align_corners: bool, window: Any) -> Tensor:
    """By axis, since PyTorch's own resize turns a masked class into NaN."""
    if not input.is_floating_point():
        raise RuntimeError(f"halokern: logits must have a float type, got {input.dtype}")
    sizes, modes, _ = of_logits(input.shape, size, mode, align_corners, window)
    wide = input.to(torch.promote_types(input.dtype, torch.float32))
    return interpolate(wide, sizes, None, modes, align_corners or None, window=window)


def _sorted(target: Tensor, logits: Tensor, ignore_index: int) -> tuple[Tensor, Tensor, Tensor]:
    """The labels, which of them count, and which are out of range."""
    label_type(target.dtype)
    labels = target.long()
    is_wanted, is_class = labels != ignore_index, (labels >= 0) & (labels < logits.size(1))
    return labels, is_wanted & is_class, is_wanted & ~is_class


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
    logits = _enlarged(input.detach(), size, mode, align_corners, window)
    label_type(dtype, input.size(1))
    labels = logits.argmax(1).to(dtype)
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
    return _enlarged(input, size, mode, align_corners, window) > threshold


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
    label_type(target.dtype, input.size(1) if return_argmax else 0)
    check_loss(reduction)
    check_target(input.shape, target.shape, has_classes=False)
    logits = _enlarged(input, target.shape[1:], mode, align_corners, window)
    labels, is_counted, is_bad = _sorted(target, logits, ignore_index)
    loss = F.cross_entropy(
        torch.where(is_counted[:, None], logits, 0),
        torch.where(is_counted, labels, -100),
        None if weight is None else weight.to(logits.dtype),
        reduction=reduction,
        label_smoothing=label_smoothing,
    )
    loss = loss + torch.where(is_bad if reduction == "none" else is_bad.any(), torch.nan, 0)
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
    check_target(input.shape, target.shape, has_classes=True)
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
    has_classes = target.dim() == input.dim()
    check_target(input.shape, target.shape, has_classes)
    z = _enlarged(input, target.shape[2 - input.dim() :], mode, align_corners, window)
    if has_classes:
        p, t = torch.sigmoid(z), target.to(z.dtype)
        terms = p, p * t, t
    else:
        labels, is_counted, is_bad = (each[:, None] for each in _sorted(target, z, ignore_index))
        classes = torch.arange(z.size(1), device=z.device).view(-1, *[1] * (z.dim() - 2))
        p = torch.where(is_counted, torch.where(is_counted, z, 0).softmax(1), 0)
        t = (is_counted & (labels == classes)).to(z.dtype)
        terms = p + torch.where(is_bad, torch.nan, 0), p * t, t
    return torch.stack([term.flatten(2).sum(2) for term in terms], 2)
