"""Keeps pickles loading. New ones name public modules; those of 0.1.0 and 0.2.0 name others."""

import importlib
import sys
from types import ModuleType
from typing import Any

from ._generated.names import FUNCTIONS

_AS_THEY_ARE = {name: name for name in FUNCTIONS}
_SWITCHES = {name: name for name in ("patch", "convert", "revert", "report", "Calls", "Report")}
# For each of those modules: where its names are now, and what they are called there.
_MOVED = {
    **dict.fromkeys(
        ("_activations", "_losses", "_interpolate", "_logits", "_portable"),
        (".functional", _AS_THEY_ARE),
    ),
    **dict.fromkeys(("_swap", "_patch", "_convert", "_report"), (".", _SWITCHES)),
    "_onnx_resize": (".functional", dict.fromkeys(("onnx_resize", "in_pytorch"), "onnx_resize")),
    "_portable_logits": (
        ".functional",
        {name: f"interpolate_{name}" for name in ("argmax", "cross_entropy", "overlap")}
        | {"exceeds": "interpolate_threshold"}
        | {"binary_loss": "interpolate_binary_cross_entropy_with_logits"},
    ),
}


class _Moved(ModuleType):
    def __getattr__(self, name: str) -> Any:
        place, names = _MOVED[self.__name__.removeprefix("halokern.")]
        if name not in names:
            raise AttributeError(name)
        return getattr(importlib.import_module(place, "halokern"), names[name])


def open_old_modules() -> None:
    sys.modules.update({f"halokern.{name}": _Moved(f"halokern.{name}") for name in _MOVED})


def publish(names: dict[str, Any]) -> None:
    """Makes a public module the home of the functions and classes in its `__all__`."""
    for name in names["__all__"]:
        if callable(value := names.get(name)):
            value.__module__ = names["__name__"]
