"""Tensors of a class that only carries metadata, such as MONAI's MetaTensor.

PyTorch gives such a class each call first, through `__torch_function__`. The class makes the call
again with that turned off, and then dresses the result. We take the same two steps.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from .internals import only_carries_metadata
from .support import ORDINARY


def dressed_among(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    """Those of a subclass, or none if any of them has kernels of its own."""
    given = (each for each in (*args, *kwargs.values()) if isinstance(each, Tensor))
    dressed = [each for each in given if type(each) not in ORDINARY]
    return dressed if all(map(only_carries_metadata, dressed)) else []


def call_undressed(
    function: Callable[..., Any],
    dressed: list[Tensor],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """The second step. A tensor that is written in place is returned as it was given."""
    views = {id(each): each.as_subclass(Tensor) for each in dressed}
    plain = [views.get(id(each), each) for each in args]
    result = function(*plain, **{key: views.get(id(each), each) for key, each in kwargs.items()})
    return args[0] if result is plain[0] else result
