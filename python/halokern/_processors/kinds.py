"""How each kind of processor lays out its pictures."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._arguments.pictures import fitted, tiling
from .images import Images, Placed
from .settings import Size

Features = dict[str, Tensor]

_MOST_ASPECT_RATIO = 200  # that Qwen2-VL takes


def _the_same(what: str, values: Sequence[Any]) -> Any:
    if others := {*values} - {values[0]}:
        raise ValueError(
            f"halokern: without padding, the pictures must come to one {what}, got {values[0]} and "
            f"{min(others)}"
        )
    return values[0]


def _as_they_are(images: Images, sizes: Sequence[Size]) -> list[Placed]:
    return [(each, (*size, 0, 0), size) for each, size in zip(images.pictures, sizes, strict=True)]


def _cropped(images: Images, sizes: Sequence[Size]) -> list[Placed]:
    if not images.settings.processor.do_center_crop:
        return _as_they_are(images, sizes)
    crop = images.settings.cropped
    return [(each, *crop(size)) for each, size in zip(images.pictures, sizes, strict=True)]


def _batch(images: Images, placed: Sequence[Placed], pads: bool) -> Tensor:
    canvases = [canvas for _, _, canvas in placed]
    size = images.settings.padded(canvases) if pads else _the_same("size", canvases)
    images.write_batch(placed, batch := images.empty(len(placed), images.channels, *size))
    return batch


def _below(lengths: Tensor, most: int, dtype: torch.dtype) -> Tensor:
    return (torch.arange(most, device=lengths.device) < lengths[:, None]).to(dtype)


def _plain(images: Images) -> Features:
    s = images.settings
    placed = _cropped(images, s.resized(images.sizes))
    return {"pixel_values": _batch(images, placed, s.processor.do_pad)}


def _only_resized(images: Images) -> Features:
    placed = _as_they_are(images, images.settings.resized(images.sizes))
    return {"pixel_values": _batch(images, placed, pads=False)}


def _with_pixel_mask(images: Images) -> Features:
    s = images.settings
    if not s.processor.do_pad:
        return _only_resized(images)
    sizes = s.resized(images.sizes)
    batch = _batch(images, _as_they_are(images, sizes), pads=True)
    ends = images.integers(sizes)
    rows, columns = (_below(ends[:, i], batch.size(2 + i), torch.int64) for i in range(2))
    return {"pixel_mask": rows[:, :, None] * columns[:, None], "pixel_values": batch}


def _sam(images: Images) -> Features:
    p, sizes = images.settings.processor, images.sizes
    if p.do_resize:
        sizes = [fitted("fit_longer_side", *size, p.size.longest_edge) for size in sizes]
    return {
        "pixel_values": _batch(images, _cropped(images, sizes), p.do_pad),
        "original_sizes": images.integers(images.sizes),
        "reshaped_input_sizes": images.integers(sizes),
    }


def _grids(sizes: Sequence[Size], patch: int, merge: int = 1) -> list[Size]:
    for n, (height, width) in enumerate(sizes):
        if height % (patch * merge) or width % (patch * merge):
            raise ValueError(
                f"halokern: without a resize, the sides of picture {n} must be multiples of "
                f"{patch * merge}, got {(height, width)}"
            )
    return [(height // patch, width // patch) for height, width in sizes]


def _qwen2_vl(images: Images) -> Features:
    p, sizes = images.settings.processor, images.sizes
    patch, merge = p.patch_size, p.merge_size
    if p.do_resize:
        for n, size in enumerate(sizes):
            if max(size) > _MOST_ASPECT_RATIO * min(size):
                raise ValueError(
                    f"halokern: picture {n} may have an aspect ratio of {_MOST_ASPECT_RATIO}, "
                    f"got the size {size}"
                )
        bounds = patch * merge, p.size.shortest_edge, p.size.longest_edge
        sizes = [fitted("fit_pixels", *size, *bounds) for size in sizes]
    grids = _grids(sizes, patch, merge)
    count = sum(down * across for down, across in grids)
    patches = images.empty(count, images.channels, p.temporal_patch_size, patch, patch)
    images.write_patches(_as_they_are(images, sizes), patches, merge)
    return {
        "pixel_values": patches.view(count, -1),
        "image_grid_thw": images.integers([(1, *grid) for grid in grids]),
    }


def _siglip2(images: Images) -> Features:
    p, sizes = images.settings.processor, images.sizes
    patch, most, count = p.patch_size, p.max_num_patches, len(sizes)
    if p.do_resize:
        sizes = [fitted("fit_patches", *size, patch, most) for size in sizes]
    grids = _grids(sizes, patch)
    patches = images.empty(count * most, 1, patch, patch, images.channels)
    starts = range(0, count * most, most)
    images.write_patches(_as_they_are(images, sizes), patches.movedim(4, 1), starts=starts)
    shapes = images.integers(grids)
    return {
        "pixel_values": patches.view(count, most, -1),
        "pixel_attention_mask": _below(shapes.prod(1), most, torch.int32),
        "spatial_shapes": shapes,
    }


def _tile_sizes(canvas: Size, side: int) -> list[Size]:
    """Row by row. Those at the ends may be cut short."""
    heights, widths = ([min(side, n - at) for at in range(0, n, side)] for n in canvas)
    return [*itertools.product(heights, widths)]


def _tiles_resized_again(images: Images, tiled: list[Placed], side: int) -> list[list[Placed]]:
    """The tiles are first written as bytes, and are then pictures of their own."""
    s, sizes = images.settings, [_tile_sizes(canvas, side) for _, _, canvas in tiled]
    tiles = images.empty(sum(map(len, sizes)), images.channels, 1, side, side, dtype=torch.uint8)
    images.write_patches(tiled, tiles)
    (first, _, _, *rest), step = images.read(0, tiles[0, :, 0], is_planar=True), tiles.stride(0)
    addresses = itertools.count(first, step)
    return [
        [
            ((next(addresses), *size, *rest), *s.cropped(resized))
            for size, resized in zip(of_picture, s.resized(of_picture), strict=True)
        ]
        for of_picture in sizes
    ]


def _llava_next(images: Images) -> Features:
    s, p = images.settings, images.settings.processor
    whole = (p.size.height, p.size.width) if p.size.height else (p.size.shortest_edge,) * 2
    side = p.crop_size.height if p.crop_size else whole[0]
    sides = tuple(itertools.chain.from_iterable(p.image_grid_pinpoints))
    tiled: list[Placed] = [(each, *tiling(each[1:3], sides)) for each in images.pictures]
    counts = [1 + -(-height // side) * -(-width // side) for _, _, (height, width) in tiled]
    most = max(counts) if p.do_pad else _the_same("number of tiles", counts)

    placement, size = s.cropped(whole)
    are_final = s.cropped(*s.resized([(side, side)])) == ((side, side, 0, 0), size)
    if are_final and size == (side, side) and not any(n % side for n in sides):
        parts = [[each] for each in tiled]
    else:
        parts = _tiles_resized_again(images, tiled, side)
        _the_same("size", [size, *(canvas for part in parts for _, _, canvas in part)])
    placed: list[Placed] = []
    starts: list[int] = []
    for n, (picture, part) in enumerate(zip(images.pictures, parts, strict=True)):
        placed += [(picture, placement, size), *part]
        starts += range(n * most, n * most + 1 + len(part))
    batch = images.empty(len(counts), most, images.channels, *size)
    images.write_patches(placed, batch.flatten(0, 1)[:, :, None], starts=starts)
    return {"pixel_values": batch, "image_sizes": images.integers(images.sizes)}


class Kind(NamedTuple):
    prepare: Callable[[Images], Features]
    settings: tuple[str, ...] = ()  # beyond those of every processor


KINDS = {
    **dict.fromkeys(("ViT", "CLIP", "Siglip", "Bit"), Kind(_plain)),
    "Segformer": Kind(_only_resized),
    **dict.fromkeys(("Detr", "RTDetr"), Kind(_with_pixel_mask)),
    "Sam": Kind(_sam),
    "Qwen2VL": Kind(_qwen2_vl, ("patch_size", "merge_size", "temporal_patch_size")),
    "Siglip2": Kind(_siglip2, ("patch_size", "max_num_patches")),
    "LlavaNext": Kind(_llava_next, ("image_grid_pinpoints",)),
}
