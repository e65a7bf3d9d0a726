"""Puts halokern's operators into code that was written for PyTorch's."""

from collections.abc import Iterable
from typing import TypeVar

import torch

from . import functional, nn

# Each function of torch.nn.functional, and the modules of torch.nn that call it.
_MODULES = {
    "leaky_relu": ["LeakyReLU"],
    "hardtanh": ["Hardtanh"],
    "rrelu": ["RReLU"],
    "relu": ["ReLU"],
    "relu6": ["ReLU6"],
    "hardsigmoid": ["Hardsigmoid"],
    "hardswish": ["Hardswish"],
    "elu": ["ELU"],
    "sigmoid": ["Sigmoid"],
    "tanh": ["Tanh"],
    "softplus": ["Softplus"],
    "silu": ["SiLU"],
    "gelu": ["GELU"],
    "mish": ["Mish"],
    "binary_cross_entropy": ["BCELoss"],
    "binary_cross_entropy_with_logits": ["BCEWithLogitsLoss"],
    "interpolate": ["Upsample", "UpsamplingNearest2d", "UpsamplingBilinear2d"],
}
OPERATORS = tuple(_MODULES)

Model = TypeVar("Model", bound=torch.nn.Module)


def _chosen(ops: str | Iterable[str] | None) -> list[str]:
    names = list(OPERATORS if ops is None else [ops] if isinstance(ops, str) else ops)
    for name in names:
        if name not in OPERATORS:
            raise ValueError(f"unknown operator {name!r}; choose from {', '.join(OPERATORS)}")
    return names


def convert(model: Model, ops: str | Iterable[str] | None = None) -> Model:
    """Makes the model's modules for `ops`, or for all operators, run halokern's kernels.

    It works in place and returns the model. Only the modules' classes change, so state and hooks
    stay. Your own subclasses of those modules are left alone.
    """
    ours = {
        getattr(torch.nn, name): getattr(nn, name) for op in _chosen(ops) for name in _MODULES[op]
    }
    for module in model.modules():
        if type(module) in ours:
            module.__class__ = ours[type(module)]
    return model


class Patch:
    """A redirection that lasts until undo(), or to the end of a `with` block."""

    def __init__(self, names: Iterable[str]) -> None:
        self._originals = {name: getattr(torch.nn.functional, name) for name in names}
        for name in self._originals:
            setattr(torch.nn.functional, name, getattr(functional, name))

    def undo(self) -> None:
        while self._originals:
            setattr(torch.nn.functional, *self._originals.popitem())

    def __enter__(self) -> "Patch":
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch(ops: str | Iterable[str] | None = None) -> Patch:
    """Redirects torch.nn.functional's `ops`, or all operators, for the whole process.

    Modules follow, since they call these functions; Sigmoid and Tanh do not, and need convert. Nor
    does a name that was copied earlier, as by `from torch.nn.functional import interpolate`.
    """
    names = (name for op in _chosen(ops) for name in (op, f"{op}_"))
    return Patch(name for name in names if hasattr(torch.nn.functional, name))
