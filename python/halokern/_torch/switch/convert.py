"""Switches one model, by changing the classes of its modules."""

from collections.abc import Iterable
from typing import Any, TypeVar

import torch

from ... import nn
from ..._generated.names import MODULES
from .fusing import Fusing, could_fuse, fusing
from .policies import chosen

Model = TypeVar("Model", bound=torch.nn.Module)

_STOCK = {getattr(nn, name): getattr(torch.nn, name) for op in MODULES for name in MODULES[op]}


def convert(
    model: Model,
    ops: str | Iterable[str] = "auto",
    *,
    keep_format: bool = False,
    fuse: bool = False,
) -> Model:
    """Makes the model's modules run halokern's kernels. `ops` and `keep_format` are as for patch.

    It works in place and returns the model. Only the modules' classes change, so state and hooks
    stay. Your own subclasses of those modules are left alone. With `fuse`, a norm takes in the
    activation that follows it in a Sequential.
    """
    names, policy = chosen(ops, keep_format)
    ours = {getattr(torch.nn, name): getattr(nn, name) for op in names for name in MODULES[op]}
    for module in model.modules():
        if kind := ours.get(_STOCK.get(type(module), type(module))):
            module.__class__ = kind
            vars(module)["_halokern_policy"] = policy
    for module in filter(could_fuse, model.modules() if fuse else ()):
        stock: Any = type(module)
        module.__class__ = fusing(stock)
    return model


def revert(model: Model) -> Model:
    """Undoes convert in place, and returns the model."""
    for module in model.modules():
        if type(module) in _STOCK:
            module.__class__ = _STOCK[type(module)]
            vars(module).pop("_halokern_policy", None)
        elif isinstance(module, Fusing):
            module.__class__ = module.stock
    return model
