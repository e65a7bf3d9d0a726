"""The C API of the package's library, as ctypes sees it. A call through it releases the GIL."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import POINTER, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from .errors import BY_STATUS

PATH = str(Path(__file__).parents[1] / "libhalokern_torch.so")
_library = ctypes.CDLL(PATH)
_library.halokern_last_error.restype = _library.halokern_version.restype = ctypes.c_char_p
VERSION: str = _library.halokern_version().decode()

# These are in the order of their enumerations.
FLOATS = ("float16", "bfloat16", "float32", "float64")
DTYPES = (*FLOATS, "uint8", "int8", "int16", "int32", "int64", "bool", "uint16", "uint32", "uint64")
CPU, CUDA = range(2)


def call(function: str, *arguments: Any) -> None:
    """Structs go by their addresses."""
    passed = [ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments]
    if status := getattr(_library, f"halokern_{function}")(*passed):
        message = _library.halokern_last_error().decode(errors="replace")
        raise BY_STATUS[status](f"halokern: {message}")


def current_device() -> int:
    """That of the thread's CUDA context."""
    return _library.halokern_current_device()


def array_of(kind: Any, values: Any) -> Any:
    array = (kind * len(values))()
    array[:] = values  # which is several times as fast as the constructor
    return array


def counted(kind: Any, values: Any) -> tuple[Any, int]:
    return (array_of(kind, values), len(values)) if values else (None, 0)


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("device_type", c_int32),
        ("device_index", c_int32),
    )


Allocate = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t)


class Execution(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("stream", c_void_p),
        ("scratch", c_void_p * 2),
        ("allocate", Allocate),
        ("unused", c_void_p * 2),
        ("dry_run", POINTER(c_size_t)),
        ("loads", c_int32),
        ("threads", c_int32),
    )


execution = functools.partial(Execution, ctypes.sizeof(Execution))


def unplaced(shape: Sequence[int], dtype: int, *device: int) -> Tensor:
    """A view of no memory, for a rehearsal."""
    return Tensor(None, dtype, len(shape), array_of(c_int64, shape), None, *device)


def repeated(matrix: Tensor, count: int) -> Tensor:
    """With a first axis, along which it is the same."""
    shape = matrix.shape[:2]
    strides = matrix.strides[:2] if matrix.strides else [shape[1], 1]
    layout = (array_of(c_int64, each) for each in ([count, *shape], [0, *strides]))
    view = Tensor(matrix.data, matrix.dtype, 3, *layout, matrix.device_type, matrix.device_index)
    view.array = matrix  # which holds the memory
    return view


def rehearse(function: str, *arguments: Any) -> None:
    """Raises what the call would, but needs no memory."""
    call(function, *arguments, execution(dry_run=ctypes.pointer(c_size_t())))


def shape_from(function: str, shape: Sequence[int], *arguments: Any) -> list[int]:
    """Calls one of the functions that check some options, and give the result's shape."""
    result = array_of(c_int64, shape)
    call(function, len(shape), array_of(c_int64, shape), *arguments, result)
    return result[:]
