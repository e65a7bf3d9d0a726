"""The operators that a graph traced with 0.1.0 may name."""

from typing import Any

import torch
from torch import Tensor

from ..._generated.names import ACTIVATIONS
from .kernels import SCHEMAS, TYPE_CODES
from .library import OPERATORS, define_in

_BCE = (
    "bce(Tensor input, Tensor target, Tensor? weight, Tensor? pos_weight, bool logits, "
    "int reduction, bool widen) -> Tensor"
)
_RESAMPLE = (
    "resample(Tensor input, SymInt[] size, float[] factors, int mode, bool align_corners, "
    "bool antialias, bool backward) -> Tensor"
)


def _bce(input: Tensor, target: Tensor, weight: Any, pos_weight: Any, *options: Any) -> Tensor:
    logits, reduction, widen = options
    dtype = TYPE_CODES[torch.float32 if widen else target.dtype]
    operator = OPERATORS["binary_cross_entropy" + "_with_logits" * logits]
    return operator(input, target, dtype, weight, *[pos_weight] * logits, (0, 2, 1)[reduction])


def _resample(input: Tensor, size: Any, factors: Any, *options: Any) -> Tensor:
    *filter, backward = options
    return OPERATORS["interpolate" + "_backward" * backward](input, size, *filter, factors, [], [])


def define_old_operators() -> None:
    for space in ("halokern", "halokern_no_grad"):
        define_in(space, _BCE, _bce)
        define_in(space, _RESAMPLE, _resample)
    for name in ("rrelu", "rrelu_with_mask", *ACTIVATIONS, *(f"{each}_" for each in ACTIVATIONS)):
        define_in("halokern_no_grad", SCHEMAS[name], OPERATORS[name])
