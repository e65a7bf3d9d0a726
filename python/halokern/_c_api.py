"""The C API of the package's library, as ctypes sees it. A call through it releases the GIL."""

import ctypes
from ctypes import (
    POINTER,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from itertools import count, takewhile
from pathlib import Path
from typing import Any, ClassVar

PATH = str(Path(__file__).with_name("libhalokern_torch.so"))
_library = ctypes.CDLL(PATH)
_library.halokern_last_error.restype = _library.halokern_mode_name.restype = ctypes.c_char_p
_library.halokern_version.restype = ctypes.c_char_p
VERSION: str = _library.halokern_version().decode()

# These are in the order of their enumerations.
MODES = tuple(name.decode() for name in takewhile(bool, map(_library.halokern_mode_name, count())))
FLOATS = ("float16", "bfloat16", "float32", "float64")
DTYPES = (*FLOATS, "uint8", "int8", "int16", "int32", "int64", "bool", "uint16", "uint32", "uint64")
REDUCTIONS = ("none", "sum", "mean")
CPU, CUDA = range(2)

_ERRORS: dict[int, type[Exception]] = dict.fromkeys((1, 2, 4, 5, 6, 7), ValueError)
_ERRORS |= {3: TypeError, 9: MemoryError}


def call(function: str, *arguments: Any) -> None:
    """Structs go by their addresses."""
    passed = [ctypes.byref(a) if isinstance(a, ctypes.Structure) else a for a in arguments]
    if status := getattr(_library, f"halokern_{function}")(*passed):
        message = _library.halokern_last_error().decode(errors="replace")
        raise _ERRORS.get(status, RuntimeError)(f"halokern: {message}")


def current_device() -> int:
    """That of the thread's CUDA context."""
    return _library.halokern_current_device()


def array_of(kind: Any, values: Any) -> Any:
    return (kind * len(values))(*values)


def counted(kind: Any, values: Any) -> tuple[Any, int]:
    return array_of(kind, values), len(values)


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


class _Growing(ctypes.Structure):
    """These may stop short of the last fields, which then keep their defaults."""

    _fields_: ClassVar[Any] = (("struct_size", c_size_t),)

    def __init__(self, *fields: Any, **named: Any) -> None:
        super().__init__(ctypes.sizeof(self), *fields, **named)


Allocate = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_size_t)


class Execution(_Growing):
    _fields_ = (
        ("stream", c_void_p),
        ("scratch", c_void_p * 2),
        ("allocate", Allocate),
        ("unused", c_void_p * 2),
        ("dry_run", POINTER(c_size_t)),
        ("loads", c_int32),
        ("threads", c_int32),
    )


class InterpolateOptions(_Growing):
    _fields_ = (
        ("mode", c_int32),
        ("align_corners", c_int32),
        ("antialias", c_int32),
        ("recompute_scale_factor", c_int32),
        ("scale_factor", POINTER(c_double)),
        ("scale_factor_count", c_size_t),
        ("modes", POINTER(c_int32)),
        ("modes_count", c_size_t),
        ("window", POINTER(c_double)),
        ("window_count", c_size_t),
    )


class LogitsOptions(_Growing):
    """Those of interpolate_argmax."""

    _fields_: ClassVar[Any] = (
        ("mode", c_int32),
        ("align_corners", c_int32),
        ("modes", POINTER(c_int32)),
        ("modes_count", c_size_t),
        ("window", POINTER(c_double)),
        ("window_count", c_size_t),
    )


class ThresholdOptions(LogitsOptions):
    _fields_ = (("threshold", c_double),)


class OnnxResizeOptions(_Growing):
    _fields_ = (
        ("roi", POINTER(c_double)),
        ("roi_count", c_size_t),
        ("scales", POINTER(c_float)),
        ("scales_count", c_size_t),
        ("sizes", POINTER(c_int64)),
        ("sizes_count", c_size_t),
        ("axes", POINTER(c_int64)),
        ("axes_count", c_size_t),
        ("mode", c_char_p),
        ("coordinate_transformation_mode", c_char_p),
        ("nearest_mode", c_char_p),
        ("keep_aspect_ratio_policy", c_char_p),
        ("antialias", c_int32),
        ("exclude_outside", c_int32),
        ("cubic_coeff_a", c_float),
        ("extrapolation_value", c_float),
    )


class PicturesOptions(_Growing):
    _fields_ = (
        ("mode", c_int32),
        ("like", c_int32),
        ("channels", POINTER(c_int32)),
        ("channels_count", c_size_t),
        ("fill", POINTER(c_int32)),
        ("fill_count", c_size_t),
        ("mean", POINTER(c_double)),
        ("mean_count", c_size_t),
        ("stddev", POINTER(c_double)),
        ("stddev_count", c_size_t),
        ("has_alpha", POINTER(c_int32)),
        ("has_alpha_count", c_size_t),
    )


class ActivationOptions(ctypes.Structure):
    """Every activation's options are doubles."""

    _fields_ = (("struct_size", c_size_t), ("values", c_double * 4))

    def __init__(self, *values: float) -> None:
        super().__init__(type(self).values.offset + 8 * len(values), values)


class RReluOptions(_Growing):
    _fields_ = (
        ("lower", c_double),
        ("upper", c_double),
        ("seed", c_uint64),
        ("offset", c_uint64),
        ("first_index", c_uint64),
        ("state", c_void_p),
        ("training", c_int32),
    )


class BceOptions(_Growing):
    _fields_ = (("weight", POINTER(Tensor)), ("reduction", c_int32))


class BceWithLogitsOptions(_Growing):
    _fields_ = (
        ("weight", POINTER(Tensor)),
        ("pos_weight", POINTER(Tensor)),
        ("reduction", c_int32),
    )
