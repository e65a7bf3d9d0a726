"""Sampling, with positions in any real type."""

from typing import Any

from .._arguments.sampling import check_rank, read_options, read_size
from .._arguments.values import integers
from .._generated import arguments, options
from .._native.results import has_channels_last, points_of, sampled
from .call import Call


def _sample(call: Call, name: str, size: Any, how: Any) -> Any:
    x = call.input
    return call.run(name, [sampled(x, size, has_channels_last(x.shape, x.strides))], how)[0]


def grid_sample(call: Call, a: arguments.GridSample) -> Any:
    check_rank(call.input.shape)
    grid = call.read_wide("grid", a.grid)
    return _sample(
        call, "grid_sample", points_of(grid), options.GridSampleOptions(*read_options(a))
    )


def warp_affine(call: Call, a: arguments.WarpAffine) -> Any:
    size = integers("size", read_size(call.input.shape, a.size))
    call.read_wide("theta", a.theta, images=call.input.shape[0])
    return _sample(call, "warp_affine", size, options.WarpAffineOptions(*read_options(a)))
