"""Resizes random pictures beside another library, and exits with the first that differs.

It is a program, so that a test can choose the instruction set and the release of Pillow.
Usage: picture_oracles.py LIKE DEVICE
"""

import sys

import numpy as np

from halokern._arrays.pillow import installed_pillow
from halokern.pictures import prepare


def as_image(picture):
    """With 2 or 4 channels, the last is alpha."""
    from PIL import Image

    return Image.fromarray(picture[..., 0] if picture.shape[2] == 1 else picture)


def pillow(picture, size, mode):
    from PIL import Image

    image = as_image(picture)
    return np.asarray(image.resize(size[::-1], Image.Resampling[mode.upper()])).reshape(*size, -1)


def opencv(picture, size, mode):
    import cv2

    flag = cv2.INTER_LINEAR if mode == "bilinear" else cv2.INTER_NEAREST
    return cv2.resize(picture, size[::-1], interpolation=flag).reshape(*size, -1)


def torchvision(picture, size, mode):
    import torch
    from torchvision.transforms import InterpolationMode, v2

    tensor = torch.from_numpy(picture).permute(2, 0, 1)
    tensor = tensor.contiguous() if sum(size) % 2 else tensor  # each layout has its own kernels
    return v2.functional.resize(tensor, size, InterpolationMode(mode)).permute(1, 2, 0).numpy()


def modes_of(like):
    if like != "torchvision":
        return ["nearest", "bilinear", "bicubic", "lanczos"][: 2 if like == "opencv" else 4]
    from torchvision import __version__

    has_lanczos = tuple(map(int, __version__.split(".")[:2])) >= (0, 27)
    return ["nearest", "nearest-exact", *["bilinear", "bicubic"] * 2, *["lanczos"] * has_lanczos]


def draw(random, longest):
    """Sides from 1 up, at times at a whole ratio, where weights lie on ties."""

    def side():
        return int(np.exp(random.uniform(0, np.log(longest + 1))))

    def resized(length):
        factor = int(random.choice([1, 2, 3, 4, 8]))
        return int(random.choice([side(), side(), side(), length * factor, -(-length // factor)]))

    while True:
        shape = side(), side()
        size = resized(shape[0]), resized(shape[1])
        if max(shape[0], size[0]) * max(shape[1], size[1]) <= 500_000 and max(size) <= longest:
            return shape, size


def main(like, device):
    """`like` is what "pillow" must stand for, or another library."""
    library = {"opencv": opencv, "torchvision": torchvision}.get(like, pillow)
    assert library is not pillow or like == installed_pillow()
    how, modes = {"like": "pillow" if library is pillow else like}, modes_of(like)
    random = np.random.default_rng(19)
    ends = [((8000, 9), (1, 1)), ((7, 8000), (3, 1)), ((1, 1), (8000, 5)), ((3, 7999), (2, 8000))]
    ends += [((4000, 4), (3, 4000)), *[((60, 90), (30, 45))] * 12]
    cases = [case for case in ends for _ in modes]
    cases += [draw(random, 8000 if i % 3 else 300) for i in range(600)]
    for i, (shape, size) in enumerate(cases):
        mode, channels = modes[i % len(modes)], random.choice([1, 2, 3, 3, 3, 4])
        if library is not pillow and size[1] > 1:  # PyTorch gets one column of many channels wrong
            channels += random.choice([0, 0, 0, 4, 7])
        picture = random.integers(0, 256, (*shape, channels), np.uint8)
        if i % 5 == 0:  # which overshoots the most
            picture = (picture > 127).astype(np.uint8) * 255
        how["alpha"] = library is pillow and channels % 2 == 0
        if device == "cpu":
            is_lent = library is pillow and channels == 3 and i % 3 == 0
            ours = prepare([as_image(picture) if is_lent else picture], size, mode, **how)
        else:
            import torch

            ours = prepare([torch.from_numpy(picture).cuda()], size, mode, **how).cpu().numpy()
        theirs = library(picture, size, mode)
        if differing := np.count_nonzero(ours[0].transpose(1, 2, 0) != theirs):
            sys.exit(f"{differing} bytes differ in case {i}: {mode}, {picture.shape} to {size}")
    assert device != "cpu" or library is torchvision or "torch" not in sys.modules
    print(f"{len(cases)} cases agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
