"""Fast, deterministic activations, losses and interpolation, for PyTorch and for plain arrays.

These need only NumPy:

    arrays           the forward of each operator, on NumPy arrays and anything with DLPack
    pictures         prepare() turns a list of pictures into a model's batch
    load_kernels     loads CUDA kernels ahead of their first use

These need PyTorch, which importing halokern does not import:

    patch            switches torch.nn.functional to our kernels, and returns a Patch
    convert, revert  switch one model's modules, and switch them back
    report           counts the calls that ran, in a Report of each operator's Calls
    functional, nn   drop-in functions and modules
    OPERATORS        the names that patch and convert take
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from ._loading import load_kernels
from ._native import c_api
from ._stored import open_old_modules, publish

if TYPE_CHECKING:
    from . import arrays as arrays
    from . import functional, nn
    from . import pictures as pictures
    from ._torch.report import Calls, Report, report
    from ._torch.switch.convert import convert, revert
    from ._torch.switch.patch import patch
    from ._torch.switch.patches import Patch
    from ._torch.switch.policies import OPERATORS

__version__ = c_api.VERSION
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
_PYTORCH_PARTS = {
    "report": ("Calls", "Report", "report"),
    "switch.convert": ("convert", "revert"),
    "switch.patch": ("patch",),
    "switch.patches": ("Patch",),
    "switch.policies": ("OPERATORS",),
}

# A type checker would take any name for one of ours.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("arrays", "functional", "nn", "pictures"):
            return importlib.import_module(f".{name}", __name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for place in _PYTORCH_PARTS:
            part = vars(importlib.import_module(f"._torch.{place}", __name__))
            globals().update({key: part[key] for key in _PYTORCH_PARTS[place]})
        publish(globals())
        return globals()[name]


def __dir__() -> list[str]:
    """help() reads each of these, so they include PyTorch's parts only where it is installed."""
    with_torch = __all__ if importlib.util.find_spec("torch") else []
    return sorted({*globals(), "arrays", "pictures", *with_torch})


open_old_modules()
publish(globals())
