"""Makes TorchScript compile PyTorch's function wherever it meets one of ours."""

from collections.abc import Callable, Iterator
from typing import Any

import torch


class _OverloadsOf:
    """The names of a function's compiled overloads. They are compiled when first asked for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __iter__(self) -> Iterator[str]:
        return (each.qualified_name for each in torch.jit._script._get_overloads(self.function))


def script_as(ours: Any, theirs: Callable[..., Any]) -> None:
    if not hasattr(torch.jit, "script"):  # newer versions of PyTorch have dropped it
        return
    if builtin := torch.jit._builtins._find_builtin(theirs):
        torch.jit._builtins._register_builtin(ours, builtin)
    elif theirs is torch.nn.functional.interpolate:
        torch.jit._state._jit_function_overload_caching[ours] = _OverloadsOf(theirs)
    else:
        ours.__prepare_scriptable__ = lambda: theirs
