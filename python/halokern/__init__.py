"""Fast, deterministic activations, losses and interpolation for PyTorch."""

from . import _library, functional, nn  # noqa: F401  (_library defines torch.ops.halokern)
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
    "nn",
    "patch",
    "report",
    "revert",
]
