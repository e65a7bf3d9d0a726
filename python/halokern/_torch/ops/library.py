"""Defines torch.ops.halokern, through which torch.compile sees the operators."""

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ..._native.c_api import VERSION
from ..internals import is_forward_mode
from ..support import is_compiling, is_fixed
from .kernels import SCHEMAS, overload_for, overloads

# The kernels with their derivatives, under their names in torch.ops.halokern.
OPERATORS: dict[str, Callable[..., Any]] = {}
_IN_TORCH_OPS: dict[str, Callable[..., Any]] = {}

# The compiler's cache on disk knows an operator by its name alone, and may outlive a release.
FOR_DYNAMO = f"halokern_{zlib.crc32(repr((VERSION, SCHEMAS)).encode()):x}"
_library_of = functools.cache(lambda space: torch.library.Library(space, "DEF"))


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


def define_in(space: str, schema: str, operator: Callable[..., Any]) -> None:
    for name, own in overloads(schema).items():
        _library_of(space).define(own)
        run = _without_tangents(name.removesuffix(".varying"), operator)
        _library_of(space).impl(name, run, "CompositeImplicitAutograd")


def define(name: str, operator: Callable[..., Any]) -> None:
    for space in ("halokern", FOR_DYNAMO):
        define_in(space, SCHEMAS[name], operator)
    OPERATORS[name] = operator
    _IN_TORCH_OPS[name] = overload_for(getattr(getattr(torch.ops, FOR_DYNAMO), name), name)


def operator_named(name: str) -> Callable[..., Any]:
    """Dynamo needs the operator in torch.ops. Everything else is quicker without the dispatcher."""
    return _IN_TORCH_OPS[name] if is_dynamo_compiling() else OPERATORS[name]


def floats(*lists: Sequence[float]) -> tuple[Any, ...]:
    """All of an operator's lists of floats. They are tensors if a compiler has a symbol in any."""
    if not any(lists) or not is_compiling() or all(is_fixed(x) for each in lists for x in each):
        return lists
    one = torch.ones(1, dtype=torch.float64, device="cpu")
    return tuple(torch.cat([one[:0], *(one * x for x in each)]) for each in lists)
