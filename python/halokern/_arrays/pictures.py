"""The kinds of picture that halokern.pictures takes. A list may hold hundreds, so each is read
directly, which takes a fifth of the time of DLPack."""

import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arguments.hints import Array
from .._native import c_api as c
from . import views
from .owners import PYTORCH, Loan, owner_of
from .pillow import is_image, pixels_of

# The start of a halokern_picture: its address, shape, strides and device.
Pixels = tuple[Any, ...]

# A picture of a few rows and many channels was meant as (C, H, W).
_FEW, _MANY = 4, 16
_KIND_OF_TENSOR = operator.attrgetter("dtype", "device", "layout")


def listed(pictures: Sequence[Array]) -> list[Array]:
    if is_image(pictures) or getattr(pictures, "ndim", 4) != 4:
        raise TypeError("halokern: pictures must be a list; for one picture, pass [picture]")
    if not (each := list(pictures)):
        raise ValueError("halokern: the list of pictures is empty")
    return each


def shape_of(n: int, picture: Any) -> tuple[int, ...]:
    """(H, W, C), without reading a pixel."""
    if is_image(picture):
        return picture.height, picture.width, len(picture.getbands())
    if not hasattr(picture, "shape"):
        raise TypeError(
            f"halokern: picture {n} must be a Pillow image, a NumPy array or a tensor, "
            f"got {type(picture).__name__}"
        )
    shape = tuple(picture.shape)
    if len(shape) == 2:
        shape = (*shape, 1)
    elif len(shape) != 3 or shape[2] == 0 or (shape[0] <= _FEW < shape[1] and shape[2] > _MANY):
        raise ValueError(
            f"halokern: picture {n} must have the shape (H, W) or (H, W, C), got {shape}; if it is "
            "(C, H, W), move its first axis to the end"
        )
    if 0 in shape:
        raise ValueError(f"halokern: picture {n} must not be empty, got the shape {shape}")
    return shape


def has_alpha(picture: Any) -> bool | None:
    """Whether its last channel is alpha, and its colours are not premultiplied. An array of 2 or 4
    channels does not say."""
    if is_image(picture):
        return picture.mode in ("LA", "RGBA")
    return None if picture.ndim == 3 and picture.shape[2] in (2, 4) else False


def as_array(n: int, picture: Any) -> Array:
    if not is_image(picture):
        return picture
    if picture.mode in ("P", "PA"):
        raise ValueError(
            f'halokern: picture {n} has a palette; pass picture.convert("RGB") for its colours, or '
            "numpy.asarray(picture) for its indices"
        )
    return pixels_of(picture.convert("L") if picture.mode == "1" else picture)


def rgb_tensors(pictures: Sequence[Any], is_planar: bool) -> list[Pixels]:
    """Describes plain uint8 tensors of three channels on one device, and gives nothing for any
    other list. On a GPU, to take them one by one would take longer than the kernels."""
    torch: Any = sys.modules.get("torch")
    if torch is None or {*map(type, pictures)} != {torch.Tensor}:
        return []
    if {*map(_KIND_OF_TENSOR, pictures)} != {(torch.uint8, pictures[0].device, torch.strided)}:
        return []
    device_type, index = views.device_of_tensor("picture 0", pictures[0])
    y, x, colour = (1, 2, 0) if is_planar else (0, 1, 2)
    described = [
        (each.data_ptr(), shape[y], shape[x], 3, step[y], step[x], step[colour], device_type, index)
        for each in pictures
        if len(shape := each.shape) == 3 and shape[colour] == 3 and all(shape)
        if (step := each.stride())[colour]
    ]
    return described if len(described) == len(pictures) else []


class Library:
    """NumPy."""

    kind: Any = np.ndarray
    uint8: Any = np.dtype("uint8")

    def __init__(self) -> None:
        self.held: list[Array] = []  # until the call has read them
        self.error: Exception | None = None  # of a callback, which cannot raise through C

    def describe(self, n: int, picture: Any, is_planar: bool = False) -> Pixels:
        """A planar one is (C, H, W)."""
        shape = picture.shape if is_planar else shape_of(n, picture)
        if not isinstance(picture, self.kind):
            wanted = f"a {self.kind.__module__}.{self.kind.__name__}, like picture 0"
            raise TypeError(
                f"halokern: picture {n} must be {wanted if n else 'a NumPy array or a tensor'}, "
                f"got {type(picture).__name__}"
            )
        if picture.dtype != self.uint8:
            raise TypeError(f"halokern: picture {n} must be uint8, got {picture.dtype}")
        address, strides, device = self._place(n, picture)
        if is_planar:
            shape, strides = (shape[1], shape[2], shape[0]), (strides[1], strides[2], strides[0])
        if not any(strides := (*strides, 0)[:3]):  # which the C API would take for row-major
            self.held.append(pixel := (picture[:, :1, :1] if is_planar else picture[:1, :1]) + 0)
            address, strides = self._place(n, pixel)[0], (0, 0, 1)
        return address, *shape, *strides, *device

    def _place(self, n: int, picture: Any) -> tuple[int, tuple[int, ...], tuple[int, int]]:
        if type(picture) is not np.ndarray:
            views.check_unmasked(f"picture {n}", picture)
        return picture.ctypes.data, picture.strides, (c.CPU, 0)

    def _lend_memory(self, loan: Loan) -> None:
        """Gives the call its scratch memory, if the library has an allocator for that."""

    def run(self, loan: Loan, *arguments: Any) -> None:
        self._lend_memory(loan)
        try:
            loan.run(*arguments)
        except MemoryError as error:
            raise self.error or error from None


class _Tensors(Library):
    def __init__(self, model: Any) -> None:
        super().__init__()
        PYTORCH.check("picture 0", model)
        self.torch = sys.modules["torch"]
        self.kind, self.uint8, self.device = self.torch.Tensor, self.torch.uint8, model.device

    def _place(self, n: int, picture: Any) -> tuple[int, tuple[int, ...], tuple[int, int]]:
        if type(picture) is not self.kind:
            PYTORCH.check(f"picture {n}", picture)
        device = views.device_of_tensor(f"picture {n}", picture)
        return picture.data_ptr(), picture.stride(), device

    def _lend_memory(self, loan: Loan) -> None:
        """PyTorch's allocator frees it in the stream's order."""

        def allocate(_: int, size: int) -> int | None:
            try:
                self.held.append(self.torch.empty(size, dtype=self.uint8, device=self.device))
            except RuntimeError as error:
                self.error = error
                return None
            return self.held[-1].data_ptr()

        if self.device.type == "cuda":
            loan.execution.allocate = c.Allocate(allocate)


def library_of(picture: Any) -> Library:
    return _Tensors(picture) if owner_of(picture) is PYTORCH else Library()
