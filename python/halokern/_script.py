"""Makes TorchScript compile PyTorch's function wherever it meets one of ours."""

from collections.abc import Callable, Iterator
from typing import Any

from ._internals import find

# Newer versions of PyTorch have dropped TorchScript.
_find_builtin = find("torch.jit._builtins:_find_builtin")
_register_builtin = find("torch.jit._builtins:_register_builtin")
_overloads_of = find("torch.jit._script:_get_overloads")
_overloads = find("torch.jit._state:_jit_function_overload_caching")


class _OverloadsOf:
    """The names of a function's compiled overloads. They are compiled when first asked for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __iter__(self) -> Iterator[str]:
        return (each.qualified_name for each in _overloads_of(self.function))


def script_as(ours: Any, theirs: Callable[..., Any]) -> None:
    if _find_builtin and _register_builtin and (builtin := _find_builtin(theirs)):
        _register_builtin(ours, builtin)
    elif ours.__name__ == "interpolate" and _overloads is not None:
        _overloads[ours] = _OverloadsOf(theirs)
    else:
        ours.__prepare_scriptable__ = lambda: theirs
