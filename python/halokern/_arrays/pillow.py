"""Pillow's images as arrays, and which release of it is installed."""

import contextlib
import ctypes
import sys
from functools import cache
from typing import Any

import numpy as np

from .._arguments.hints import Array


class _ArrowArray(ctypes.Structure):
    """Of Arrow's C data interface, as far as it is read."""


_ArrowArray._fields_ = (
    ("counts", ctypes.c_int64 * 5),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(_ArrowArray))),
)
_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_ArrowArray), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Lent:
    """The memory of an RGB image, which has four bytes a pixel."""

    def __init__(self, image: Any) -> None:
        self.capsule = image.__arrow_c_array__()[1]  # which keeps the memory alive
        address = _open_capsule(self.capsule, b"arrow_array")[0].children[0][0].buffers[1]
        width, height = image.size
        self.__array_interface__ = {
            "version": 3,
            "data": (address, True),
            "typestr": "|u1",
            "shape": (height, width, 3),
            "strides": (4 * width, 4, 1),
        }


def is_image(picture: Any) -> bool:
    if type(picture) is np.ndarray:
        return False
    return isinstance(picture, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def pixels_of(image: Any) -> Array:
    """A copy takes about as long as a resize, and holds the GIL. So Pillow lends its own memory
    where it can: from release 11.2, if that is one block with no gaps."""
    has_gaps = sys.modules["PIL.Image"].core.get_alignment() > 4
    if image.mode == "RGB" and min(image.size) > 0 and not has_gaps:
        image.load()
        with contextlib.suppress(AttributeError, ValueError):
            return np.asarray(image if image.readonly else _Lent(image))
    return np.asarray(image)


@cache
def installed_pillow() -> str:
    try:
        from PIL import __version__
    except ImportError:
        return "pillow13"
    release = tuple(map(int, __version__.split(".")[:2]))
    return "pillow13" if release >= (13, 0) else "pillow12" if release >= (12, 2) else "pillow11"
