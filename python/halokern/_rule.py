"""The one rule: our kernel serves a call if it can, and PyTorch otherwise. Both are counted.

Our code refuses arguments with an error whose message starts with "halokern", and does so before
it writes anything. PyTorch is then asked too, as it may take them.
"""

import functools
import os
import threading
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import torch
from torch.compiler import is_dynamo_compiling

from ._internals import has_function_mode, while_tracing
from ._kernels import is_plain
from ._obstacles import FLOATS, OTHER_TYPE, obstacle
from ._report import CALLS, Calls
from ._script import script_as
from ._stock import namesake

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)
# Takes a function's arguments, and gives a reason for PyTorch to serve them, or None.
Reason = Callable[..., str | None]
# By name, the functions that stand in for PyTorch's.
Targets = Mapping[str, Function]

BAD_FOR_PYTORCH = "halokern: PyTorch refuses this call"
_ERRORS = ValueError, TypeError, RuntimeError, AssertionError, IndexError
_NONE: Targets = {}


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
    obstacle: Reason | None  # beyond those of the input
    no_gain: Reason | None = None
    # Whether the call was written for PyTorch, which then has the last word on its arguments.
    switched: bool = False


ROUTES: dict[str, Route] = {}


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


def _is_refusal(route: Route, error: Exception) -> bool:
    message = error.args[0] if error.args else ""
    if not route.switched:
        return isinstance(message, str) and message.startswith("halokern")
    return not (isinstance(error, torch.OutOfMemoryError) or f"{message}".startswith("in halokern"))


def _after_refusal(
    route: Route, refusal: Exception, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    reason = f"{refusal.args[0]}" if refusal.args else ""
    if reason != BAD_FOR_PYTORCH and _is_strict():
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
        return _after_refusal(route, RuntimeError(f"halokern: {reason}"), args, kwargs)
    count_handed_over(route.operator, reason)
    return in_pytorch(route.theirs, args, kwargs)


def entry(route: Route) -> Function:
    """The function that users call."""
    operator, ours, theirs = route.operator, route.ours, route.theirs
    types, further, no_gain = route.types, route.obstacle, route.no_gain
    calls = CALLS.setdefault(operator, Calls())

    def call(input: Any, *args: Any, **kwargs: Any) -> Any:
        traced, reason, tie = is_dynamo_compiling(), None, None
        if traced or not is_plain(input) or has_function_mode():
            reason = obstacle(input, types)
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
            return _hand_over(route, reason, (input, *args), kwargs)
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


def served(
    theirs: Function | None = None,
    *,
    types: Container[torch.dtype] = FLOATS,
    obstacle: Reason | None = None,
    operator: str | None = None,
    scripted: Function | None = None,
) -> Callable[[F], F]:
    """Puts a function under the rule. By default `theirs` is its namesake in PyTorch, and is also
    what is `scripted`, and an in-place form is counted with its `operator`."""

    def decorate(ours: F) -> F:
        name = ours.__name__
        stock = namesake(name)
        route = Route(operator or name.removesuffix("_"), ours, theirs or stock, types, obstacle)
        ROUTES[name] = route
        function = entry(route)
        script_as(function, scripted or stock or route.theirs)
        return cast(F, function)

    return decorate
