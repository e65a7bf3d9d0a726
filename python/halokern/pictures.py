"""Turns a list of pictures into a model's batch, with the very bytes of Pillow, torchvision or
OpenCV.

Pillow images and NumPy arrays give a NumPy array, and need no PyTorch. Tensors give a tensor, on
their own device.
"""

import ctypes
import math
import struct
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypedDict, cast, overload

from numpy.typing import NDArray

from ._arguments.hints import Array, ArrayT, CropLike, PictureMode, ResizeLike
from ._arguments.pictures import LIBRARIES, PICTURE, TYPES, options_for, placement
from ._arguments.values import choice, for_channels, integers, is_several, type_name
from ._arrays.owners import LARGE, Loan, check_out
from ._arrays.pictures import Pixels, as_array, has_alpha, library_of, listed, rgb_tensors, shape_of
from ._arrays.pillow import installed_pillow
from ._generated.options import CROP_LIKES
from ._native import c_api as c

__all__ = ["Placements", "center_crop", "from_processor", "letterbox", "prepare"]

Pair = Sequence[int]
_P = ParamSpec("_P")

_LIKES = "pillow", *LIBRARIES
_ON_THE_CPU = c.Tensor()  # NumPy and PyTorch tell a result's device from its model


class Placements(TypedDict):
    """Keywords for prepare."""

    resized: list[tuple[int, int]]
    offsets: list[tuple[int, int]]


def _size(size: int | Pair) -> tuple[int, int]:
    sides = integers("size", size)
    if len(sides) not in (1, 2) or min(sides) < 1:
        raise ValueError(f"halokern: size must be a positive (height, width), got {size!r}")
    return sides[0], sides[-1]


def _for_each(name: str, values: Any, count: int, usual: Any) -> Sequence[Any]:
    if values is None:
        return [usual] * count
    if not is_several(values) or len(values) != count:
        raise ValueError(f"halokern: {name} must have one entry for each of {count} pictures")
    return values.tolist() if hasattr(values, "tolist") else values


def _records(pictures: list[Pixels], size: Pair, resized: Any, offsets: Any, flips: Any) -> bytes:
    if resized is None and offsets is None and flips is None:
        rest = *size, 0, 0, 0
        return b"".join([PICTURE.pack(*(pixels + rest)) for pixels in pictures])
    count, records = len(pictures), []
    placed = zip(
        pictures,
        _for_each("resized", resized, count, size),
        _for_each("offsets", offsets, count, (0, 0)),
        _for_each("flips", flips, count, False),
        strict=True,
    )
    for n, (pixels, sides, offset, flip) in enumerate(placed):
        try:
            (height, width), (top, left) = sides, offset
            records.append(PICTURE.pack(*pixels, height, width, top, left, bool(flip)))
        except (TypeError, ValueError, struct.error):
            raise ValueError(
                f"halokern: resized and offsets must be pairs of 64-bit integers, but picture {n} "
                f"has {sides!r} and {offset!r}"
            ) from None
        if height == 0:  # which the C API takes for the default
            raise ValueError(f"halokern: picture {n}, once resized, must not be empty, got {sides}")
    return b"".join(records)


def _alpha_flags(
    pictures: list[Array], alpha: bool | None, picked: Sequence[int], blends: bool
) -> tuple[bool, ...]:
    """Whether each picture is premultiplied, or nothing if none is."""
    if alpha is not None:
        flags = tuple(bool(alpha) and shape_of(*each)[2] in (2, 4) for each in enumerate(pictures))
        if alpha and not any(flags):
            raise ValueError("halokern: alpha needs a picture of 2 or 4 channels")
        return flags
    told = [has_alpha(picture) for picture in pictures] if blends else []
    for n, flag in enumerate(told):
        if flag is not False and picked and shape_of(n, pictures[n])[2] - 1 not in picked:
            told[n] = False  # as after convert("RGB")
        elif flag is None:
            raise ValueError(
                f"halokern: the last channel of picture {n} may be alpha, by which Pillow would "
                "weigh the colours; pass alpha=True if it is, or else alpha=False"
            )
    return tuple(map(bool, told)) if any(told) else ()


class _PillowImage(Protocol):
    def getbands(self) -> tuple[str, ...]: ...


class _Prepare(Protocol[_P]):
    """Which library's array a list of pictures gives."""

    @overload
    def __call__(
        self, pictures: Sequence[NDArray[Any] | _PillowImage], *rest: _P.args, **named: _P.kwargs
    ) -> NDArray[Any]: ...
    @overload
    def __call__(
        self, pictures: Sequence[ArrayT], *rest: _P.args, **named: _P.kwargs
    ) -> ArrayT: ...
    @overload
    def __call__(self, pictures: ArrayT, *rest: _P.args, **named: _P.kwargs) -> ArrayT: ...


def _outside_graphs(function: Callable[Concatenate[Any, _P], Array]) -> _Prepare[_P]:
    """torch.compile cannot trace ctypes, so its graph breaks here."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Array:
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_dynamo_compiling():
            return torch.compiler.disable(function)(*arguments, **keywords)
        return function(*arguments, **keywords)

    return cast(_Prepare[_P], call)


@_outside_graphs
def prepare(
    pictures: Sequence[Array],
    size: int | Pair,
    mode: PictureMode | None = None,
    *,
    like: ResizeLike = "pillow",
    alpha: bool | None = None,
    resized: Sequence[Pair] | None = None,
    offsets: Sequence[Pair] | None = None,
    flips: Sequence[bool] | None = None,
    fill: int | Sequence[int] = 0,
    channels: Sequence[int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    dtype: Any = None,
    channels_last: bool | None = None,
    out: Array = None,
    threads: int | None = None,
) -> Array:
    """Gives the (N, C, *size) batch of Pillow images or of uint8 pictures (H, W, C) or (H, W).

    Picture n is resized to resized[n], as `like` would in `mode` or by default, and mirrored if
    flips[n]. Its top left corner goes to offsets[n], and what it leaves uncovered is `fill`.
    `channels` then picks the batch's, and a float `dtype` gets (level / 255 - mean) / std.
    `alpha` says whether the last of 2 or 4 channels is alpha, which a Pillow image says itself.
    """
    given, size = listed(pictures), _size(size)
    usual = rgb_tensors(given, is_planar=False)
    arrays = given if usual else [as_array(n, picture) for n, picture in enumerate(given)]
    library = library_of(arrays[0])
    pixels = usual or [library.describe(n, array) for n, array in enumerate(arrays)]
    records, first = _records(pixels, size, resized, offsets, flips), pixels[0]

    is_pillow = _LIKES[choice("like", like, _LIKES)].startswith("pillow")
    if mode is None:
        mode = "bicubic" if is_pillow else "bilinear"
    picked = () if channels is None else tuple(integers("channels", channels, 32))
    if not picked and channels is not None:
        raise ValueError("halokern: channels must pick at least one")
    is_black = type(fill) is int and fill == 0
    levels = () if is_black else tuple(integers("fill", for_channels("fill", fill), 32))
    options = options_for(
        mode,
        installed_pillow() if like == "pillow" else like,
        picked,
        levels,
        tuple(for_channels("mean", mean)),
        tuple(for_channels("std", std)),
        _alpha_flags(given, alpha, picked, blends=is_pillow and mode != "nearest" and not usual),
    )
    arguments = "prepare_pictures", records, ctypes.c_size_t(len(arrays))

    if threads is None:
        torch = sys.modules.get("torch")
        threads = 0 if torch is None else torch.get_num_threads()
    loan = Loan(arrays[:1], threads)
    shape = (len(arrays), len(picked) or first[3], *size)
    name = None if dtype is None else type_name("dtype", dtype, TYPES)
    order = [0, 2, 3, 1] if channels_last else [0, 1, 2, 3]
    if out is not None:
        batch = loan.view("out", out, is_written=True)
        check_out(batch, shape, name, None if channels_last is None else order)
    else:
        name = name or ("uint8" if mean is None and std is None else "float32")
        if math.prod(shape) >= LARGE:
            c.rehearse(*arguments, c.unplaced(shape, c.DTYPES.index(name), *first[7:9]), options)
        out = loan.empty(arrays[0], _ON_THE_CPU, shape, order, name)
        batch = loan.view("out", out, is_written=True)
    library.run(loan, *arguments, batch, options)
    return out


def _placements(
    pictures: Sequence[Array], place: Callable[[tuple[int, ...]], tuple[int, ...]]
) -> Placements:
    result: Placements = {"resized": [], "offsets": []}
    for n, picture in enumerate(listed(pictures)):
        height, width, top, left = place(shape_of(n, picture)[:2])
        result["resized"].append((height, width))
        result["offsets"].append((top, left))
    return result


def center_crop(
    pictures: Sequence[Array],
    size: int | Pair,
    shorter_side: int,
    *,
    like: CropLike = "torchvision",
) -> Placements:
    """Resizes each picture's shorter side to that length, and keeps the centre.

    "torchvision" and "transformers" differ by a pixel where the margin is odd.
    """
    rest = (*_size(size), *integers("shorter_side", [shorter_side]))
    code = choice("like", like, CROP_LIKES)
    return _placements(pictures, lambda sides: placement("center_crop", sides + rest, code))


def letterbox(pictures: Sequence[Array], size: int | Pair, *, scale_up: bool = True) -> Placements:
    """Fits each whole picture into the centre, as Ultralytics does."""
    rest = _size(size)
    return _placements(pictures, lambda sides: placement("letterbox", sides + rest, bool(scale_up)))


def from_processor(
    processor: Any, *, device: Any = None, dtype: Any = None
) -> Callable[[Any], Any]:
    """Gives a function of images that does what processor(images, return_tensors="pt") does.

    Its results are on `device`, or by default on that of the images, and `dtype` is that of the
    pixels. It raises if it does not know the processor or one of its settings, or if the two differ
    on a trial picture.
    """
    from ._processors.stand_in import StandIn

    return StandIn(processor, device, dtype)
