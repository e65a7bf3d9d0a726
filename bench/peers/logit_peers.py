"""The operators on logits, as a model has them in PyTorch's operators."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

import halokern.functional as H

Case = dict[str, Any]


def _binary_loss(z: Tensor, target: Tensor, focal_gamma: float = 0) -> Tensor:
    t = target.to(z.dtype)
    if focal_gamma == 0:
        return F.binary_cross_entropy_with_logits(z, t)
    p = z.sigmoid()
    miss = 1 - (p * t + (1 - p) * (1 - t))
    return (F.binary_cross_entropy_with_logits(z, t, reduction="none") * miss**focal_gamma).mean()


def _overlap(z: Tensor, target: Tensor) -> Tensor:
    if target.dim() == z.dim():
        p, t = z.sigmoid(), target
    else:
        classes = torch.arange(z.size(1), device=z.device).view(-1, *[1] * (z.dim() - 2))
        p, t = z.softmax(1), target[:, None] == classes
    axes = [*range(2, z.dim())]
    return torch.stack([p.sum(axes), (p * t).sum(axes), t.sum(axes, dtype=p.dtype)], 2)


def _labels(z: Tensor, scores: Tensor | None = None) -> Tensor:
    return (z if scores is None else scores[..., None, None] * z.sigmoid()).argmax(1)


def _masks(z: Tensor, boxes: Tensor | None = None, packed: bool = False) -> Tensor:
    masks = z > 0
    if boxes is not None:
        left, top, right, bottom = boxes[..., None, None].unbind(2)
        y, x = (torch.arange(n, device=z.device) for n in z.shape[2:])
        masks &= (left <= x) & (x < right)
        masks &= (top <= y[:, None]) & (y[:, None] < bottom)
    if not packed:
        return masks
    bits = F.pad(masks, (0, -z.size(-1) % 8)).unflatten(-1, (-1, 8))
    shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=z.device)
    return (bits.to(torch.uint8) << shifts).sum(-1, dtype=torch.uint8)


LABELS: dict[str, Callable[..., Tensor]] = {
    "interpolate_argmax": _labels,
    "interpolate_threshold": _masks,
}
LOSSES: dict[str, Callable[..., Tensor]] = {
    "cross_entropy": F.cross_entropy,
    "interpolate_cross_entropy": F.cross_entropy,
    "interpolate_binary_cross_entropy_with_logits": _binary_loss,
    "interpolate_overlap": _overlap,
}
OPERATORS = LABELS | LOSSES


def size_of(case: Case) -> list[int]:
    return case.get("args", {}).get("size", case["shape"][2:])


def is_at_full_size(case: Case) -> bool:
    return case["op"] in LOSSES and size_of(case) == case["shape"][2:]


def floor_bytes(logits: Tensor, labels: Tensor) -> tuple[int, int]:
    """Of each direction at full size."""
    return logits.nbytes + labels.nbytes, 2 * logits.nbytes + labels.nbytes


def for_the_cpu(case: Case) -> Case:
    return case | {"shape": [math.ceil(case["shape"][0] / 8), *case["shape"][1:]]}


def make_target(case: Case, device: str) -> list[Tensor]:
    (batch, classes, *_), arguments = case["shape"], case.get("args", {})
    if arguments.get("boxes"):  # between two random corners
        corners = torch.rand(batch, classes, 2, 2) * torch.tensor(size_of(case)[::-1])
        return [corners.sort(2).values.flatten(2).to(device)]
    if case["op"] in LABELS:
        return [torch.rand(batch, classes, device=device)] if arguments.get("scores") else []
    if "binary" not in case["op"] and arguments.get("labels", True):
        return [torch.randint(classes, (batch, *size_of(case)), device=device)]
    masks = torch.rand(batch, classes, *size_of(case), device=device).round_()
    return [masks.to(getattr(torch, arguments.get("target_dtype", "float32")))]


def _options(case: Case, *names: str) -> dict[str, Any]:
    return {name: case["args"][name] for name in names if name in case.get("args", {})}


def _under_autocast(loss: Callable[..., Tensor], x: Tensor, *target: Tensor) -> Tensor:
    """A 16-bit loss is taken so in training."""
    with torch.autocast(x.device.type, enabled=x.element_size() == 2):
        return loss(x, *target)


def _crop(case: Case) -> list[tuple[int, int]]:
    ends = case.get("args", {}).get("crop", [])
    return [*zip(ends[::2], ends[1::2], strict=True)]


def ours(case: Case) -> Callable[..., Tensor]:
    own = ("size", "via", "packed") if case["op"] in LABELS else ("focal_gamma",)
    function = partial(getattr(H, case["op"]), **_options(case, "align_corners", *own))
    if case["op"] in LABELS:
        names, crop = _options(case, "boxes", "scores"), _crop(case) or None
        return lambda x, *more: function(x, crop=crop, **dict(zip(names, more, strict=False)))
    return partial(_under_autocast, function) if case["op"] == "cross_entropy" else function


def theirs(case: Case) -> Callable[..., Tensor]:
    mode = ("linear", "bilinear", "trilinear")[len(case["shape"]) - 3]
    resize: Any = partial(F.interpolate, mode=mode, **_options(case, "align_corners"))
    reduce = partial(OPERATORS[case["op"]], **_options(case, "focal_gamma", "packed"))
    via, crop = case.get("args", {}).get("via"), [slice(*ends) for ends in _crop(case)]

    def function(x: Tensor, *target: Tensor) -> Tensor:
        x = resize(x, size=via) if via else x
        x = x[(slice(None), slice(None), *crop)]
        return reduce(x if is_at_full_size(case) else resize(x, size=size_of(case)), *target)

    return partial(_under_autocast, function) if case["op"] in LOSSES else function


def check(case: Case, inputs: list[Tensor]) -> None:
    """Compares the last image's result and gradient with PyTorch's in float64."""
    x, *target = (t[-1:].detach() for t in inputs)
    x, wide = x.requires_grad_(), x.double().requires_grad_()
    y, expected = ours(case)(x, *target), theirs(case)(wide, *target)
    if case["op"] in LABELS:
        # Rounding may tip a few near ties.
        assert (y != expected).double().mean() < 1e-4, case["name"]
        return
    torch.testing.assert_close(y.double(), expected, rtol=1e-4, atol=0)
    g = torch.rand_like(y)
    (dx,), (wanted,) = torch.autograd.grad(y, x, g), torch.autograd.grad(expected, wide, g.double())
    slack = 1e-4 * wanted.abs().max().item()
    torch.testing.assert_close(dx.double(), wanted, rtol=torch.finfo(x.dtype).eps, atol=slack)
