"""Turns a list of pictures into a model's batch, with the very bytes of Pillow or OpenCV.

NumPy arrays give a NumPy array, and need no PyTorch. Tensors give a tensor, on their own device.
"""

import ctypes
import operator
import struct
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypedDict

from . import _c_api as c
from ._picture_arrays import Library, library_of

__all__ = ["Placements", "center_crop", "letterbox", "prepare"]

Array = Any
Pair = Sequence[int]
_P = ParamSpec("_P")

# These are in the order of their enumerations.
_RESIZES = ("pillow", "pillow12", "opencv")
_CROPS = ("torchvision", "transformers")
_MODES = ("nearest", "bilinear", "bicubic", "lanczos")

_MOST_CHANNELS, _LONGEST_SIDE = 4, 1 << 20
_PICTURE = struct.Struct("P6q2i4qi0q")  # halokern_picture


class Placements(TypedDict):
    """Keywords for prepare."""

    resized: list[tuple[int, int]]
    offsets: list[tuple[int, int]]


def _choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ValueError(f"halokern: {name} must be one of {', '.join(choices)}, got {value!r}")
    return choices.index(value)


def _integers(name: str, values: Any, bits: int = 64) -> list[int]:
    """ctypes would wrap a larger one round."""
    try:
        numbers = [*map(operator.index, _several(values))]
    except TypeError:
        raise TypeError(f"halokern: {name} must be whole numbers, got {values!r}") from None
    if numbers and max(map(int.bit_length, numbers)) >= bits:
        raise ValueError(f"halokern: {name} must fit in {bits} bits, got {values!r}")
    return numbers


def _several(values: Any) -> Sequence[Any]:
    if values is None:
        return ()
    values = values.tolist() if hasattr(values, "tolist") else values
    return values if hasattr(values, "__len__") else (values,)


def _size(size: int | Pair) -> tuple[int, int]:
    sides = _integers("size", size)
    if len(sides) not in (1, 2) or min(sides) < 1:
        raise ValueError(f"halokern: size must be a positive (height, width), got {size!r}")
    if max(sides) > _LONGEST_SIDE:  # before a batch of that size is allocated
        raise ValueError(f"halokern: the batch may have sides of {_LONGEST_SIDE}, got {size!r}")
    return sides[0], sides[-1]


def _listed(pictures: Sequence[Array]) -> list[Array]:
    if getattr(pictures, "ndim", 4) != 4:
        raise TypeError("halokern: pictures must be a list; for one picture, pass [picture]")
    if not (listed := list(pictures)):
        raise ValueError("halokern: the list of pictures is empty")
    return listed


def _for_each(name: str, values: Any, count: int, usual: Any) -> Sequence[Any]:
    each = [usual] * count if values is None else _several(values)
    if len(each) != count:
        raise ValueError(f"halokern: {name} must have one entry for each of {count} pictures")
    return each


def _records(
    library: Library, pictures: list[Array], size: Pair, resized: Any, offsets: Any, flips: Any
) -> bytes:
    count, records = len(pictures), []
    placed = zip(
        pictures,
        _for_each("resized", resized, count, size),
        _for_each("offsets", offsets, count, (0, 0)),
        _for_each("flips", flips, count, False),
        strict=True,
    )
    for n, (picture, sides, offset, flip) in enumerate(placed):
        pixels = library.describe(n, picture)
        try:
            (height, width), (top, left) = sides, offset
            records.append(_PICTURE.pack(*pixels, height, width, top, left, bool(flip)))
        except (TypeError, ValueError, struct.error):
            raise ValueError(
                f"halokern: resized and offsets must be pairs of 64-bit integers, but picture {n} "
                f"has {sides!r} and {offset!r}"
            ) from None
        if height == 0:  # which the C API takes for the default
            raise ValueError(f"halokern: picture {n}, once resized, must not be empty, got {sides}")
    return b"".join(records)


def _options(
    mode: str, like: str, channels: Any, fill: Any, mean: Any, std: Any
) -> c.PicturesOptions:
    if channels is not None and not _several(channels):
        raise ValueError("halokern: channels must pick at least one")
    lists = (*_integers("channels", channels, 32),), (*_integers("fill", fill, 32),)
    return _built_options(mode, like, *lists, (*_several(mean),), (*_several(std),))


@lru_cache(maxsize=64)
def _built_options(mode: str, like: str, *lists: tuple[float, ...]) -> c.PicturesOptions:
    kinds = ctypes.c_int32, ctypes.c_int32, ctypes.c_double, ctypes.c_double
    return c.PicturesOptions(
        c.MODES.index(_MODES[_choice("mode", mode, _MODES)]),
        _choice("like", like, _RESIZES),
        *(field for pair in zip(kinds, lists, strict=True) for field in c.counted(*pair)),
    )


def _outside_graphs(function: Callable[_P, Array]) -> Callable[_P, Array]:
    """torch.compile cannot trace ctypes, so its graph breaks here."""

    @wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> Array:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(function)(*arguments, **keywords)
        return function(*arguments, **keywords)

    return call


@_outside_graphs
def prepare(
    pictures: Sequence[Array],
    size: int | Pair,
    mode: str = "bicubic",
    *,
    like: str = "pillow",
    resized: Sequence[Pair] | None = None,
    offsets: Sequence[Pair] | None = None,
    flips: Sequence[bool] | None = None,
    fill: int | Sequence[int] = 0,
    channels: Sequence[int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    dtype: Any = None,
    channels_last: bool = False,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """Gives the (N, C, *size) batch of uint8 pictures (H, W, C), each of its own size and strides.

    Picture n is resized to resized[n], as `like` would, and mirrored if flips[n]. Its top left
    corner goes to offsets[n], and what it leaves uncovered is `fill`. `channels` then picks the
    batch's, and a float `dtype` gets (level / 255 - mean) / std.
    """
    pictures, size = _listed(pictures), _size(size)
    library = library_of(pictures[0])
    records = _records(library, pictures, size, resized, offsets, flips)
    options = _options(mode, like, channels, fill, mean, std)
    # With a count that no batch can have, the library names the picture that has it.
    count = options.channels_count or min(max(pictures[0].shape[2], 1), _MOST_CHANNELS)
    shape = (len(pictures), count, *size)
    if out is None:
        usual = "uint8" if mean is None and std is None else "float32"
        out = library.empty(shape, usual if dtype is None else dtype, channels_last)
    batch = library.written(out, shape, dtype)
    if threads is None:
        torch = sys.modules.get("torch")
        threads = 0 if torch is None else torch.get_num_threads()
    execution = library.execution(max(-1, min(threads, 1 << 20)))
    c.call("prepare_pictures", records, ctypes.c_size_t(len(pictures)), batch, options, execution)
    return out


@lru_cache(maxsize=4096)
def _placement(function: str, sides: tuple[int, ...], option: int) -> tuple[int, ...]:
    placement = (ctypes.c_int64 * 4)()
    c.call(function, *map(ctypes.c_int64, sides), option, placement)
    return tuple(placement)


def _placements(
    pictures: Sequence[Array], place: Callable[[tuple[int, ...]], tuple[int, ...]]
) -> Placements:
    result: Placements = {"resized": [], "offsets": []}
    for n, picture in enumerate(_listed(pictures)):
        shape = tuple(getattr(picture, "shape", ()))
        if len(shape) != 3 or 0 in shape:
            raise ValueError(f"halokern: picture {n} must be a non-empty (H, W, C) array")
        height, width, top, left = place(shape[:2])
        result["resized"].append((height, width))
        result["offsets"].append((top, left))
    return result


def center_crop(
    pictures: Sequence[Array], size: int | Pair, shorter_side: int, *, like: str = "torchvision"
) -> Placements:
    """Resizes each picture's shorter side to that length, and keeps the centre.

    "torchvision" and "transformers" differ by a pixel where the margin is odd.
    """
    rest = (*_size(size), *_integers("shorter_side", [shorter_side]))
    code = _choice("like", like, _CROPS)
    return _placements(pictures, lambda sides: _placement("center_crop", sides + rest, code))


def letterbox(pictures: Sequence[Array], size: int | Pair, *, scale_up: bool = True) -> Placements:
    """Fits each whole picture into the centre, as Ultralytics does."""
    rest = _size(size)
    return _placements(
        pictures, lambda sides: _placement("letterbox", sides + rest, bool(scale_up))
    )
