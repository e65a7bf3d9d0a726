"""Views other libraries' arrays without a copy. Each function also says whether it may write."""

import ctypes
import math
import sys
from typing import Any

import numpy as np

from .._arguments.values import type_name
from .._native.c_api import CPU, CUDA, DTYPES, Tensor, array_of, call

_DLPACK_ON_CUDA = (2, 13)
_LEGACY_STREAM = 1  # as DLPack numbers it
_NUMPY_TYPES: dict[Any, int] = {}  # those met so far, as NumPy takes microseconds to name one

_is_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Versioned(ctypes.Structure):
    """DLPack's DLManagedTensorVersioned, up to the start of its tensor."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("owner", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
    )
    READ_ONLY, IS_COPIED = 1, 2


def check_unmasked(name: str, array: Any) -> None:
    if isinstance(array, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        raise TypeError(f"halokern: {name} is a masked array; pass array.filled(value)")


def view_of_numpy(name: str, array: Any) -> tuple[Tensor, bool]:
    if type(array) is not np.ndarray:
        check_unmasked(name, array)
    dtype, size = array.dtype, array.itemsize
    if (code := _NUMPY_TYPES.get(dtype)) is None:
        if dtype.name not in DTYPES or not dtype.isnative:
            raise TypeError(
                f"halokern: {name} must be one of {', '.join(DTYPES)}, in this machine's byte "
                f"order, got {dtype}"
            )
        code = _NUMPY_TYPES[dtype] = DTYPES.index(dtype.name)
    if math.gcd(*array.strides) % size and any(
        n > 1 and s % size for n, s in zip(array.shape, array.strides, strict=True)
    ):
        raise ValueError(f"halokern: the strides of {name} are not whole elements: {array.strides}")
    shape = array_of(ctypes.c_int64, array.shape)
    strides = array_of(ctypes.c_int64, [stride // size for stride in array.strides])
    view = Tensor(array.ctypes.data, code, array.ndim, shape, strides, CPU)
    view.array = array  # which holds the memory
    return view, array.flags.writeable


def view_of_dlpack(array: Any, stream: int) -> tuple[Tensor, bool]:
    """The owner makes `stream` wait for its own work. Before version 1, it could not say whether
    its memory may be written."""
    on_cuda = array.__dlpack_device__()[0] in _DLPACK_ON_CUDA
    options = {"stream": stream or _LEGACY_STREAM} if on_cuda else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # it is older than version 1
        capsule = array.__dlpack__(**options)

    is_writable = False
    if _is_capsule(capsule, b"dltensor_versioned"):
        address = _contents(capsule, b"dltensor_versioned")
        flags = _Versioned.from_address(address).flags
        is_writable = not flags & (_Versioned.READ_ONLY | _Versioned.IS_COPIED)
        address += ctypes.sizeof(_Versioned)
    else:
        address = _contents(capsule, b"dltensor")
    tensor = Tensor()
    call("from_dlpack", ctypes.c_void_p(address), tensor)
    tensor.capsule = capsule  # which holds the memory, and the shape
    return tensor, is_writable


def device_of_tensor(name: str, tensor: Any) -> tuple[int, int]:
    if tensor.is_cuda:
        return CUDA, tensor.get_device()
    if not tensor.is_cpu:
        raise ValueError(f"halokern: {name} must be on the CPU or on CUDA, got {tensor.device}")
    return CPU, 0


def view_of_tensor(name: str, tensor: Any) -> Tensor:
    device = device_of_tensor(name, tensor)
    code = DTYPES.index(type_name(name, tensor.dtype, DTYPES))
    shape, strides = (array_of(ctypes.c_int64, each) for each in (tensor.shape, tensor.stride()))
    view = Tensor(tensor.data_ptr(), code, tensor.ndim, shape, strides, *device)
    view.tensor = tensor  # which holds the memory
    return view
