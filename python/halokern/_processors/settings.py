"""What a processor's settings mean to the kernels."""

from typing import Any

import numpy as np

from .._arguments.pictures import fitted
from .._arrays.pillow import installed_pillow

Size = tuple[int, int]
Placement = tuple[int, ...]  # the resized height and width, the top and the left

_READ = {
    *("do_convert_rgb", "input_data_format", "device", "do_resize", "size", "resample"),
    *("do_center_crop", "crop_size", "do_pad", "pad_size"),
    *("do_rescale", "rescale_factor", "do_normalize", "image_mean", "image_std"),
}
# These leave pictures as they are. They are for labels, for a tokenizer or for the loading of a
# checkpoint, or the processor has made them part of `size`.
_INERT = {
    *("format", "do_convert_annotations", "do_reduce_labels", "reduce_labels", "ignore_index"),
    *("mask_size", "mask_pad_size", "image_seq_length", "aspect_ratio_setting"),
    *("image_processor_type", "feature_extractor_type", "processor_class", "auto_map"),
    *("data_format", "return_tensors", "disable_grouping", "model_input_names"),
    *("default_to_square", "use_square_size", "max_size", "min_pixels", "max_pixels"),
}
_MODES = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}  # by Pillow's numbers


def _mode(resample: Any, backend: str) -> str:
    """Transformers takes Pillow's numbers and torchvision's names."""
    value = 2 if resample is None else getattr(resample, "value", resample)
    mode = _MODES.get(value, value)
    if mode not in (*_MODES.values(), "nearest-exact"):
        raise ValueError(
            f"halokern: from_processor does not know the setting resample={resample!r}"
        )
    if backend == "pil":
        return mode.removesuffix("-exact")
    if mode == "lanczos":
        import torchvision

        return (
            mode
            if tuple(map(int, torchvision.__version__.split(".")[:2])) >= (0, 27)
            else "bicubic"
        )
    return "nearest-exact" if value == 0 else mode


def _sides(size: Any, name: str) -> Size:
    if not (size and size.height and size.width):
        raise ValueError(f"halokern: {name} must have a height and a width, got {size}")
    return size.height, size.width


class Settings:
    """`own` are the names of those that only this kind of processor has."""

    def __init__(self, processor: Any, own: tuple[str, ...]) -> None:
        for name, value in vars(processor).items():
            if not (name in (*_READ, *_INERT, *own) or name.startswith("_") or value is None):
                raise ValueError(
                    f"halokern: from_processor does not know the setting {name}={value!r} of "
                    f"{type(processor).__name__}"
                )
        self.processor = processor
        self.is_pillow = processor.backend == "pil"
        self.like = installed_pillow() if self.is_pillow else "torchvision"
        self.mode = _mode(processor.resample, processor.backend)
        self.scale, self.mean, self.std = self._normalisation()

    def _normalisation(self) -> tuple[float, tuple[float, ...], tuple[float, ...]]:
        """With the roundings of the backend. torchvision's scales the mean, and not the levels."""
        p = self.processor
        scale = p.rescale_factor if p.do_rescale else 1.0
        if not p.do_normalize:
            return scale if self.is_pillow else float(np.float32(scale)), (), ()
        factor = np.float32(1 if self.is_pillow else 1 / scale)
        mean, std = (np.ravel(x).astype(np.float32) * factor for x in (p.image_mean, p.image_std))
        return scale if self.is_pillow else 1.0, tuple(mean.tolist()), tuple(std.tolist())

    def resized(self, sizes: list[Size]) -> list[Size]:
        """By the rule that most processors have."""
        to = self.processor.size
        if not self.processor.do_resize:
            return sizes
        if to.shortest_edge:
            function, bounds = "fit_shorter_side", (to.shortest_edge, to.longest_edge or 0)
        elif to.max_height and to.max_width:
            function, bounds = "fit_within", (to.max_height, to.max_width)
        else:
            return [_sides(to, "size")] * len(sizes)
        return [fitted(function, *size, *bounds) for size in sizes]

    def cropped(self, size: Size) -> tuple[Placement, Size]:
        """The placement of a resized picture, and its canvas."""
        if not self.processor.do_center_crop:
            return (*size, 0, 0), size
        height, width = _sides(self.processor.crop_size, "crop_size")
        return (*size, self._offset(size[0] - height), self._offset(size[1] - width)), (
            height,
            width,
        )

    def _offset(self, excess: int) -> int:
        return -(excess // 2) if self.is_pillow or excess >= 0 else -excess // 2

    def padded(self, canvases: list[Size]) -> Size:
        if (size := self.processor.pad_size) is not None:
            return _sides(size, "pad_size")
        heights, widths = zip(*canvases, strict=True)
        return max(heights), max(widths)
