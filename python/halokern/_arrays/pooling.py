"""Adaptive pooling, which is a resize."""

from functools import partial
from typing import Any

from .._arguments.pooling import pooled_size
from .._arguments.resizes import check_sizes, read_resize
from .._generated import results
from .call import Call


def _pool(rank: int, call: Call, a: Any) -> Any:
    shape = call.input.shape
    size = pooled_size(shape, a.output_size, rank)
    if len(shape) == rank + 1:
        batch = Call(a.input[None], out=None if call.out is None else call.out[None], **call.how)
        pooled = _pool(rank, batch, a)
        return pooled[0] if call.out is None else call.out
    sizes = read_resize(shape, size, None, "area", None, None, False, None).sizes
    check_sizes(shape, sizes)
    planned = results.of_interpolate(input=call.input, size=sizes)
    return call.run("adaptive_avg_pool", planned, None)[0]


adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = (
    partial(_pool, rank) for rank in (1, 2, 3)
)
