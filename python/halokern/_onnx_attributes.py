"""The arguments of onnx_resize, checked and worked out for each axis. This needs no PyTorch."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ._arguments import choice, is_several, whole

# In the order of runtime/operators/interpolate/onnx_names.h. Each default comes first.
CHOICES = {
    "mode": ("nearest", "linear", "cubic"),
    "coordinate_transformation_mode": (
        *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"),
        *("align_corners", "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"),
    ),
    "nearest_mode": ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
    "keep_aspect_ratio_policy": ("stretch", "not_larger", "not_smaller"),
}
_DEFAULTS: dict[str, Any] = {name: values[0] for name, values in CHOICES.items()} | {
    "antialias": 0,
    "exclude_outside": 0,
    "cubic_coeff_a": -0.75,
    "extrapolation_value": 0.0,
    "axes": None,
}
_LONGEST = 1_000_000_000


class Axis(NamedTuple):
    place: int  # in the tensors
    inputs: Any
    outputs: Any
    scale: Any
    start: float  # of the roi
    end: float


def to_float32(value: float) -> float:
    """Veltkamp's split, which is plain arithmetic, so that torch.compile can trace it."""
    spread = value * (2.0**29 + 1)
    return spread - (spread - value)


def _truncated(length: Any) -> Any:
    """torch.jit.trace has tensors for lengths."""
    return length.long() if type(length).__name__ == "Tensor" else math.trunc(length)


def _listed(name: str, values: Any) -> list[Any]:
    """An empty list stands for an input that is absent, as in ONNX."""
    if values is None:
        return []
    if not is_several(values):
        raise TypeError(f"halokern: {name} must be a list of numbers, got {values!r}")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _whole_numbers(name: str, values: Any) -> list[Any]:
    """A tracer has tensors for them."""
    return [n if type(n).__name__ == "Tensor" else whole(name, n) for n in _listed(name, values)]


def _flag(name: str, given: Any) -> bool:
    if given not in (0, 1):
        raise ValueError(f"halokern: {name} must be 0 or 1, got {given!r}")
    return bool(given)


class Attributes:
    def __init__(
        self,
        shape: Sequence[Any],
        roi: Any,
        scales: Any,
        sizes: Any,
        given: dict[str, Any],
        holds: Callable[[Any], bool] = bool,
    ) -> None:
        """An exporter's lengths vary, and `holds` says whether a test of them is true for all."""
        self.holds = holds
        for name in given:
            if name not in _DEFAULTS:
                raise TypeError(
                    f"halokern: Resize has the attributes {', '.join(_DEFAULTS)}, got {name!r}"
                )
        values = _DEFAULTS | {name: value for name, value in given.items() if value is not None}
        self.codes = [choice(name, values[name], CHOICES[name]) for name in CHOICES]
        self.choices = [CHOICES[n][code] for n, code in zip(CHOICES, self.codes, strict=True)]
        self.mode, self.coordinates, self.nearest_mode, self.policy = self.choices
        self.antialias = _flag("antialias", values["antialias"])
        self.exclude_outside = _flag("exclude_outside", values["exclude_outside"])
        self.cubic_coeff_a = float(values["cubic_coeff_a"])
        self.extrapolation_value = float(values["extrapolation_value"])
        self.crops = self.coordinates == "tf_crop_and_resize"
        self.roi = [float(x) for x in _listed("roi", roi)]
        self.scales = [float(x) for x in _listed("scales", scales)]
        self.sizes = _whole_numbers("sizes", sizes)
        self.axes = _whole_numbers("axes", values["axes"]) or list(range(len(shape)))
        self._check(len(shape))
        self.roi = self.roi if self.crops else []

        listed = [self._axis(shape, i) for i in range(len(self.axes))]
        self.resized = [axis for axis in listed if axis is not None]
        if (
            sum(holds(axis.scale != 1) or (axis.start, axis.end) != (0, 1) for axis in self.resized)
            > 3
        ):
            raise ValueError(f"halokern: at most 3 axes may be resized, got {len(self.resized)}")
        self.shape = list(shape)
        for axis in self.resized:
            self.shape[axis.place] = axis.outputs

    def _check(self, rank: int) -> None:
        count = len(self.axes)
        if self.antialias and self.mode == "nearest":
            raise ValueError("halokern: antialias takes the modes linear and cubic, got nearest")
        if not abs(self.cubic_coeff_a) < math.inf:
            raise ValueError(f"halokern: cubic_coeff_a must be finite, got {self.cubic_coeff_a}")
        if not all(-rank <= axis < rank for axis in self.axes):
            raise ValueError(f"halokern: axes must lie in [{-rank}, {rank - 1}], got {self.axes}")
        if len({axis % rank for axis in self.axes}) < count:
            raise ValueError(f"halokern: axes must name each axis once, got {self.axes}")
        if bool(self.scales) == bool(self.sizes):
            raise ValueError("halokern: exactly one of scales and sizes must be given")
        if len(self.scales or self.sizes) != count:
            raise ValueError(
                f"halokern: {'scales' if self.scales else 'sizes'} must have one value for each "
                f"of the {count} axes, got {self.scales or self.sizes}"
            )
        if not all(0 < scale <= _LONGEST for scale in self.scales):
            raise ValueError(
                f"halokern: scales must be positive and at most 1e9, got {self.scales}"
            )
        if any(type(size) is int and not 0 <= size < 1 << 63 for size in self.sizes):
            raise ValueError(f"halokern: sizes must not be negative or huge, got {self.sizes}")
        # Exporters fill in a roi that is empty, whole, or of no width.
        ends = zip(self.roi, self.roi[len(self.roi) // 2 :], strict=False)
        if not self.crops and any(a != b and (a, b) != (0, 1) for a, b in ends):
            raise ValueError(
                "halokern: a roi needs the coordinate_transformation_mode tf_crop_and_resize, "
                f"got {self.coordinates}"
            )
        if self.crops and not (
            len(self.roi) == 2 * count and all(abs(x) <= _LONGEST for x in self.roi)
        ):
            raise ValueError(
                f"halokern: roi must have a finite start and end for each of the {count} axes "
                f"with tf_crop_and_resize, got {self.roi}"
            )

    def _axis(self, shape: Sequence[Any], i: int) -> Axis | None:
        """The axis at place `i` in the lists, unless it is left as it is."""
        place = self.axes[i] % len(shape)
        inputs = shape[place]
        start, end = (self.roi[i], self.roi[len(self.axes) + i]) if self.crops else (0.0, 1.0)
        if self.scales:
            scale = to_float32(self.scales[i])
            outputs, is_kept = _truncated(scale * inputs), scale == 1
        elif inputs == 0:
            if self.sizes[i] != 0:
                raise ValueError(f"halokern: sizes must keep an empty axis empty, got {self.sizes}")
            return None
        elif self.policy == "stretch":
            outputs, scale, is_kept = self.sizes[i], self.sizes[i] / inputs, self.sizes[i] == inputs
        else:
            pairs = zip(self.sizes, self.axes, strict=True)
            ratios = [size / shape[axis] for size, axis in pairs if shape[axis] > 0]
            scale = min(ratios) if self.policy == "not_larger" else max(ratios)
            outputs, is_kept = _truncated(scale * inputs + 0.5), scale == 1
        if self.holds(is_kept) and (start, end) == (0, 1):
            return None
        return Axis(place, inputs, outputs, scale, start, end)
