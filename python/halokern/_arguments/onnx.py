"""Reads the arguments of onnx_resize. The kernels check them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._generated.options import CHOICES, OnnxResizeOptions
from .._native import c_api as c
from .._native.errors import BadType, BadValue
from .values import choice, integers, is_several, whole


class Node(NamedTuple):
    """As the kernels take it, where a string is its place among the choices."""

    roi: Sequence[float]
    scales: Sequence[float]
    sizes: Sequence[Any]
    axes: Sequence[int]
    mode: int
    coordinate_transformation_mode: int
    nearest_mode: int
    keep_aspect_ratio_policy: int
    antialias: bool
    exclude_outside: bool
    cubic_coeff_a: float
    extrapolation_value: float


ATTRIBUTES = Node._fields[3:]
_USUAL = OnnxResizeOptions()
_NUMBERS = {name: getattr(_USUAL, name) for name in ATTRIBUTES[-2:]}
_CROP = CHOICES["coordinate_transformation_mode"].index("tf_crop_and_resize")


def _listed(name: str, values: Any) -> list[Any]:
    """An empty list stands for an input that is absent, as in ONNX."""
    if values is None:
        return []
    if not is_several(values):
        raise BadType(f"halokern: {name} must be a list of numbers, got {values!r}")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _whole_numbers(name: str, values: Any) -> list[Any]:
    """A tracer has tensors for them."""
    return [n if type(n).__name__ == "Tensor" else whole(name, n) for n in _listed(name, values)]


def _flag(name: str, given: Any) -> bool:
    if given not in (0, 1):
        raise BadValue(f"halokern: {name} must be 0 or 1, got {given!r}")
    return bool(given)


def read_node(roi: Any, scales: Any, sizes: Any, attributes: dict[str, Any]) -> Node:
    for name in attributes:
        if name not in ATTRIBUTES:
            raise BadType(
                f"halokern: Resize has the attributes {', '.join(ATTRIBUTES)}, got {name!r}"
            )
    given = {name: value for name, value in attributes.items() if value is not None}
    codes = [
        choice(name, given.get(name, CHOICES[name][0]), CHOICES[name]) for name in ATTRIBUTES[1:5]
    ]
    ends = [float(x) for x in _listed("roi", roi)]
    # Exporters fill in a roi that is empty, whole, or of no width.
    pairs = zip(ends, ends[len(ends) // 2 :], strict=False)
    if codes[1] != _CROP and any(a != b and (a, b) != (0, 1) for a, b in pairs):
        raise BadValue(
            "halokern: a roi needs the coordinate_transformation_mode tf_crop_and_resize"
        )
    rest: list[Any] = [
        *codes,
        *(_flag(name, given.get(name, 0)) for name in ("antialias", "exclude_outside")),
        *(float(given.get(name, usual)) for name, usual in _NUMBERS.items()),
    ]
    factors, axes = map(float, _listed("scales", scales)), _whole_numbers("axes", given.get("axes"))
    roi = ends if codes[1] == _CROP else []
    return Node((*roi,), (*factors,), (*_whole_numbers("sizes", sizes),), (*axes,), *rest)


def shape_of(input_shape: Sequence[int], node: Sequence[Any]) -> list[int]:
    """Of the result, for numbers that are no symbols."""
    integers("sizes and axes", [*node[2], *node[3]])
    return c.shape_from("onnx_resize_shape", input_shape, OnnxResizeOptions(*node))
