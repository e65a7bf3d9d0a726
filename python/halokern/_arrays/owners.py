"""The libraries that own arrays, and the rules of each that a call must keep."""

import ctypes
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arguments.hints import Array
from .._arguments.values import whole
from .._native import c_api as c
from . import views

# A result with so many elements is rehearsed, so that a limit is met before it is allocated.
LARGE = 1 << 27


class Owner:
    """A library of which we know only DLPack. Results are NumPy's."""

    def view(self, name: str, array: Array, stream: int, is_written: bool) -> c.Tensor:
        if not hasattr(array, "__dlpack__"):
            raise TypeError(
                f"halokern: {name} must be a NumPy array or support DLPack, "
                f"got {type(array).__name__}"
            )
        view, is_writable = views.view_of_dlpack(array, stream)
        if is_written and not is_writable:
            raise ValueError(
                f"halokern: {name} is read-only, or its library exports a copy or cannot say"
            )
        return view

    def stream(self, array: Array) -> int | None:
        """Where the library now enqueues its work on a CUDA array, if we can know."""
        return None

    def empty(self, like: Array, view: c.Tensor, shape: Sequence[int], dtype: str) -> Array:
        if view.device_type != c.CPU or dtype == "bfloat16":
            raise TypeError(f"halokern: give `out` for a {type(like).__name__} like this one")
        return np.empty(shape, dtype)

    def permuted(self, array: Array, axes: Sequence[int]) -> Array:
        return array.transpose(axes)

    def converted(self, values: Any, like: Array, dtype: str) -> Array:
        """An array with the device of `like`, from numbers or from one of this library's."""
        is_foreign = hasattr(values, "__dlpack__") and not isinstance(values, np.ndarray)
        return np.asarray(np.from_dlpack(values) if is_foreign else values, dtype)


class _NumPy(Owner):
    def view(self, name: str, array: Array, stream: int, is_written: bool) -> c.Tensor:
        view, is_writable = views.view_of_numpy(name, array)
        if is_written and not is_writable:
            raise ValueError(f"halokern: {name} is read-only")
        return view

    def empty(self, like: Array, view: c.Tensor, shape: Sequence[int], dtype: str) -> Array:
        if dtype == "bfloat16" and like.dtype.name != dtype:
            raise TypeError("halokern: NumPy has no bfloat16; pass tensors")
        return np.empty(shape, like.dtype if dtype == "bfloat16" else dtype)


class _CuPy(Owner):
    def view(self, name: str, array: Array, stream: int, is_written: bool) -> c.Tensor:
        with array.device:
            return views.view_of_dlpack(array, stream)[0]

    def stream(self, array: Array) -> int:
        with array.device:
            return sys.modules["cupy"].cuda.get_current_stream().ptr

    def empty(self, like: Array, view: c.Tensor, shape: Sequence[int], dtype: str) -> Array:
        with like.device:
            return sys.modules["cupy"].empty(shape, like.dtype if dtype == "bfloat16" else dtype)

    def converted(self, values: Any, like: Array, dtype: str) -> Array:
        with like.device:
            return sys.modules["cupy"].asarray(values, dtype)


@functools.cache
def _internals() -> Any:
    from .._torch import internals

    return internals


class _PyTorch(Owner):
    def check(self, name: str, tensor: Array) -> None:
        """That its memory holds its values, and that nothing must see the operators on it."""
        torch, internals = sys.modules["torch"], _internals()
        if torch.jit.is_tracing() or internals.has_observing_dispatch_mode():
            raise RuntimeError(
                "halokern: a tracer cannot record this call; make it before the traced function, "
                "or use halokern.functional"
            )
        if not internals.only_carries_metadata(tensor) or tensor.layout != torch.strided:
            raise TypeError(f"halokern: {name} must be a plain, dense tensor")

    def view(self, name: str, array: Array, stream: int, is_written: bool) -> c.Tensor:
        torch = sys.modules["torch"]
        self.check(name, array)
        if array.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                f"halokern: {name} must not require a gradient; halokern.functional has those"
            )
        if is_written:
            if array.is_neg() or (array.is_inference() and not torch.is_inference_mode_enabled()):
                raise ValueError(f"halokern: {name} is lazily negated, or an inference tensor")
            torch.autograd.graph.increment_version(array)
        view = views.view_of_tensor(name, array.resolve_neg())
        if array.is_cuda and (own := self.stream(array)) != stream:
            _order(view.device_index, own, stream)
        return view

    def stream(self, array: Array) -> int | None:
        return _internals().current_stream(array.get_device()) if array.is_cuda else None

    def empty(self, like: Array, view: c.Tensor, shape: Sequence[int], dtype: str) -> Array:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, dtype), device=like.device)

    def permuted(self, array: Array, axes: Sequence[int]) -> Array:
        return array.permute(axes)

    def converted(self, values: Any, like: Array, dtype: str) -> Array:
        torch = sys.modules["torch"]
        return torch.as_tensor(values, dtype=getattr(torch, dtype), device=like.device)


_NUMPY, PYTORCH = _NumPy(), _PyTorch()
_OWNERS = ("numpy", "ndarray", _NUMPY), ("torch", "Tensor", PYTORCH), ("cupy", "ndarray", _CuPy())
_UNKNOWN = Owner()


def owner_of(array: Array) -> Owner:
    """Whoever made the array has imported its library."""
    if type(array) is np.ndarray:
        return _NUMPY
    for module, kind, owner in _OWNERS:
        if isinstance(array, getattr(sys.modules.get(module), kind, ())):
            return owner
    return _UNKNOWN


def _order(device: int, first: int | None, then: int | None) -> None:
    c.call("order_streams", device, ctypes.c_void_p(first), ctypes.c_void_p(then))


class Loan:
    """The arrays of one call, which runs on `stream`, or else on that of the first that has one."""

    def __init__(self, arrays: Sequence[Array], threads: Any, stream: Any = None) -> None:
        for array in arrays if stream is None else ():
            if (stream := owner_of(array).stream(array)) is not None:
                break
        self.stream = 0
        if stream is not None:
            self.stream = whole(
                "stream", getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
            )
        count = max(-1, min(whole("threads", threads), 1 << 20))
        self.execution = c.execution(self.stream, threads=count)
        self.views: list[c.Tensor] = []
        self.others: set[tuple[int, int | None]] = set()  # the owners' devices and streams

    def view(self, name: str, array: Array, is_written: bool = False) -> c.Tensor:
        owner = owner_of(array)
        self.views.append(view := owner.view(name, array, self.stream, is_written))
        if view.device_type == c.CUDA and (own := owner.stream(array)) != self.stream:
            self.others.add((view.device_index, own))
        return view

    def empty(
        self, like: Array, view: c.Tensor, shape: Sequence[int], order: Sequence[int], dtype: str
    ) -> Array:
        """With the library and the device of `like`, and its axes in `order` from the outermost."""
        owner = owner_of(like)
        if [*order] == sorted(order):
            return owner.empty(like, view, shape, dtype)
        array = owner.empty(like, view, [shape[axis] for axis in order], dtype)
        return owner.permuted(array, [order.index(axis) for axis in range(len(order))])

    def run(self, function: str, *arguments: Any) -> None:
        """An owner may next read an array, or free it, so its stream waits for the call's. If we do
        not know its stream, the host waits."""
        try:
            c.call(function, *arguments, self.execution)
        finally:
            for device, own in self.others:
                if own is None:
                    c.call("wait_for_stream", device, ctypes.c_void_p(self.stream))
                else:
                    _order(device, self.stream, own)


def check_out(
    view: c.Tensor,
    shape: Sequence[int],
    dtype: str | None = None,
    order: Sequence[int] | None = None,
) -> None:
    """That it is what the other arguments ask for. `order` has its axes from the outermost."""
    if (own := view.shape[: view.rank]) != list(shape):
        raise ValueError(f"halokern: out must have the shape {tuple(shape)}, got {tuple(own)}")
    if dtype not in (None, own_type := c.DTYPES[view.dtype]):
        raise TypeError(f"halokern: out must have the dtype {dtype}, got {own_type}")
    steps = (
        [abs(view.strides[axis]) for axis in order or () if shape[axis] > 1] if view.strides else []
    )
    if steps != sorted(steps, reverse=True):
        raise ValueError("halokern: out must have the layout that channels_last asks for")
