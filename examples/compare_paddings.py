"""Rotates a small photograph in each mode and with each padding, and saves them side by side."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from PIL import Image, ImageDraw

import halokern.arrays as hk

MODES: tuple[Any, ...] = "nearest", "bilinear", "bicubic"
PADDINGS: tuple[Any, ...] = "zeros", "border", "reflection"
HEIGHT, WIDTH, CAPTION, GAP = 130, 230, 20, 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("paddings.png"))
    output = parser.parse_args().output

    photograph = skimage.data.coffee().transpose(2, 0, 1)[None].astype(np.float32)
    small = hk.interpolate(photograph, (14, 21), mode="bilinear", antialias=True)
    cosine, sine = 1.5 * math.cos(0.3), 1.5 * math.sin(0.3)
    theta: Any = [[cosine, -sine / 1.5, 0], [1.5 * sine, cosine, 0]]

    steps = WIDTH + GAP, HEIGHT + CAPTION + GAP
    sheet = Image.new("RGB", (len(MODES) * steps[0] - GAP, len(PADDINGS) * steps[1] - GAP), "white")
    for row, padding in enumerate(PADDINGS):
        for column, mode in enumerate(MODES):
            turned = hk.warp_affine(small, theta, (HEIGHT, WIDTH), mode, padding)
            levels = turned[0].transpose(1, 2, 0).clip(0, 255).round().astype(np.uint8)
            left, top = column * steps[0], row * steps[1]
            sheet.paste(Image.fromarray(levels), (left, top + CAPTION))
            ImageDraw.Draw(sheet).text((left, top + 2), f"{mode}, {padding}", "black", font_size=14)
    sheet.save(output, optimize=True)
    print(f"Wrote {output}")


if __name__ == "__main__":
    main()
