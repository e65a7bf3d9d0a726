"""Redirects a function of PyTorch's for all who hold it, whenever they imported it.

The function object stays the same, so pickles, traces and tests such as `activation is F.relu` see
nothing. Each redirect returns the call that undoes it.
"""

import types
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch

from ._obstacles import ORDINARY, is_compiling
from ._rule import THREAD, Function, Route, count_left, in_pytorch

Undo = Callable[[], None]


def _trampoline(*args: Any, _halokern: Any, **kwargs: Any) -> Any:
    # This code runs with the globals of PyTorch's module, so all it needs comes as a default.
    target, original, thread = _halokern
    return (original if thread.handing_over else target)(*args, **kwargs)


@cache
def _code_for(name: str, target: Function) -> types.CodeType:
    """Dynamo guards a function by its code, so a graph is reused exactly while the target is."""
    return _trampoline.__code__.replace(co_name=name)


def copy_of(function: Any) -> Function:
    copy = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__
    )
    copy.__kwdefaults__, copy.__annotations__ = function.__kwdefaults__, function.__annotations__
    return copy


def redirect_function(function: Any, target: Function) -> Undo:
    """Gives a Python function another body. TorchScript and `inspect` still find its own."""
    original = copy_of(function)
    # In this order, and back in the reverse, another thread may call it at any moment.
    function.__wrapped__ = original
    function.__kwdefaults__ = (original.__kwdefaults__ or {}) | {
        "_halokern": (target, original, THREAD)
    }
    function.__code__ = _code_for(function.__name__, target)

    def undo() -> None:
        function.__code__ = original.__code__
        function.__kwdefaults__ = original.__kwdefaults__
        del function.__wrapped__

    return undo


def redirect_builtin(name: str, devices: list[str], route: Route, target: Function) -> Undo:
    """A built-in function has no body to change, so this overrides its kernels in ATen."""

    def kernel(original: Any, below_autograd: bool, keys: Any, *args: Any, **kwargs: Any) -> Any:
        if THREAD.handing_over:
            return original(keys, *args, **kwargs)
        # The compiler has already taken PyTorch's operator, and rrelu_ can be given a generator.
        if (type(args[0]) not in ORDINARY and is_compiling()) or len(args) > 4:
            return in_pytorch(original, (keys, *args), kwargs)
        # The target would find this too, but would then have to come through here again.
        if route.no_gain and (reason := route.no_gain(*args, **kwargs)):
            count_left(route.operator, reason)
            return in_pytorch(original, (keys, *args), kwargs)
        if below_autograd and torch.is_grad_enabled():
            with torch.no_grad():
                return target(*args, **kwargs)
        return target(*args, **kwargs)

    keys = [*(f"Autograd{device}" for device in devices), *devices]  # inference mode skips some
    originals = {key: torch.library.get_kernel(f"aten::{name}", key).call_boxed for key in keys}
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for key, original in originals.items():
            override = partial(kernel, original, not key.startswith("Autograd"))
            library.impl(name, override, key, with_keyset=True, allow_override=True)

    def undo() -> None:
        library._destroy()
        # Under a compiler, PyTorch remembers which keys have kernels. With ours gone, those would
        # lead past autograd.
        getattr(torch.ops.aten, name).default._dispatch_cache.clear()

    return undo
