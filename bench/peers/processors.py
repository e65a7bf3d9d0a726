"""Times from_processor beside the processors of Transformers. See docs/performance.md."""

import argparse
import statistics
from functools import partial
from typing import Any

import numpy as np
import skimage.data
import torch
import transformers
from PIL import Image
from timing import median_seconds, wall_timer

from halokern.pictures import from_processor

# The settings of the usual checkpoints, where those are not the defaults.
PROCESSORS: dict[str, dict[str, Any]] = {
    "ViT": {},
    "CLIP": {},
    "Siglip": {},
    "Bit": {"size": {"shortest_edge": 256}},
    "Segformer": {},
    "RTDetr": {},
    "Detr": {},
    "Sam": {},
    "Qwen2VL": {},
    "Siglip2": {},
    "LlavaNext": {"size": {"shortest_edge": 336}, "crop_size": 336},
}
# The range of their sides. The small ones are like COCO's, and the large have up to 3 megapixels.
PHOTOGRAPHS = {"small": (400, 600), "large": (480, 1700)}


def photographs(count: int, shortest: int, longest: int) -> list[Image.Image]:
    """Each has a size of its own."""
    random, originals = np.random.default_rng(0), (skimage.data.coffee(), skimage.data.astronaut())
    sides = np.exp(random.uniform(np.log(shortest), np.log(longest), (count, 1)))
    sizes = (sides * random.uniform(0.75, 1.3, (count, 2))).astype(int).tolist()
    return [Image.fromarray(originals[n % 2]).resize(size) for n, size in enumerate(sizes)]


def compare(processor: Any, images: list[Image.Image], flags: argparse.Namespace) -> list[float]:
    """Our seconds, and the processor's."""
    given: list[Any] = images
    if flags.device == "cuda":
        given = [torch.tensor(np.asarray(x)).permute(2, 0, 1).contiguous().cuda() for x in images]
    ours = from_processor(processor)
    found = ours(given[:4]).to("cpu")
    for key, expected in processor(images[:4], return_tensors="pt").items():
        torch.testing.assert_close(found[key], expected, rtol=0, atol=1e-6)
    calls = partial(ours, given), partial(processor, given, return_tensors="pt")
    timers = [wall_timer([call], flags.device) for call in calls]
    return median_seconds(timers, flags.device, flags.seconds)


def table(title: str, images: list[Image.Image], backend: str, flags: argparse.Namespace) -> None:
    print(f"{title:44}{'halokern':>9}{'processor':>14}")
    speedups = []
    for kind, settings in PROCESSORS.items():
        name = f"{kind}ImageProcessor{backend}"
        a, b = compare(getattr(transformers, name)(**settings), images, flags)
        speedups.append(b / a)
        print(f"{name:44}{1e3 * a:9.2f}{1e3 * b:14.2f}{b / a:7.2f}x", flush=True)
    mean = statistics.geometric_mean(speedups)
    print(f"geometric mean {mean:.2f}x, and at worst {min(speedups):.2f}x\n")


def processors(flags: argparse.Namespace) -> None:
    on_cuda = flags.device == "cuda"
    for size, sides in PHOTOGRAPHS.items():
        images = photographs(64 if on_cuda else 16, *sides)
        for threads in sorted({flags.threads, flags.threads if on_cuda else 1}):
            torch.set_num_threads(threads)
            title = f"{len(images)} {size} photographs, {threads} threads, ms"
            for backend in [""] if on_cuda else ["", "Pil"]:
                table(title, images, backend, flags)
