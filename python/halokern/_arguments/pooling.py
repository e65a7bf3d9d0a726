"""Reads the arguments of adaptive pooling."""

from collections.abc import Sequence
from typing import Any

from .._native.errors import BadValue


def pooled_size(shape: Sequence[Any], output_size: Any, rank: int) -> tuple[Any, ...]:
    """Of the `rank` spatial axes. The input may lack its N."""
    if len(shape) - rank not in (1, 2):
        raise BadValue(
            f"halokern: input must have {rank + 1} or {rank + 2} dimensions, got {list(shape)}"
        )
    sizes = output_size if isinstance(output_size, (list, tuple)) else [output_size] * rank
    if len(sizes) != rank:
        raise BadValue(f"halokern: output_size must have {rank} sizes, got {len(sizes)}")
    return tuple(own if n is None else n for n, own in zip(sizes, shape[-rank:], strict=True))
