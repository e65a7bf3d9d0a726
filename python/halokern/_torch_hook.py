"""Waits for PyTorch to be imported, without importing it."""

import copy
import importlib.util
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def require_torch() -> None:
    if sys.modules.get("torch") is None and importlib.util.find_spec("torch") is None:
        raise ModuleNotFoundError(
            "this part of halokern needs PyTorch: pip install 'halokern[torch]'. "
            "halokern.arrays works without it.",
            name="torch",
        )


def _is_imported_by_us() -> bool:
    """Then the module of ours that asked for PyTorch goes on to define the operators."""
    ours = (module for name, module in [*sys.modules.items()] if name.startswith("halokern."))
    return any(getattr(module.__spec__, "_initializing", False) for module in ours)


def _run(load: Callable[[], None]) -> None:
    """A PyTorch that is too old must break neither its own import nor halokern.arrays."""
    try:
        load()
    except (ImportError, AttributeError) as error:
        warnings.warn(f"halokern cannot serve this PyTorch: {error}", stacklevel=2)


class _Finder:
    """Lets the other finders find PyTorch, and adds a step to the end of its import."""

    def __init__(self, load: Callable[[], None]) -> None:
        self.load, self.is_searching = load, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch" or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.is_searching = False
        if spec is None or spec.loader is None:
            return None
        loader = spec.loader

        def exec_module(module: ModuleType) -> None:
            module.__loader__ = spec.loader = loader
            loader.exec_module(module)
            sys.meta_path.remove(self)
            if not _is_imported_by_us():
                _run(self.load)

        spec.loader = copy.copy(loader)
        spec.loader.exec_module = exec_module
        return spec


def when_torch_is_imported(load: Callable[[], None]) -> None:
    if sys.modules.get("torch") is not None:
        _run(load)
    else:
        sys.meta_path.insert(0, _Finder(load))
