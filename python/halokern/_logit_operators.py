"""The kernels on enlarged logits, with autograd. See _operators.py."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from . import _portable_logits
from ._c_api import MODES
from ._gradients import Derivatives, Gradient
from ._kernels import kernel
from ._logit_arguments import REDUCTIONS
from ._nodes import FromSaved, recorder
from ._rule import count_handed_over


def _resize(codes: Any, starts: Any, stops: Any, align_corners: bool) -> dict[str, Any]:
    window = list(zip(starts, stops, strict=True)) or None
    return {"mode": [MODES[c] for c in codes], "align_corners": align_corners, "window": window}


# PyTorch's form of each loss, from the arguments of its gradient's kernel.
def _cross_entropy(input: Tensor, target: Tensor, weight: Any, _: Tensor, *options: Any) -> Tensor:
    *resize, reduction, ignore_index, smoothing = options
    return _portable_logits.cross_entropy(
        input, target, weight, ignore_index, REDUCTIONS[reduction], smoothing, **_resize(*resize)
    )


def _binary_loss(input: Tensor, target: Tensor, weight: Any, pos: Any, *options: Any) -> Tensor:
    *resize, reduction, gamma = options
    return _portable_logits.binary_loss(
        input, target, weight, pos, REDUCTIONS[reduction], focal_gamma=gamma, **_resize(*resize)
    )


def _overlap(input: Tensor, target: Tensor, *options: Any) -> Tensor:
    *resize, ignore_index = options
    return _portable_logits.overlap(input, target, ignore_index, **_resize(*resize))


class _OfEnlargedLoss(Gradient):
    """PyTorch's operators give the derivatives of this gradient."""

    def __init__(self, name: str, operator: str, loss: Callable[..., Tensor]) -> None:
        super().__init__(name)
        self.operator, self.loss = operator, loss

    def remember(self, grad: Tensor) -> Tensor:
        return grad

    def derivatives(
        self, needed: Sequence[bool], outer: Tensor, grad: Any, *kept: Any
    ) -> Derivatives:
        count_handed_over(self.operator, "a second derivative")
        builds_graph = is_grad_enabled()
        with torch.enable_grad():
            g, x = (
                t.view_as(t) if t.requires_grad else t.detach().requires_grad_()
                for t in (grad, kept[0])
            )
            first = torch.autograd.grad(self.loss(x, *kept[1:]), x, g, create_graph=True)
            return torch.autograd.grad(first, (g, x), outer, create_graph=builds_graph)


def _loss(
    name: str, operator: str, theirs: Callable[..., Tensor], tensors: int
) -> Callable[..., Any]:
    """The kernel takes this many tensors, and then options. It may give a record with its loss."""
    forward, record = kernel(name), recorder(FromSaved, operator)
    gradient = _OfEnlargedLoss(f"{name}_backward", operator, theirs)

    def run(*arguments: Any) -> Any:
        input, *constants = arguments[:tensors]
        if is_grad_enabled() and any(t is not None and t.requires_grad for t in constants):
            raise RuntimeError("halokern: the kernel has a gradient for input alone")
        results = forward(*arguments)
        if input.requires_grad and is_grad_enabled():
            loss, *more = results if isinstance(results, tuple) else (results,)
            record(input, (loss, (input, *constants, *more), (gradient, arguments[tensors:])))
        return results

    return run


LOGIT_OPERATORS = {
    "interpolate_argmax": kernel("interpolate_argmax"),
    "interpolate_threshold": kernel("interpolate_threshold"),
    "interpolate_cross_entropy": _loss(
        "interpolate_cross_entropy", "interpolate_cross_entropy", _cross_entropy, 3
    ),
    "interpolate_bce": _loss(
        "interpolate_bce", "interpolate_binary_cross_entropy_with_logits", _binary_loss, 4
    ),
    "interpolate_overlap": _loss("interpolate_overlap", "interpolate_overlap", _overlap, 2),
}
