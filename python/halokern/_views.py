"""Views other libraries' arrays without a copy, and makes results of their kind."""

import ctypes
import sys
from typing import Any

import numpy as np

from ._c_api import CPU, DTYPES, Tensor, array_of, call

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
    READ_ONLY = 1


def _view_of_numpy(name: str, array: Any) -> tuple[Tensor, bool]:
    dtype, size = array.dtype, array.itemsize
    if (code := _NUMPY_TYPES.get(dtype)) is None:
        if dtype.name not in DTYPES or not dtype.isnative:
            raise TypeError(
                f"halokern: {name} must be one of {', '.join(DTYPES)}, in this machine's byte "
                f"order, got {dtype}"
            )
        code = _NUMPY_TYPES[dtype] = DTYPES.index(dtype.name)
    if size > 1 and any(
        n > 1 and s % size for n, s in zip(array.shape, array.strides, strict=True)
    ):
        raise ValueError(f"halokern: the strides of {name} are not whole elements: {array.strides}")
    shape = array_of(ctypes.c_int64, array.shape)
    strides = array_of(ctypes.c_int64, [stride // size for stride in array.strides])
    return Tensor(array.ctypes.data, code, array.ndim, shape, strides, CPU), array.flags.writeable


def _view_of_dlpack(array: Any, stream: int) -> tuple[Tensor, bool]:
    on_cuda = array.__dlpack_device__()[0] in _DLPACK_ON_CUDA
    options = {"stream": stream or _LEGACY_STREAM} if on_cuda else {}
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # it is older than version 1
        capsule = array.__dlpack__(**options)

    is_writable = True
    if _is_capsule(capsule, b"dltensor_versioned"):
        address = _contents(capsule, b"dltensor_versioned")
        is_writable = not _Versioned.from_address(address).flags & _Versioned.READ_ONLY
        address += ctypes.sizeof(_Versioned)
    else:
        address = _contents(capsule, b"dltensor")
    tensor = Tensor()
    call("from_dlpack", ctypes.c_void_p(address), tensor)
    tensor.capsule = capsule  # which holds the memory, and the shape
    return tensor, is_writable


def view(name: str, array: Any, stream: int, *, is_written: bool = False) -> Tensor:
    if isinstance(array, np.ndarray):
        tensor, is_writable = _view_of_numpy(name, array)
    elif hasattr(array, "__dlpack__"):
        tensor, is_writable = _view_of_dlpack(array, stream)
    else:
        raise TypeError(
            f"halokern: {name} must be a NumPy array or support DLPack, got {type(array).__name__}"
        )
    if is_written and not is_writable:
        raise ValueError(f"halokern: {name} is read-only")
    return tensor


def _library_of(array: Any) -> Any:
    """One that can allocate an array like this. Whoever made the array has imported it."""
    for name, kind in (("numpy", "ndarray"), ("torch", "Tensor"), ("cupy", "ndarray")):
        if isinstance(array, getattr(sys.modules.get(name), kind, ())):
            return sys.modules[name]
    return None


def current_stream(array: Any) -> int:
    library = _library_of(array)
    name = getattr(library, "__name__", None)
    if name == "torch" and array.is_cuda:
        return library.cuda.current_stream(array.device).cuda_stream
    return library.cuda.get_current_stream().ptr if name == "cupy" else 0


def empty(
    array: Any, model: Tensor, shape: list[int], order: list[int], other_type: str = ""
) -> Any:
    """With the library, type and device of `array`, and its axes in `order` from the outermost."""
    library, dtype = _library_of(array), other_type or DTYPES[model.dtype]
    lengths = [shape[axis] for axis in order]
    back = [order.index(axis) for axis in range(len(order))]
    if library is None:
        if model.device_type != CPU or dtype == "bfloat16":
            raise TypeError(f"halokern: give `out` for a {type(array).__name__} like this one")
        return np.empty(lengths, dtype).transpose(back)
    if library.__name__ == "torch":
        return array.new_empty(lengths, dtype=getattr(library, dtype)).permute(back)
    if library.__name__ == "cupy":
        with array.device:
            return library.empty(lengths, other_type or array.dtype).transpose(back)
    return np.empty(lengths, other_type or array.dtype).transpose(back)
