"""PyTorch's own functions, under whatever another library has wrapped round them."""

import gc
import inspect
import types
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F

from .internals import MODULE_OF_BUILTINS


def _is_pytorchs(candidate: Any, name: str) -> bool:
    if type(candidate) is types.FunctionType:
        return candidate.__globals__ is vars(F) and candidate.__name__ == name
    if type(candidate) is not types.BuiltinFunctionType or candidate.__name__ != name:
        return False
    # Only these come from the module torch. There, relu is not F.relu.
    return candidate.__module__ == MODULE_OF_BUILTINS or (
        candidate.__module__ == "torch" and name.endswith(("_", "pool1d"))
    )


@cache
def genuine(name: str) -> Any:
    """The one that torch.nn.functional first had, or None. A wrapper may hold it anywhere."""
    if (given := getattr(F, name, None)) is None:
        return None
    if _is_pytorchs(unwrapped := inspect.unwrap(given), name):
        return unwrapped
    found = [each for each in gc.get_objects() if _is_pytorchs(each, name)]
    # TorchScript's overloads have the same name, and come earlier in the source.
    lines = [each.__code__.co_firstlineno if inspect.isfunction(each) else 0 for each in found]
    return found[lines.index(max(lines))] if found else None


def namesake(name: str) -> Any:
    """What PyTorch serves a call of that name with."""
    return genuine(name) or getattr(F, name, None) or getattr(torch, name, None)


@cache
def unpatched(name: str) -> Any:
    """The same, where a patch cannot reach it, unless it is built in."""
    if not inspect.isfunction(function := genuine(name)):
        return namesake(name)
    copy = types.FunctionType(function.__code__, function.__globals__, name, function.__defaults__)
    copy.__kwdefaults__, copy.__annotations__ = function.__kwdefaults__, function.__annotations__
    return copy
