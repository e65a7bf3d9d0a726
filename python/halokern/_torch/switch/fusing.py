"""Lets a norm take in the activation that follows it in a Sequential.

The Sequential pairs them as it runs. So neither module changes, and either may be shared, sliced
off, replaced or given a hook.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from ... import nn
from ..._generated.names import ACTIVATIONS, MODULES
from ..internals import has_hooks
from ..support import is_eager
from .norms import NAMES

_NORMS = {getattr(nn, name) for operator in NAMES for name in MODULES[operator]}
# The others would take a second kernel anyway.
_FUSED = {
    getattr(place, MODULES[name][0]): name
    for name in ("relu", "relu6", "leaky_relu", "hardtanh", "silu")
    for place in (nn, torch.nn)
}


def _activation_between(norm: Any, following: Any) -> tuple[Any, ...] | None:
    if type(norm) not in _NORMS or (name := _FUSED.get(type(following))) is None:
        return None
    if any(has_hooks(each) or "forward" in vars(each) for each in (norm, following)):
        return None
    return name, *(getattr(following, option) for option in ACTIVATIONS[name])


class Fusing(torch.nn.Sequential):
    stock: Any  # the class that it stands in for

    def forward(self, input: Any) -> Any:
        modules, is_taken_in = [*self], False
        for module, following in zip(modules, [*modules[1:], None], strict=False):
            if is_taken_in:
                is_taken_in = False
            elif is_eager(input) and (activation := _activation_between(module, following)):
                input, is_taken_in = module(input, activation=activation), True
            else:
                input = module(input)
        return input

    def __reduce_ex__(self, protocol: Any) -> tuple[Callable[..., Any], tuple[Any, ...], Any]:
        return new_fusing, (self.stock,), self.__getstate__()


vars(Fusing)["forward"].__wrapped__ = torch.nn.Sequential.forward  # for TorchScript


@cache
def fusing(stock: Any) -> type[Fusing]:
    bases = (Fusing,) if stock is torch.nn.Sequential else (stock, Fusing)
    return type(stock.__name__, bases, {"stock": stock})


def new_fusing(stock: Any) -> Fusing:
    """Pickles name this function."""
    return object.__new__(fusing(stock))


def could_fuse(module: torch.nn.Module) -> bool:
    """Whether it runs as a Sequential does, and has a norm."""
    is_sequential = type(module).forward is torch.nn.Sequential.forward
    return is_sequential and any(type(each) in _NORMS for each in module.children())
