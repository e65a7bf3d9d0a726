"""Defines torch.ops.halokern, through which torch.compile sees the operators."""

from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ._kernels import schema
from ._operators import OPERATORS


def _without_tangents(name: str, operator: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        if forward_ad._current_level >= 0 and any(
            isinstance(argument, torch.Tensor)
            and forward_ad.unpack_dual(argument).tangent is not None
            for argument in arguments
        ):
            raise NotImplementedError(
                f"torch.ops.halokern.{name} has no forward-mode derivative; halokern.functional has"
            )
        return operator(*arguments)

    return run


# Programs that were traced with 0.1.0 also name the second.
_LIBRARIES = [torch.library.Library(name, "DEF") for name in ("halokern", "halokern_no_grad")]
for _library in _LIBRARIES:
    for _name, _operator in OPERATORS.items():
        _library.define(schema(_name))
        _library.impl(_name, _without_tangents(_name, _operator), "CompositeImplicitAutograd")


def operator_named(name: str) -> Callable[..., Any]:
    """Dynamo needs the operator in torch.ops. Everything else is quicker without the dispatcher."""
    return getattr(torch.ops.halokern, name).default if is_dynamo_compiling() else OPERATORS[name]
