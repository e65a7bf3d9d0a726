"""Numbers, lists, names and types."""

import contextlib
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._native.errors import BadType, BadValue


def is_several(value: Any) -> bool:
    """A list, or an array or a tensor that is not a single number."""
    if isinstance(value, (list, tuple, range)):
        return True
    shape = () if isinstance(value, (int, float, str)) else getattr(value, "shape", ())
    return isinstance(shape, tuple) and len(shape) > 0


def listed(value: Any) -> list[Any]:
    """An array's elements keep their type, which decides how they round in arithmetic."""
    return [] if value is None else list(value) if is_several(value) else [value]


def whole(name: str, value: Any) -> int:
    """A symbol of PyTorch's compiler stays as it is."""
    if not isinstance(value, int) and type(value).__name__ != "SymInt":
        try:
            return whole(name, operator.index(value))
        except TypeError:
            raise BadType(
                f"halokern: {name} must be whole, got the {type(value).__name__} {value}"
            ) from None
    return value


def real(value: Any) -> float:
    """A symbol of PyTorch's compiler stays one."""
    return value * 1.0 if type(value).__name__ in ("SymInt", "SymFloat") else float(value)


def integers(name: str, values: Any, bits: int = 64) -> list[int]:
    """For C, where ctypes would wrap a larger one round."""
    numbers, limit = listed(values), 1 << bits - 1
    for i, number in enumerate(numbers):
        if type(number) is not int:
            numbers[i] = number = whole(name, number)
        if not -limit <= number < limit:
            raise BadValue(f"halokern: {name} must fit in {bits} bits, got {values!r}")
    return numbers


def for_channels(name: str, values: Any) -> list[Any]:
    """One number, or one for each channel. Axes of length 1, as in (3, 1, 1), are dropped."""
    if values is None:
        return []
    numbers = np.array(values.tolist() if hasattr(values, "tolist") else values, object).squeeze()
    if numbers.ndim > 1:
        raise BadValue(
            f"halokern: {name} must have one number for each channel, got the shape {numbers.shape}"
        )
    return list(numbers.flat)


def choice(name: str, value: Any, choices: Sequence[str]) -> int:
    text = value.decode() if isinstance(value, bytes) else value  # as onnx.helper gives it
    if text not in choices:
        raise BadValue(f"halokern: {name} must be one of {', '.join(choices)}, got {value!r}")
    return choices.index(text)


def type_name(name: str, dtype: Any, choices: Sequence[str]) -> str:
    """From PyTorch's type, NumPy's, or a string."""
    text = str(dtype).removeprefix("torch.")
    if text not in choices and type(dtype).__module__ != "torch":
        with contextlib.suppress(TypeError):
            text = np.dtype(dtype).name
    if text not in choices:
        raise BadType(f"halokern: {name} must be one of {', '.join(choices)}, got {text}")
    return text


def limits_of(integer_type: str) -> tuple[float, float]:
    """The least and the greatest of its values that float64 holds."""
    bits = int(integer_type.partition("int")[2]) - (integer_type[0] != "u")
    return 0.0 if integer_type[0] == "u" else -(2.0**bits), 2.0**bits - 2.0 ** max(0, bits - 53)
