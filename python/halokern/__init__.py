"""Fast, deterministic activations, losses and interpolation for PyTorch."""

from . import functional, nn
from ._swap import OPERATORS, Patch, convert, patch

__all__ = ["OPERATORS", "Patch", "convert", "functional", "nn", "patch"]
