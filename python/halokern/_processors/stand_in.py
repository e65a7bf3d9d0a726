"""The function that from_processor gives."""

import copy
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers import BatchFeature

from .._arguments.values import type_name
from .._native.c_api import FLOATS
from .images import Images
from .kinds import KINDS, Kind
from .settings import Settings

_TOLERANCE = 1e-6


def _kind_of(processor: Any) -> Kind:
    """A subclass, or a model's own code under the same name, may do anything."""
    kind = type(processor)
    name, word, backend = kind.__name__.partition("ImageProcessor")
    is_stock = kind.__module__.startswith("transformers.models.") and hasattr(processor, "backend")
    if is_stock and word and backend in ("", "Pil") and name in KINDS:
        return KINDS[name]
    hint = "; pass its image_processor" if hasattr(processor, "image_processor") else ""
    raise TypeError(
        f"halokern: from_processor knows the image processors of {', '.join(KINDS)} in "
        f"Transformers 5, got a {kind.__name__}{hint}"
    )


def _difference(ours: Tensor | None, theirs: Tensor | None) -> str | None:
    if ours is None or theirs is None:
        return "only one of the two has it"
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return f"it is {ours.dtype} {[*ours.shape]}, and not {theirs.dtype} {[*theirs.shape]}"
    largest = (ours.double() - theirs).abs().max().item()
    return None if largest <= _TOLERANCE else f"it is off by {largest:.3g}"


class StandIn:
    """It keeps a copy of the processor, so later changes to that do not reach it."""

    def __init__(self, processor: Any, device: Any, dtype: Any) -> None:
        self._kind = _kind_of(processor)
        self._settings = Settings(copy.deepcopy(processor), self._kind.settings)
        device = processor.device if device is None else device
        self._device = None if device is None else torch.device(device)
        own = torch.float32 if processor.do_rescale or processor.do_normalize else torch.uint8
        self._dtype = own if dtype is None else getattr(torch, type_name("dtype", dtype, FLOATS))
        self._check(own)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def __call__(self, images: Any) -> BatchFeature:
        features = self._kind.prepare(Images(images, self._settings, self._device, self._dtype))
        return BatchFeature(features)

    def _trial(self) -> tuple[Image.Image, BatchFeature]:
        """A picture of noise that the processor takes, and what it makes of that on the CPU."""
        p = self._settings.processor
        unit = 1 if p.do_resize else getattr(p, "patch_size", 1) * getattr(p, "merge_size", 1)
        on_the_cpu = {} if self._settings.is_pillow else {"device": "cpu"}

        def run(*sides: int) -> tuple[Image.Image, BatchFeature]:
            shape = *(side * unit for side in sides), 3
            image = Image.fromarray(
                np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
            )
            return image, p([image], return_tensors="pt", **on_the_cpu)

        try:
            return run(251, 337) if p.do_resize else run(1, 2)
        except ValueError:  # its pad_size may hold only a square
            return run(1, 1)

    def _check(self, dtype: torch.dtype) -> None:
        image, theirs = self._trial()
        ours = self._kind.prepare(Images([image], self._settings, torch.device("cpu"), dtype))
        for key in sorted({*ours, *theirs}):
            if difference := _difference(ours.get(key), theirs.get(key)):
                raise RuntimeError(
                    f"halokern: from_processor cannot give the {key} of this "
                    f"{type(self._settings.processor).__name__}: on a trial picture {difference}"
                )
