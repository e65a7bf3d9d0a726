"""The names of the package that need PyTorch. Importing them defines torch.ops.halokern."""

from . import functional, nn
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
