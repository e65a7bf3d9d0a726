"""Makes TorchScript compile PyTorch's function wherever it meets one of ours."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.jit._builtins import _find_builtin, _register_builtin
from torch.jit._script import _get_overloads
from torch.jit._state import _jit_function_overload_caching


class _OverloadsOf:
    """The names of a function's compiled overloads. They are compiled when first asked for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __iter__(self) -> Iterator[str]:
        return (overload.qualified_name for overload in _get_overloads(self.function))


def script_as(ours: Any, theirs: Callable[..., Any]) -> None:
    if builtin := _find_builtin(theirs):
        _register_builtin(ours, builtin)
    elif theirs is torch.nn.functional.interpolate:
        _jit_function_overload_caching[ours] = _OverloadsOf(theirs)
    else:
        ours.__prepare_scriptable__ = lambda: theirs
