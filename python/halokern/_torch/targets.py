"""Reads the losses' targets and weights, for the kernels and PyTorch's operators alike."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arguments.logits import check_target
from .._native.errors import BadType, BadValue
from .internals import as_plain, only_carries_metadata
from .support import INTEGERS, ORDINARY

_AS_LABELS = {torch.int8: torch.int16, torch.uint16: torch.int32}
_AS_LABELS |= dict.fromkeys((torch.uint32, torch.uint64), torch.int64)


def wide_type(input: Tensor) -> torch.dtype:
    return torch.promote_types(input.dtype, torch.float32)


def loss_type(input: Tensor) -> torch.dtype:
    """Of cross entropy, as PyTorch gives it."""
    return wide_type(input) if torch.is_autocast_enabled(input.device.type) else input.dtype


def why_not_of_pixels(input: Tensor, target: Any) -> str | None:
    """The kinds of cross entropy that are PyTorch's work."""
    if not 3 <= input.dim() <= 5:
        return "logits without 1 to 3 spatial axes"
    is_soft = isinstance(target, Tensor) and target.is_floating_point()
    return "soft labels" if is_soft and target.shape == input.shape else None


def is_data(value: Any) -> bool:
    """Whether it stands for a tensor: a number, a list or an array."""
    return isinstance(value, (int, float, list, tuple, np.ndarray, np.generic))


def as_tensor(value: Any, input: Tensor) -> Any:
    """Numbers get the precision of the loss, and an array keeps its type."""
    if not is_data(value):
        return value
    dtype = None if isinstance(value, np.ndarray) else wide_type(input)
    return torch.as_tensor(value, dtype=dtype, device=input.device)


def plain(tensor: Any) -> Any:
    """Without a class that only carries metadata, such as torchvision's Mask."""
    is_dressed = isinstance(tensor, Tensor) and type(tensor) not in ORDINARY
    return as_plain(tensor) if is_dressed and only_carries_metadata(tensor) else tensor


def _operand(value: Any, input: Tensor) -> Tensor:
    return plain(as_tensor(value, input))


def read_labels(input: Tensor, target: Any) -> Tensor:
    """Class indices with no C axis, in a type that the kernels take."""
    labels = plain(torch.as_tensor(target, device=input.device) if is_data(target) else target)
    if labels.dim() == input.dim() and labels.size(1) == 1:
        labels = labels[:, 0]
    check_target(input.shape, labels.shape, has_classes=False)
    if labels.dtype == torch.bool:
        return labels.to(torch.uint8)
    if labels.dtype not in INTEGERS:
        raise BadType(
            f"halokern: labels must be one of the integer types, got {labels.dtype}; "
            "if they are class indices, pass target.long()"
        )
    return labels.to(_AS_LABELS[labels.dtype]) if labels.dtype in _AS_LABELS else labels


def read_class_weights(input: Tensor, weight: Any) -> Tensor | None:
    return None if weight is None else _operand(weight, input).to(wide_type(input))


def _of_planes(name: str, values: Any, input: Tensor, *inner: int) -> Tensor:
    tensor, shape = _operand(values, input).detach(), (*input.shape[:2], *inner)
    if is_data(values) and tensor.numel() == 0 and 0 in shape:  # such a list has lost its axes
        tensor = tensor.view(shape)
    if tensor.shape != shape:
        raise BadValue(
            f"halokern: {name} must have the shape {list(shape)}, got {list(tensor.shape)}"
        )
    return tensor


def read_scores(input: Tensor, scores: Any) -> Tensor | None:
    return None if scores is None else _of_planes("scores", scores, input).to(wide_type(input))


def read_boxes(input: Tensor, boxes: Any) -> Tensor | None:
    if boxes is None:
        return None
    if input.dim() != 4:
        raise BadValue(f"halokern: boxes need two spatial axes, got {list(input.shape)}")
    edges = _of_planes("boxes", boxes, input, 4)
    return edges if edges.is_floating_point() else edges.double()


def read_binary(input: Tensor, target: Any, *weights: Any) -> list[Any]:
    """A target with a C axis, and its weights. For one class they may come without that axis."""
    given = [_operand(each, input) for each in (target, *weights)]
    if input.size(1) == 1 and given[0].dim() == input.dim() - 1:
        given = [t[:, None] if t is not None and t.dim() == input.dim() - 1 else t for t in given]
    check_target(input.shape, given[0].shape, has_classes=True)
    is_taken = [t is None or t.dtype not in INTEGERS or t.dtype == torch.uint8 for t in given]
    return [
        t if taken else t.to(wide_type(input)) for t, taken in zip(given, is_taken, strict=True)
    ]


def read_overlap_target(input: Tensor, target: Any) -> Tensor:
    """It has a C axis if it is binary. The softmax of one class would only ever be 1."""
    shape = np.shape(target) if is_data(target) else target.shape
    is_binary = input.size(1) == 1 or (len(shape) == input.dim() and shape[1] != 1)
    return read_binary(input, target)[0] if is_binary else read_labels(input, target)
