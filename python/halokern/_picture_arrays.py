"""The two kinds of array that halokern.pictures takes. A list may hold hundreds, so each is read
directly, which takes a fifth of the time of DLPack."""

import ctypes
import sys
from functools import lru_cache
from typing import Any

import numpy as np

from . import _c_api as c
from . import _views

_TYPES = ("uint8", *c.FLOATS)


@lru_cache
def _type_name(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in c.DTYPES:
        try:
            name = np.dtype(dtype).name
        except TypeError:
            name = ""
    if name not in _TYPES:
        raise TypeError(f"halokern: dtype must be one of {', '.join(_TYPES)}, got {dtype!r}")
    return name


class Library:
    """NumPy."""

    kind: Any = np.ndarray
    uint8: Any = np.dtype("uint8")

    def describe(self, n: int, picture: Any) -> tuple[int, ...]:
        """The start of a halokern_picture: its address, shape, strides and device."""
        self._check(n, picture)
        return picture.ctypes.data, *picture.shape, *picture.strides, c.CPU, 0

    def _check(self, n: int, picture: Any) -> None:
        if not isinstance(picture, self.kind):
            wanted = f"a {self.kind.__module__}.{self.kind.__name__}, like picture 0"
            raise TypeError(
                f"halokern: picture {n} must be {wanted if n else 'a NumPy array or a tensor'}, "
                f"got {type(picture).__name__}"
            )
        if picture.dtype != self.uint8:
            raise TypeError(f"halokern: picture {n} must be uint8, got {picture.dtype}")
        if picture.ndim != 3:
            raise ValueError(
                f"halokern: picture {n} must have the shape (H, W, C), got {tuple(picture.shape)}"
                + ("; for one channel, pass picture[..., None]" if picture.ndim == 2 else "")
            )

    def empty(self, shape: tuple[int, ...], dtype: Any, channels_last: bool) -> Any:
        if (name := _type_name(dtype)) == "bfloat16":
            raise TypeError("halokern: NumPy has no bfloat16; pass the pictures as tensors")
        n, channels, height, width = shape
        if channels_last:
            return np.empty((n, height, width, channels), name).transpose(0, 3, 1, 2)
        return np.empty(shape, name)

    def written(self, out: Any, shape: tuple[int, ...], dtype: Any) -> c.Tensor:
        batch = self._view(out)
        if tuple(out.shape) != shape:
            raise ValueError(f"halokern: out must have the shape {shape}, got {tuple(out.shape)}")
        if dtype is not None and _type_name(dtype) != c.DTYPES[batch.dtype]:
            raise TypeError(f"halokern: out must have the dtype {dtype}, got {out.dtype}")
        return batch

    def _view(self, out: Any) -> c.Tensor:
        if _is_tensor(out):
            return _Tensors(out)._view(out)
        return _views.view("out", out, 0, is_written=True)

    def execution(self, threads: int) -> c.Execution:
        return c.Execution(threads=threads)


class _Tensors(Library):
    def __init__(self, model: Any) -> None:
        self.torch = sys.modules["torch"]
        self.kind, self.uint8, self.device = self.torch.Tensor, self.torch.uint8, model.device

    @staticmethod
    def _device_of(name: str, tensor: Any) -> tuple[int, int]:
        if tensor.is_cuda:
            return c.CUDA, tensor.get_device()
        if not tensor.is_cpu:
            raise ValueError(f"halokern: {name} must be on the CPU or on CUDA, got {tensor.device}")
        return c.CPU, 0

    def describe(self, n: int, picture: Any) -> tuple[int, ...]:
        self._check(n, picture)
        device = self._device_of(f"picture {n}", picture)
        return picture.data_ptr(), *picture.shape, *picture.stride(), *device

    def empty(self, shape: tuple[int, ...], dtype: Any, channels_last: bool) -> Any:
        layout = self.torch.channels_last if channels_last else self.torch.contiguous_format
        dtype = getattr(self.torch, _type_name(dtype))
        return self.torch.empty(shape, dtype=dtype, device=self.device, memory_format=layout)

    def _view(self, out: Any) -> c.Tensor:
        if not _is_tensor(out):
            return super()._view(out)
        if out.requires_grad:
            raise ValueError("halokern: out must not require a gradient")
        self.torch.autograd.graph.increment_version(out)
        sizes, strides = (c.array_of(ctypes.c_int64, each) for each in (out.shape, out.stride()))
        dtype = c.DTYPES.index(_type_name(out.dtype))
        return c.Tensor(
            out.data_ptr(), dtype, out.ndim, sizes, strides, *self._device_of("out", out)
        )

    def execution(self, threads: int) -> c.Execution:
        """Scratch memory comes from PyTorch's allocator, which frees it in the stream's order."""
        if self.device.type != "cuda":
            return super().execution(threads)
        held = []

        def allocate(_: int, size: int) -> int | None:
            try:
                held.append(self.torch.empty(size, dtype=self.uint8, device=self.device))
            except RuntimeError:  # nothing may be raised through C, and null reports it
                return None
            return held[0].data_ptr()

        stream = self.torch.cuda.current_stream(self.device).cuda_stream
        return c.Execution(stream, allocate=c.Allocate(allocate))


def _is_tensor(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def library_of(picture: Any) -> Library:
    return _Tensors(picture) if _is_tensor(picture) else Library()
