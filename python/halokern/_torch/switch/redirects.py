"""Redirects a function of PyTorch's for all who hold it, whenever they imported it.

The function object stays the same, so pickles, traces and tests such as `activation is F.relu` see
nothing. PyTorch's dispatcher is left alone: other threads read it without a lock.
"""

import ctypes
import inspect
import types
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from ..internals import is_past_dynamo
from ..ops.kernels import extension
from ..rule import THREAD, Function
from ..stock import genuine, unpatched
from ..support import ORDINARY

# One change of state. It runs no bytecode, so only an audit hook lets a thread or a signal come
# between two. Calls must work there too.
Step = Callable[[], Any]


def _trampoline(*args: Any, _halokern: Any, **kwargs: Any) -> Any:
    # This code runs with the globals of PyTorch's module, so all it needs comes as a default.
    name, original, thread = _halokern
    return thread.targets().get(name, original)(*args, **kwargs)


@cache
def _code_for(name: str, target: Function) -> types.CodeType:
    """Dynamo guards a function by its code, so a graph is reused exactly while the target is."""
    return _trampoline.__code__.replace(co_name=name)


class _PythonFunction:
    """It gets another body. TorchScript and `inspect` still find its own."""

    def __init__(self, name: str) -> None:
        self.name, self.function, self.original = name, genuine(name), unpatched(name)
        # It stays for good: a call that began under a patch may bind its arguments after the undo.
        payload = {"_halokern": (name, self.original, THREAD)}
        self.function.__kwdefaults__ = (self.original.__kwdefaults__ or {}) | payload

    def on(self, target: Function) -> list[Step]:
        state = {"__wrapped__": self.original, "__code__": _code_for(self.name, target)}
        return [partial(setattr, self.function, *item) for item in state.items()]

    def off(self) -> list[Step]:
        restore = partial(setattr, self.function, "__code__", self.original.__code__)
        return [restore, partial(vars(self.function).pop, "__wrapped__", None)]


_BUILTIN_TARGETS: dict[int, Function] = {}
extension.halokern_redirecting_call.restype = ctypes.c_void_p
_REDIRECTING_CALL = extension.halokern_redirecting_call(ctypes.py_object(_BUILTIN_TARGETS))


def _vectorcall_of(builtin: Any) -> ctypes.c_void_p | None:
    """Python calls through this pointer unless it is null, as it is in PyTorch's built-ins."""
    kind = type(builtin)
    fields = (ctypes.c_ssize_t * 6).from_address(id(kind) + object.__basicsize__)
    _, _, size, _, _, offset = fields  # the start of a PyTypeObject
    if size != kind.__basicsize__ or not 0 < offset < size:
        return None
    pointer = ctypes.c_void_p.from_address(id(builtin) + offset)
    return pointer if pointer.value is None else None


class _Builtin:
    """It has no body to change, so it gets a vectorcall. Its `__call__` still does its own work."""

    def __init__(self, name: str, pointer: ctypes.c_void_p) -> None:
        self.pointer, original = pointer, genuine(name).__call__

        def call(*args: Any, **kwargs: Any) -> Any:
            # Dynamo has no guard that could tell a graph of ours from one of PyTorch's.
            if not args or (type(args[0]) not in ORDINARY and is_past_dynamo()):
                return original(*args, **kwargs)
            return THREAD.targets().get(name, original)(*args, **kwargs)

        _BUILTIN_TARGETS[id(genuine(name))] = call

    def on(self, target: Function) -> list[Step]:
        return [partial(setattr, self.pointer, "value", _REDIRECTING_CALL)]

    def off(self) -> list[Step]:
        return [partial(setattr, self.pointer, "value", None)]


class _LeftAlone:
    """Another library has put its own in PyTorch's place, or Python has changed."""

    def on(self, target: Function) -> list[Step]:
        return []

    def off(self) -> list[Step]:
        return []


@cache
def redirect_of(name: str) -> _PythonFunction | _Builtin | _LeftAlone:
    """Its steps make calls follow the thread's targets."""
    function = genuine(name)
    if inspect.isfunction(function):
        return _PythonFunction(name)
    if function is not None and (pointer := _vectorcall_of(function)) is not None:
        return _Builtin(name, pointer)
    return _LeftAlone()
