"""The functions that convert and patch put in place of PyTorch's."""

import dataclasses
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch

from ... import functional
from ..._generated.names import MODULES
from ..rule import ROUTES, THREAD, Function, entry, with_targets
from ..stock import unpatched
from .auto import ALWAYS_LEFT, LEFT_ON_CUDA, NO_GAIN, NO_GAIN_KEEPING_FORMAT, leaving_cuda_at_once
from .conventions import as_pytorch
from .patches import POLICY_OF, Patch

OPERATORS = tuple(MODULES)

# Which functions a module or a patch calls. Pickles hold these words.
DIRECT, ALWAYS, AUTO = "direct", "always", "auto"
_KEEPING_FORMAT = ", keeping the format"


def is_auto(policy: str) -> bool:
    return policy.startswith(AUTO)


def chosen(ops: str | Iterable[str] | None, keep_format: bool) -> tuple[list[str], str]:
    """The operators that `ops` names, and the policy for them."""
    names = [AUTO] if ops is None else [ops] if isinstance(ops, str) else list(ops)
    policy = (AUTO if names == [AUTO] else ALWAYS) + (_KEEPING_FORMAT if keep_format else "")
    if names in ([AUTO], ["all"]):
        return list(OPERATORS), policy
    for name in names:
        if name not in OPERATORS:
            raise ValueError(
                f'unknown operator {name!r}; give "auto" or "all", or choose from '
                + ", ".join(OPERATORS)
            )
    return names, policy


def _as_namesake(name: str, policy: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """PyTorch's function hands itself to a tensor's class, and that call of it comes back to us."""
    target, theirs = FUNCTIONS[policy][name], unpatched(name).__call__
    if THREAD.targets().get(name) is target:
        return theirs(*args, **kwargs)
    with Patch({name: target}, is_shared=False):
        return with_targets({name: target}, theirs, args, kwargs)


def _switched(name: str, policy: str) -> Function:
    keep_format = policy.endswith(_KEEPING_FORMAT)
    left = (
        ALWAYS_LEFT if not is_auto(policy) else NO_GAIN_KEEPING_FORMAT if keep_format else NO_GAIN
    )
    route = as_pytorch(name, ROUTES[name], keep_format)
    as_namesake = partial(_as_namesake, name, policy)
    function = entry(
        dataclasses.replace(route, no_gain=left.get(route.operator), as_namesake=as_namesake)
    )
    if not is_auto(policy):
        return function
    return leaving_cuda_at_once(name, function) if name in LEFT_ON_CUDA else function


_NAMES = [name for name in ROUTES if name.removesuffix("_") in OPERATORS]
FUNCTIONS: dict[str, dict[str, Function]] = {
    DIRECT: {name: getattr(functional, name) for name in _NAMES},
    **{
        policy: {name: _switched(name, policy) for name in _NAMES}
        for policy in (ALWAYS, AUTO, ALWAYS + _KEEPING_FORMAT, AUTO + _KEEPING_FORMAT)
    },
}
POLICY_OF.update({f: policy for policy, each in FUNCTIONS.items() for f in each.values()})


class Switched(torch.nn.Module):
    """The base of our namesakes of the modules in torch.nn."""

    _halokern_policy = DIRECT  # convert sets another

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("halokern.") and "forward" in vars(cls):
            # TorchScript reads the source of what a function wraps, and so compiles PyTorch's.
            stock: Any = cls.__bases__[-1]
            vars(cls)["forward"].__wrapped__ = stock.forward

    def _function(self, name: str) -> Function:
        return FUNCTIONS[self._halokern_policy][name]
