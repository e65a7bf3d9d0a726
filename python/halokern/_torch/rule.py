"""The one rule: our kernel serves a call if it can, and PyTorch otherwise. Both are counted.

After a Refusal, PyTorch is asked too, as it may take the arguments.
"""

import functools
import os
import threading
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import torch
from torch.compiler import is_dynamo_compiling
from torch.fx import Proxy
from torch.overrides import handle_torch_function, has_torch_function

from .._native.errors import Failure, Refusal
from .internals import has_function_mode, while_tracing
from .ops.kernels import is_plain
from .report import CALLS, Calls
from .script import script_as
from .stock import namesake
from .subclasses import call_undressed, dressed_among
from .support import FLOATS, OTHER_CLASS, OTHER_TYPE, unsupported

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)
# Takes a function's arguments, and gives a reason for PyTorch to serve them, or None.
Reason = Callable[..., str | None]
# By name, the functions that stand in for PyTorch's.
Targets = Mapping[str, Function]

_ERRORS = ValueError, TypeError, RuntimeError, AssertionError, IndexError
_NONE: Targets = {}
_FUSING = frozenset({"activation", "residual"})  # which no function of PyTorch's takes


class BadForPyTorch(Refusal):
    """A switched call that PyTorch would refuse, and so with its own error, even in strict mode."""


class Thread(threading.local):
    """`shared` is set on the class, by the patches. A thread may have its `own` for a while."""

    shared: Targets = _NONE
    own: Targets | None = None

    def targets(self) -> Targets:
        return self.shared if self.own is None else self.own


THREAD = Thread()


@dataclass(frozen=True)
class Route:
    """How the calls of one function are served."""

    operator: str
    ours: Function
    theirs: Function
    types: Container[torch.dtype]  # of the input
    unsupported: Reason | None  # beyond those of the input
    no_gain: Reason | None = None
    # Whether the call was written for PyTorch, which then has the last word on its arguments.
    switched: bool = False
    # For such a call: it offers the arguments to their classes, as those of PyTorch's function.
    as_namesake: Function | None = None


ROUTES: dict[str, Route] = {}
PUBLIC: dict[str, Function] = {}


def _is_strict() -> bool:
    return os.environ.get("HALOKERN_STRICT", "") not in ("", "0")


@while_tracing
def _count_ran(operator: str) -> None:
    CALLS[operator].ran += 1


@while_tracing
def _count_left(operator: str, reason: str) -> None:
    CALLS[operator].left[reason] += 1


@while_tracing
def count_handed_over(operator: str, reason: str) -> None:
    if _is_strict():
        raise RuntimeError(
            f"halokern cannot serve this call of {operator} ({reason}), "
            "and HALOKERN_STRICT forbids handing it to PyTorch"
        )
    CALLS[operator].handed_over[reason] += 1


def with_targets(
    targets: Targets, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    before = THREAD.own
    try:
        THREAD.own = targets
        return function(*args, **kwargs)
    finally:
        THREAD.own = before


def in_pytorch(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """While PyTorch serves a call for us, a patch must not bring it back."""
    if is_dynamo_compiling():
        return function(*args, **kwargs)
    return with_targets(_NONE, function, args, kwargs)


def recorded(name: str, input: Proxy, *args: Any, **kwargs: Any) -> Any:
    """torch.fx knows no shapes, and so must keep whole a function that depends on them."""
    return input.tracer.create_proxy("call_function", PUBLIC[name], (input, *args), kwargs)


def whole_under_fx(name: str, theirs: Function) -> Function:
    def call(input: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(input, Proxy):
            return recorded(name, input, *args, **kwargs)
        return theirs(input, *args, **kwargs)

    return call


def _is_refusal(route: Route, error: Exception) -> bool:
    if route.switched:
        return not isinstance(error, (Failure, torch.OutOfMemoryError))
    return isinstance(error, Refusal)


def _after_refusal(
    route: Route, refusal: Exception, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    reason = f"{refusal.args[0]}" if refusal.args else ""
    if not isinstance(refusal, BadForPyTorch) and _is_strict():
        raise refusal
    try:
        result = in_pytorch(route.theirs, args, kwargs)
    except _ERRORS as error:
        theirs_is_better = route.switched or isinstance(error, torch.OutOfMemoryError)
        raise (error if theirs_is_better else refusal) from None
    count_handed_over(route.operator, reason.removeprefix("halokern: "))
    return result


def _hand_over(route: Route, reason: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if reason.startswith(OTHER_TYPE) and not (is_dynamo_compiling() or _is_strict()):
        return _after_refusal(route, Refusal(f"halokern: {reason}"), args, kwargs)
    count_handed_over(route.operator, reason)
    return in_pytorch(route.theirs, args, kwargs)


def _serve_subclasses(
    route: Route, function: Function, dressed: list[Any], args: Any, kwargs: dict[str, Any]
) -> Any:
    if not has_torch_function(dressed):
        return call_undressed(function, dressed, args, kwargs)
    calls = CALLS[route.operator]
    counted = calls.total()
    if route.as_namesake and _FUSING.isdisjoint(kwargs):
        result = route.as_namesake(args, kwargs)
    else:
        result = handle_torch_function(function, dressed, *args, **kwargs)
    if calls.total() == counted:
        count_handed_over(route.operator, "a tensor's class served it")
    return result


def entry(route: Route) -> Function:
    """The function that users call."""
    operator, ours, theirs = route.operator, route.ours, route.theirs
    types, further, no_gain = route.types, route.unsupported, route.no_gain
    calls = CALLS.setdefault(operator, Calls())

    def call(input: Any, *args: Any, **kwargs: Any) -> Any:
        traced, reason, tie = is_dynamo_compiling(), None, None
        if traced or not is_plain(input) or has_function_mode():
            reason = unsupported(input, types)
        try:
            if no_gain and not reason:
                tie = no_gain(input, *args, **kwargs)
            if further and not (reason or tie):
                reason = further(input, *args, **kwargs)
            if not (reason or tie):
                result = ours(input, *args, **kwargs)
        except _ERRORS as error:
            if not _is_refusal(route, error):
                raise
            return _after_refusal(route, error, (input, *args), kwargs)
        if reason:
            args = input, *args
            is_of_class = not traced and reason.startswith(OTHER_CLASS)
            if is_of_class and (dressed := dressed_among(args, kwargs)):
                return _serve_subclasses(route, call, dressed, args, kwargs)
            return _hand_over(route, reason, args, kwargs)
        if tie:
            _count_left(operator, tie)
            return in_pytorch(theirs, (input, *args), kwargs)
        if traced:
            _count_ran(operator)
        else:
            calls.ran += 1
        return result

    # Dynamo keeps its graphs, and limits their number, by code object.
    call.__code__ = call.__code__.replace(co_name=ours.__name__)
    return functools.update_wrapper(call, ours)


def _lacking(name: str) -> Function:
    def refuse(*_: Any, **__: Any) -> None:
        raise Refusal(f"halokern: our kernels cannot serve this call, and PyTorch has no {name}")

    return refuse


def served(
    theirs: Function | None = None,
    *,
    types: Container[torch.dtype] = FLOATS,
    unsupported: Reason | None = None,
    operator: str | None = None,
    scripted: Function | None = None,
) -> Callable[[F], F]:
    """Puts a function under the rule. By default `theirs` is its namesake in PyTorch, and is also
    what is `scripted`, and an in-place form is counted with its `operator`."""

    def decorate(ours: F) -> F:
        name = ours.__name__
        stock = namesake(name)
        fallback = theirs or stock or _lacking(name)
        route = Route(operator or name.removesuffix("_"), ours, fallback, types, unsupported)
        ROUTES[name], PUBLIC[name] = route, (function := entry(route))
        script_as(function, scripted or stock or route.theirs)
        return cast(F, function)

    return decorate
