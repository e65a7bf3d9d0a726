"""One call of halokern.arrays."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

from .._arguments.hints import Array
from .._arguments.logits import LABEL_TYPES
from .._native import c_api as c
from .._native.results import Operand, Result, wide
from .owners import LARGE, Loan, check_out, owner_of


def _operand(view: c.Tensor, array: Array) -> Operand:
    rank, strides = view.rank, view.strides
    return Operand(
        view.dtype, view.shape[:rank], [*map(abs, strides[:rank])] if strides else (), array
    )


def _order_of(result: Result) -> Sequence[int]:
    """Its axes from the outermost. One along which the model is broadcast keeps its place."""
    axes, strides = range(len(result.shape)), result.strides
    order = sorted(axes, key=strides.__getitem__, reverse=True) if strides else axes
    if 0 not in strides:
        return order
    others = iter(order)
    return [next(others) if strides[axis] else axis for axis in axes]


class Call:
    def __init__(
        self,
        input: Array,
        inplace: bool = False,
        /,
        *,
        out: Array = None,
        threads: int = 0,
        stream: Any = None,
    ) -> None:
        if inplace and out is not None:
            raise ValueError("halokern: give either inplace or out")
        self.out = input if inplace else out
        self.how: dict[str, Any] = {"threads": threads, "stream": stream}
        self.loan = Loan((input, out), threads, stream)
        self.views: list[c.Tensor | None] = []
        self.first = self.loan.view("input", input)
        if self.first.device_type == c.CPU and stream is not None and self.loan.stream:
            raise ValueError("halokern: a stream is for CUDA, but input is on the CPU")
        self.input = _operand(self.first, input)

    def floats(self, name: str, values: Any, dtype: int) -> c.Tensor:
        """Numbers, lists and arrays of integers or bools become arrays of that type."""
        like = self.input.array
        if hasattr(values, "__dlpack__"):
            if (view := self.loan.view(name, values)).dtype < len(c.FLOATS):
                return view
            like = values
        return self.loan.view(name, owner_of(like).converted(values, like, c.DTYPES[dtype]))

    def read(self, name: str, values: Any) -> Operand:
        """The next input, of floats."""
        self.views.append(view := self.floats(name, values, self.input.dtype))
        return _operand(view, values)

    def pointer(self, name: str, values: Any, like: Operand | None = None) -> Any:
        """To an option of floats."""
        dtype = (like or self.input).dtype
        return None if values is None else ctypes.pointer(self.floats(name, values, dtype))

    def _wide(self, name: str, values: Any) -> c.Tensor:
        view = self.floats(name, values, dtype := wide(self.input))
        if view.dtype != dtype:
            view = self.loan.view(name, owner_of(values).converted(values, values, c.DTYPES[dtype]))
        return view

    def wide_pointer(self, name: str, values: Any) -> Any:
        """To an option that must have the compute type."""
        return None if values is None else ctypes.pointer(self._wide(name, values))

    def read_wide(self, name: str, values: Any, images: int | None = None) -> Operand:
        """The next input, in the compute type. With `images`, one matrix serves so many."""
        view = self._wide(name, values)
        if images is not None and view.rank == 2:
            view = c.repeated(view, images)
        self.views.append(view)
        return _operand(view, values)

    def labels(self, name: str, values: Any) -> Operand:
        """The next input, of integers in a type that the kernels take."""
        is_array = hasattr(values, "__dlpack__")
        view = self.loan.view(name, values) if is_array else None
        if view is None or c.DTYPES[view.dtype] not in (*c.FLOATS, *LABEL_TYPES):
            like = values if is_array else self.input.array
            view = self.loan.view(name, owner_of(like).converted(values, like, "int64"))
        self.views.append(view)
        return _operand(view, values)

    def run(
        self, function: str, planned: Sequence[Result | None], options: Any, any_type: bool = True
    ) -> list[Array]:
        """Gives the results, of which the first may be `out`. One that is None is left out."""
        first = self.first
        arrays: list[Array] = []
        if (
            (main := planned[0])
            and main.shape
            and not main.model
            and math.prod(main.shape) >= LARGE
        ):
            device = first.device_type, first.device_index
            views = [each and c.unplaced(each.shape, each.dtype, *device) for each in planned]
            c.rehearse(function, first, *self.views, *views, options)
        for result in planned:
            if result is None:
                self.views.append(None)
                continue
            dtype, is_given = c.DTYPES[result.dtype], self.out is not None and not arrays
            layout = result.shape, _order_of(result), dtype
            arrays.append(
                self.out if is_given else self.loan.empty(self.input.array, first, *layout)
            )
            self.views.append(view := self.loan.view("the output", arrays[-1], is_written=True))
            if is_given:
                check_out(view, result.shape, None if any_type else dtype)
        self.loan.run(function, first, *self.views, options)
        return arrays
