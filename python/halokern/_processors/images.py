"""The images of one call, as a processor takes them, and the kernels' calls on them."""

import ctypes
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arguments.pictures import PICTURE, options_for
from .._arrays.owners import Loan
from .._arrays.pictures import Library, Pixels, library_of, rgb_tensors
from .._arrays.pillow import is_image, pixels_of
from .._arrays.views import view_of_tensor
from .._native import c_api as c
from .settings import Placement, Settings, Size

# A picture, its placement, and its canvas.
Placed = tuple[Pixels, Placement, Size]

_ARRAYS = Tensor, np.ndarray
_CHANNELS = 1, 3, 4


def _flattened(images: Any, processor: Any) -> Sequence[Any]:
    def is_one(image: Any) -> bool:
        return image.ndim in (2, 3) if isinstance(image, _ARRAYS) else is_image(image)

    if is_one(images):
        return [images]
    if isinstance(images, (list, tuple)) and all(map(is_one, images)):
        return images
    from transformers.image_utils import make_flat_list_of_images

    return make_flat_list_of_images(processor.fetch_images(images))


def _as_array(image: Any, processor: Any, stays_here: bool) -> tuple[Any, bool]:
    """Its levels, and whether its channels come first. One that is neither RGB nor grey is
    converted by the processor itself."""
    converts, layout = processor.do_convert_rgb, processor.input_data_format
    if isinstance(image, _ARRAYS):
        if len(shape := image.shape) == 2:
            return image, False
        is_planar = shape[0] in _CHANNELS if layout is None else layout == "channels_first"
        if shape[0 if is_planar else 2] in _CHANNELS[: 2 if converts else 3]:
            return image, is_planar
        image = image.cpu() if isinstance(image, Tensor) and processor.backend == "pil" else image
    elif image.mode in ("RGB", "L") and image.info.get("transparency") is None:
        return pixels_of(image) if stays_here else np.asarray(image), False
    return processor.process_image(image, do_convert_rgb=converts, input_data_format=layout), True


class Images:
    def __init__(self, images: Any, settings: Settings, device: Any, dtype: torch.dtype) -> None:
        processor = settings.processor
        is_planar = processor.input_data_format != "channels_last"
        usual = rgb_tensors(images, is_planar) if type(images) in (list, tuple) else []
        if not (given := images if usual else _flattened(images, processor)):
            raise ValueError("halokern: the list of pictures is empty")
        own = given[0].device if isinstance(given[0], Tensor) else "cpu"
        model = torch.empty(0, dtype=torch.uint8, device=device or own)
        self.settings, self.device, self.dtype = settings, model.device, dtype
        self._tensors, self._arrays = library_of(model), Library()
        # torchvision's normalisation spreads one channel over those of its mean.
        spreads = not settings.is_pillow and 3 in (len(settings.mean), len(settings.std))
        self._spreads_grey = processor.do_convert_rgb or spreads
        self.pictures = (usual if own == self.device else []) or [
            self.read(n, *_as_array(image, processor, model.is_cpu))
            for n, image in enumerate(given)
        ]
        self.sizes: list[Size] = [each[1:3] for each in self.pictures]
        self.channels = self.pictures[0][3]

    def read(self, n: int, array: Any, is_planar: bool) -> Pixels:
        library = self._tensors
        if isinstance(array, Tensor):
            array = array if array.device == self.device else array.to(self.device)
        elif self.device.type == "cpu":
            library = self._arrays
        else:
            array = torch.tensor(np.ascontiguousarray(array), device=self.device)
        if array.ndim == 2:
            array, is_planar = array[None], True
        if array.shape[axis := 0 if is_planar else 2] == 1 and self._spreads_grey:
            shape = [3 if d == axis else side for d, side in enumerate(array.shape)]
            array = (torch if isinstance(array, Tensor) else np).broadcast_to(array, shape)
        library.held.append(array)
        return library.describe(n, array, is_planar)

    def empty(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        return torch.empty(shape, dtype=dtype or self.dtype, device=self.device)

    def integers(self, values: Sequence[Any]) -> Tensor:
        return torch.from_numpy(np.array(values, np.int64)).to(self.device, non_blocking=True)

    def write_batch(self, placed: Sequence[Placed], batch: Tensor) -> None:
        self._run("prepare_pictures", placed, batch)

    def write_patches(
        self, placed: Sequence[Placed], patches: Tensor, merge: int = 1, starts: Sequence[int] = ()
    ) -> None:
        self._run("prepare_patches", placed, patches, merge, c.counted(ctypes.c_int64, starts)[0])

    def _run(self, function: str, placed: Sequence[Placed], output: Tensor, *order: Any) -> None:
        s, pack = self.settings, PICTURE.pack
        pictures, placements, sizes = zip(*placed, strict=True)
        if min(placements)[0] == 0:  # which the C API takes for the default
            n = placements.index(min(placements))
            raise ValueError(f"halokern: picture {n}, once resized, must not be empty")
        records = b"".join([pack(*each, 0) for each in map(operator.add, pictures, placements)])
        canvases = tuple(itertools.chain.from_iterable(sizes))
        normal = (s.mean, s.std) if output.is_floating_point() else ((), ())
        alpha = (True,) if s.is_pillow and self.channels in (2, 4) else ()
        options = options_for(s.mode, s.like, (), (), *normal, alpha, s.scale, canvases)
        loan = Loan([output], torch.get_num_threads())
        arguments = records, ctypes.c_size_t(len(placed)), view_of_tensor("output", output), *order
        self._tensors.run(loan, function, *arguments, options)
