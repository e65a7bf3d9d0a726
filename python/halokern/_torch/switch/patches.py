"""Keeps the books of the redirections that are in force."""

import threading
from collections import deque
from functools import partial
from operator import methodcaller
from typing import Any

import torch

from ..internals import CHECKPOINTS, no_compilation, place_of_cache_tag
from ..ops.library import FOR_DYNAMO
from ..rule import THREAD, Function, Targets, Thread, with_targets
from .redirects import Step, redirect_of

_lock = threading.RLock()
POLICY_OF: dict[Function, str] = {}  # for each function that may be a target


class _State:
    patches: tuple["Patch", ...] = ()  # oldest first
    redirected: Targets = {}
    tags: tuple[Any, str] = None, ""  # of the compiler's cache before them: as stored, and as read


class _Recomputation:
    """A checkpoint's function. The backward may come after the patches have changed, and must
    recompute what the forward did."""

    def __init__(self, function: Function, targets: Targets) -> None:
        self.function, self.targets = function, targets

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if THREAD.targets() == self.targets:
            return self.function(*args, **kwargs)
        with Patch(self.targets, is_shared=False):
            return with_targets(self.targets, self.function, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.function, name)


class _KeepsTargets:
    """Stands for the attribute in which a checkpoint keeps its function, while a patch lasts."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, owner: Any, function: Any) -> None:
        kept = _Recomputation(function, THREAD.targets()) if callable(function) else function
        vars(owner)[self.name] = kept

    def __get__(self, owner: Any, _: Any = None) -> Any:
        if owner is None or self.name not in vars(owner):
            raise AttributeError(self.name)
        kept = vars(owner)[self.name]
        was_stock = callable(kept) and not isinstance(kept, _Recomputation)
        return _Recomputation(kept, {}) if was_stock else kept


def _steps_to(patches: tuple["Patch", ...]) -> list[Step]:
    redirected = {name: f for patch in patches for name, f in patch._targets.items()}
    shared = {name: f for p in patches if p._is_shared for name, f in p._targets.items()}
    steps = [step for name, f in redirected.items() for step in redirect_of(name).on(f)]
    for name in _State.redirected.keys() - redirected.keys():
        steps += redirect_of(name).off()

    for kind, name in CHECKPOINTS:
        if kind is not None and patches:
            steps.append(partial(setattr, kind, name, _KeepsTargets(name)))
        elif kind is not None and _State.patches:
            steps.append(partial(delattr, kind, name))

    # The compiler's cache on disk knows a function by its name alone.
    place = place_of_cache_tag()
    tags = _State.tags if _State.patches else (getattr(*place), torch.compiler.config.cache_key_tag)
    policies = sorted((name, POLICY_OF[f], name in shared) for name, f in redirected.items())
    tag = f"{tags[1]} {FOR_DYNAMO} {policies}" if patches else tags[0]
    steps.append(partial(setattr, *place, tag))

    state = {"patches": patches, "redirected": redirected, "tags": tags}
    steps += [partial(setattr, _State, *item) for item in state.items()]
    return [*steps, partial(setattr, Thread, "shared", shared)]


class Patch:
    """A redirection that lasts until undo(), or to the end of a `with` block. `patch` makes one.

    Patches may overlap, and end in any order. For each function, the latest that is left holds.
    """

    def __init__(self, targets: Targets, is_shared: bool = True) -> None:
        """Unless it is shared, only a thread that has these targets as its own reaches them."""
        self._targets, self._is_shared = targets, is_shared
        try:
            self._switch(is_on=True)
        except BaseException:  # such as Ctrl-C, after which nobody could undo it
            self.undo()
            raise

    def _switch(self, is_on: bool) -> None:
        with no_compilation(), _lock:
            others = tuple(patch for patch in _State.patches if patch is not self)
            steps = _steps_to((*others, self) if is_on else others)
            deque(map(methodcaller("__call__"), steps), 0)  # all at once

    def undo(self) -> None:
        try:
            self._switch(is_on=False)
        except KeyboardInterrupt:
            self._switch(is_on=False)
            raise

    def __enter__(self) -> "Patch":
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()
