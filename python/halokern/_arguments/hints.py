"""The types that the public functions show to a type checker."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union

if TYPE_CHECKING:
    import torch
    from numpy.typing import NDArray

# Those that the operators on enlarged logits take.
LogitMode = Literal["nearest", "nearest-exact", "linear", "bilinear", "trilinear"]
Mode = Literal[LogitMode, "area", "cubic", "bicubic", "tricubic", "lanczos"]
# One for all axes, or one for each.
LogitModes = LogitMode | Sequence[LogitMode]
Modes = Mode | Sequence[Mode]

PictureMode = Literal["nearest", "nearest-exact", "bilinear", "bicubic", "lanczos"]
ResizeLike = Literal["pillow", "pillow11", "pillow12", "pillow13", "opencv", "torchvision"]
CropLike = Literal["torchvision", "transformers"]
SamplingMode = Literal["bilinear", "nearest", "bicubic", "labels"]
PaddingMode = Literal["zeros", "border", "reflection"]
Coordinates = Literal["normalized", "pixels", "offsets"]
Reduction = Literal["none", "mean", "sum"]
Approximate = Literal["none", "tanh"]

# The name of one of our activations, alone or before its options.
Activation = str | tuple[Any, ...] | None

Size = int | Sequence[int]
PooledSize = int | None | Sequence[int | None]
Window = Sequence[tuple[float, float]] | None
Crop = Sequence[tuple[int, int]] | None
Numbers = Union["torch.Tensor", "NDArray[Any]", Sequence[Any], None]
Weights = Union["torch.Tensor", Sequence[float], float, None]
Array = Any
# A result belongs to the library of its input.
ArrayT = TypeVar("ArrayT")
