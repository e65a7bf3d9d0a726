"""ONNX's Resize."""

import functools
from typing import Any

import torch
from torch import Tensor

from ..._arguments.onnx import Node, read_node, shape_of
from ..._generated.options import CHOICES
from ..portable import onnx_resize as portable
from ..portable.taps import computed
from ..rule import PUBLIC, Route, entry, whole_under_fx
from ..support import FLOATS, REALS, is_eager, refuse_near_limits, sharding_for
from .interpolate import Transposed
from .library import floats, operator_named

_WEIGHTED_TYPES = FLOATS | {torch.uint8}  # of the kernels
_known_shape = functools.lru_cache(maxsize=256)(shape_of)


class _Transposed(Transposed):
    first_sized_axis = 0

    def reversed(self, *arguments: Any) -> tuple[Any, ...]:
        """The extrapolation value is a constant, and so is in no derivative."""
        return *arguments[:-1], 0.0


_Transposed.define_both("onnx_resize")


def _resize(X: Tensor, node: Node) -> Tensor:
    operator = operator_named("onnx_resize")
    if is_eager(X):
        return operator(X, _known_shape(X.shape, node), *node)
    a = portable.Axes(X.shape, node)
    refuse_near_limits(X, a.shape, first_axis=min([X.dim(), *(axis.place for axis in a.resized)]))
    # Only a policy reads the size of an axis that is left as it is.
    whole = a.places if node.sizes and a.policy != "stretch" else []
    whole = [*whole, *(axis.place for axis in a.resized)]

    def run(local: Tensor) -> Tensor:
        """A shard has lengths of its own along the other axes."""
        shape = [a.shape[d] if d in whole else n for d, n in enumerate(local.shape)]
        sizes = [shape[d] for d in a.places] if node.sizes and a.policy == "stretch" else node.sizes
        return operator(local, shape, *floats(node.roi, node.scales), sizes, *node[3:])

    sharding = sharding_for(X)
    return sharding.on_shards(X, a.shape, whole, run) if sharding else run(X)


def _on_kernels(X: Tensor, roi: Any, scales: Any, sizes: Any, **attributes: Any) -> Tensor:
    node = read_node(roi, scales, sizes, attributes)
    if CHOICES["mode"][node.mode] == "nearest" or X.dtype in _WEIGHTED_TYPES:
        return _resize(X, node)
    return computed(X, False, lambda values: _resize(values, node))


_theirs = whole_under_fx("onnx_resize", portable.onnx_resize)
_served = entry(Route("onnx_resize", _on_kernels, _theirs, REALS, portable.unsupported))


def onnx_resize(
    X: Tensor, roi: Any = None, scales: Any = None, sizes: Any = None, **attributes: Any
) -> Tensor:
    """ONNX's Resize of opset 19, with its attributes' names and defaults, on any 1 to 3 axes."""
    return _served(X, roi, scales, sizes, **attributes)


PUBLIC["onnx_resize"] = onnx_resize
