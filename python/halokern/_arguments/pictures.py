"""The options of the functions on pictures, and the sizes that the library works out."""

import ctypes
import struct
from functools import lru_cache
from typing import Any, get_args

from .._generated.options import INTERPOLATION_MODES, RESIZE_LIKES, PreparePicturesOptions
from .._native import c_api as c
from .hints import PictureMode
from .values import choice

# Here "pillow" is the installed one.
LIBRARIES = ("pillow13", *RESIZE_LIKES[1:])
TYPES = ("uint8", *c.FLOATS)
PICTURE = struct.Struct("P6q2i4qi0q")  # halokern_picture

_MODES = get_args(PictureMode)


@lru_cache(maxsize=64)
def options_for(mode: str, like: str, *rest: Any) -> PreparePicturesOptions:
    """The rest follow the order of the C struct."""
    code = INTERPOLATION_MODES.index(_MODES[choice("mode", mode, _MODES)])
    return PreparePicturesOptions(code, LIBRARIES.index(like), *rest)


@lru_cache(maxsize=4096)
def placement(function: str, sides: tuple[int, ...], option: int) -> tuple[int, ...]:
    """The height, the width, the top and the left."""
    result = (ctypes.c_int64 * 4)()
    c.call(function, *map(ctypes.c_int64, sides), option, result)
    return tuple(result)


@lru_cache(maxsize=4096)
def fitted(function: str, *lengths: int) -> tuple[int, int]:
    size = (ctypes.c_int64 * 2)()
    c.call(function, *map(ctypes.c_int64, lengths), size)
    return size[0], size[1]


@lru_cache(maxsize=4096)
def tiling(
    size: tuple[int, int], sides: tuple[int, ...]
) -> tuple[tuple[int, ...], tuple[int, int]]:
    """The placement and the canvas. `sides` are those of the canvases in turn."""
    canvas, place = (ctypes.c_int64 * 2)(), (ctypes.c_int64 * 4)()
    canvases = c.array_of(ctypes.c_int64, sides), ctypes.c_size_t(len(sides) // 2)
    c.call("fit_tiles", *map(ctypes.c_int64, size), *canvases, canvas, place)
    return tuple(place), (canvas[0], canvas[1])
