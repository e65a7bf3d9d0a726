"""The words of the rules in operators/, which give each result its shape, type and layout.

They serve other libraries' arrays and a compiler's symbols. python/extension/results.h has the same
for PyTorch's eager calls, and says what each means. A type is its place in DTYPES.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from .c_api import DTYPES

_FLOAT32, _FLOAT64, _UINT8, _BOOL = map(DTYPES.index, ("float32", "float64", "uint8", "bool"))


class Operand(NamedTuple):
    dtype: int
    shape: Sequence[int]
    strides: Sequence[int]  # without their signs, or none if it is contiguous
    array: Any


class Result(NamedTuple):
    dtype: int
    shape: Sequence[int]
    strides: Sequence[int] = ()  # none if it is contiguous
    model: Operand | None = None  # if set, it is dense, with its axes in the order of that


def dense_strides(shape: Sequence[int], channels_last: bool) -> tuple[int, ...]:
    axes = [*range(len(shape) - 1, -1, -1)]
    strides, step = [0] * len(shape), 1
    for axis in [1, *axes[:-2], 0] if channels_last else axes:
        strides[axis], step = step, step * (1 if shape[axis] == 0 else shape[axis])
    return tuple(strides)


def type_of(x: Operand) -> int:
    return x.dtype


def wide(x: Operand) -> int:
    return _FLOAT64 if x.dtype == _FLOAT64 else _FLOAT32


def count(x: Operand) -> int:
    return math.prod(x.shape)


def length(x: Operand, axis: int) -> int:
    return x.shape[axis] if axis < len(x.shape) else 0


def flat(length: int, dtype: int) -> Result:
    return Result(dtype, [length])


def plain(x: Operand, dtype: int) -> Result:
    return Result(dtype, x.shape)


def per_plane(x: Operand, length: int, dtype: int) -> Result:
    return Result(dtype, [*x.shape[:2], length])


def per_group(x: Operand, groups: int) -> Result:
    return Result(wide(x), [length(x, 0), groups, 2])


def per_channel(x: Operand) -> Result:
    return Result(wide(x), [length(x, 1), 2])


def mask_of(x: Operand) -> Result:
    return flat((count(x) + 255) // 256 * 32, _UINT8)


def like(x: Operand, dtype: int | None = None) -> Result:
    return Result(x.dtype if dtype is None else dtype, x.shape, x.strides, x)


def strided(x: Operand, strides: Sequence[int]) -> Result:
    return Result(x.dtype, x.shape, strides)


def laid_out(x: Operand, dtype: int, is_channels_last: bool) -> Result:
    return Result(dtype, x.shape, dense_strides(x.shape, True) if is_channels_last else ())


def has_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    return len(strides) > 2 and shape[1] > 1 and 0 < strides[1] < strides[-1]


def reshaped(x: Operand, shape: Sequence[int]) -> Result:
    is_last = has_channels_last(x.shape, x.strides)
    return Result(x.dtype, shape, dense_strides(shape, True) if is_last else ())


def resized(x: Operand, size: Sequence[int]) -> Result:
    return reshaped(x, [*x.shape[:2], *size])


def sampled(x: Operand, size: Sequence[int], is_channels_last: bool) -> Result:
    shape = [length(x, 0), length(x, 1), *size]
    return Result(x.dtype, shape, dense_strides(shape, True) if is_channels_last else ())


def points_of(grid: Operand) -> Sequence[int]:
    return grid.shape[1:-1]


def pixels(x: Operand, size: Sequence[int], dtype: int) -> Result:
    return Result(dtype, [x.shape[0], *size])


def flags(result: Result, packed_width: int) -> Result:
    if packed_width <= 0:
        return result._replace(dtype=_BOOL)
    return Result(_UINT8, [*result.shape[:-1], (packed_width + 7) // 8])


def reduced(terms: Result, reduction: int) -> Result:
    return Result(terms.dtype, []) if reduction else terms


def only_if(is_wanted: bool, result: Result) -> Result:
    return result if is_wanted else flat(0, result.dtype)
