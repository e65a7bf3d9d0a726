"""Defines torch.ops.halokern, through which torch.compile sees the operators."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ._c_api import VERSION
from ._internals import is_forward_mode
from ._kernels import overload_for, schemas
from ._obstacles import is_compiling
from ._operators import OPERATORS
from ._taps import is_fixed


def _without_tangents(name: str, operator: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        if is_forward_mode() and any(
            isinstance(argument, torch.Tensor)
            and forward_ad.unpack_dual(argument).tangent is not None
            for argument in arguments
        ):
            raise NotImplementedError(
                f"torch.ops.halokern.{name} has no forward-mode derivative; halokern.functional has"
            )
        return operator(*arguments)

    return run


# The compiler's cache on disk knows an operator by its name alone, and may outlive a release.
_FOR_DYNAMO = f"halokern_{VERSION.replace('.', '_')}"
# Programs that were traced with 0.1.0 also name the last.
_SPACES = "halokern", _FOR_DYNAMO, "halokern_no_grad"
_LIBRARIES = [torch.library.Library(name, "DEF") for name in _SPACES]
for _library in _LIBRARIES:
    for _name, _operator in OPERATORS.items():
        for _overload, _schema in schemas(_name).items():
            _library.define(_schema)
            _library.impl(
                _overload, _without_tangents(_name, _operator), "CompositeImplicitAutograd"
            )

_IN_TORCH_OPS = {
    name: overload_for(getattr(getattr(torch.ops, _FOR_DYNAMO), name), name) for name in OPERATORS
}


def operator_named(name: str) -> Callable[..., Any]:
    """Dynamo needs the operator in torch.ops. Everything else is quicker without the dispatcher."""
    return _IN_TORCH_OPS[name] if is_dynamo_compiling() else OPERATORS[name]


def floats(*lists: Sequence[float]) -> tuple[Any, ...]:
    """All of an operator's lists of floats. They are tensors if a compiler has a symbol in any."""
    if not any(lists) or not is_compiling() or all(is_fixed(x) for each in lists for x in each):
        return lists
    one = torch.ones(1, dtype=torch.float64, device="cpu")
    return tuple(torch.cat([one[:0], *(one * x for x in each)]) for each in lists)
