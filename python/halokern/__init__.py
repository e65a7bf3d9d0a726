"""Fast, deterministic activations, losses and interpolation, for PyTorch and for plain arrays.

Importing this does not import PyTorch. The parts that need it load as soon as PyTorch has.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._loading import load_kernels
from ._torch_hook import when_torch_is_imported

if TYPE_CHECKING:
    from . import arrays as arrays
    from . import functional, nn
    from . import pictures as pictures
    from ._convert import convert, revert
    from ._patch import Patch, patch
    from ._report import Calls, Report, report
    from ._switch import OPERATORS

__all__ = [
    "OPERATORS",
    "Calls",
    "Patch",
    "Report",
    "convert",
    "functional",
    "load_kernels",
    "nn",
    "patch",
    "report",
    "revert",
]


def _load_pytorch_parts() -> None:
    parts = importlib.import_module("._pytorch", __name__)
    globals().update({name: getattr(parts, name) for name in parts.__all__})


def __getattr__(name: str) -> Any:
    if name in ("arrays", "functional", "nn", "pictures"):
        return importlib.import_module(f".{name}", __name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    _load_pytorch_parts()
    return globals()[name]


when_torch_is_imported(_load_pytorch_parts)
