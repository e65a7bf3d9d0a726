"""Switches the whole process, by redirecting the functions of torch.nn.functional."""

import inspect
import threading
from collections.abc import Iterable
from typing import Any

import torch
import torch.compiler.config
import torch.utils.checkpoint

from ._auto import TIES_ON_CUDA, leaving_cuda_at_once
from ._redirects import Undo, copy_of, redirect_builtin, redirect_function
from ._rule import Function
from ._switch import ALWAYS, AUTO, FUNCTIONS, chosen, switched

_lock = threading.RLock()
_patches: list["Patch"] = []  # oldest first
_policies: dict[str, str] = {}  # by function: what those patches amount to
_undos: list[Undo] = []

_STOCK = {
    name: inspect.unwrap(function)
    for name, function in vars(torch.nn.functional).items()
    if name in FUNCTIONS[ALWAYS]
}
_COPIES = {name: copy_of(f) for name, f in _STOCK.items() if inspect.isfunction(f)}
_checkpoint = inspect.unwrap(torch.utils.checkpoint.checkpoint)
_stock_checkpoint = copy_of(_checkpoint)

# Each in-place call that "auto" leaves to PyTorch goes on to one of these built-ins.
_BEHIND_FUNCTIONS = ("relu_", "hardtanh_", "leaky_relu_")


def _checkpoint_with_patches(function: Function | None = None, *args: Any, **kwargs: Any) -> Any:
    """The backward may come after the patch has ended, and must recompute what the forward did."""
    if function is None:
        return _stock_checkpoint(*args, **kwargs)
    policies = _policies

    def as_patched(*args: Any, **kwargs: Any) -> Any:
        if _policies == policies:
            return function(*args, **kwargs)
        with Patch(policies):
            return function(*args, **kwargs)

    return _stock_checkpoint(as_patched, *args, **kwargs)


def _tag_compiled_graphs() -> Undo:
    """The compiler's cache on disk knows a function by its name alone."""
    config = torch.compiler.config
    before = config.cache_key_tag
    config.cache_key_tag = f"{before} halokern {sorted(_policies.items())}"
    return lambda: setattr(config, "cache_key_tag", before)


def _redirect(name: str, policy: str) -> Undo:
    function, route, target = _STOCK[name], switched(name, policy), FUNCTIONS[policy][name]
    leaves_cuda = policy == AUTO and route.operator in TIES_ON_CUDA
    if inspect.isfunction(function):
        if leaves_cuda:
            target = leaving_cuda_at_once(route.operator, target, _COPIES[name])
        return redirect_function(function, target)
    # Overriding a built-in costs a transformer 2% of a step, too much only to count its calls.
    devices = ["CPU"] if leaves_cuda else ["CPU", "CUDA"]
    if policy == AUTO and name in _BEHIND_FUNCTIONS:
        devices = []
    return redirect_builtin(name, devices, route, target)


def _apply_patches() -> None:
    global _policies
    while _undos:
        _undos.pop()()
    _policies = {name: policy for patch in _patches for name, policy in patch._policies.items()}
    for name, policy in _policies.items():
        _undos.append(_redirect(name, policy))
    if _policies:
        _undos.append(redirect_function(_checkpoint, _checkpoint_with_patches))
        _undos.append(_tag_compiled_graphs())


class Patch:
    """A redirection that lasts until undo(), or to the end of a `with` block.

    Patches may overlap, and end in any order. For each function, the latest that is left holds.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._policies = names if isinstance(names, dict) else dict.fromkeys(names, ALWAYS)
        for name in self._policies:
            if name not in _STOCK:
                raise AttributeError(f"halokern has no replacement for torch.nn.functional.{name}")
        with _lock:
            _patches.append(self)
            _apply_patches()

    def undo(self) -> None:
        with _lock:
            if self in _patches:
                _patches.remove(self)
                _apply_patches()

    def __enter__(self) -> "Patch":
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()


def patch(ops: str | Iterable[str] | None = None) -> Patch:
    """Redirects torch.nn.functional's `ops`, all operators, or with "auto" the calls that gain.

    It holds for the whole process, however a function was imported. Modules follow, since they call
    these functions; Sigmoid and Tanh do not, and need convert.
    """
    operators, policy = chosen(ops)
    names = (name for operator in operators for name in (operator, f"{operator}_"))
    return Patch({name: policy for name in names if name in _STOCK})
