"""Makes TorchScript compile PyTorch's function wherever it meets one of ours."""

from collections.abc import Callable, Iterator
from typing import Any

from .internals import compiled_overloads, find_builtin, overloads_of, register_builtin


class _OverloadsOf:
    """The names of a function's compiled overloads. They are compiled when first asked for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __iter__(self) -> Iterator[str]:
        return (each.qualified_name for each in overloads_of(self.function))


def script_as(ours: Any, theirs: Callable[..., Any]) -> None:
    if find_builtin and register_builtin and (builtin := find_builtin(theirs)):
        register_builtin(ours, builtin)
    elif ours.__name__ == "interpolate" and compiled_overloads is not None:
        compiled_overloads[ours] = _OverloadsOf(theirs)
    else:
        ours.__prepare_scriptable__ = lambda: theirs
