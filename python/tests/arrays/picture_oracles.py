"""Resizes random pictures beside Pillow or OpenCV, and exits with the first that differs.

It is a program, so that a test can choose the instruction set and the release of Pillow.
Usage: picture_oracles.py LIKE DEVICE
"""

import sys

import numpy as np

from halokern.pictures import _installed_pillow, prepare


def pillow(picture, size, mode):
    """With 2 or 4 channels, the last is alpha."""
    from PIL import Image

    image = Image.fromarray(picture[..., 0] if picture.shape[2] == 1 else picture)
    return np.asarray(image.resize(size[::-1], Image.Resampling[mode.upper()])).reshape(*size, -1)


def opencv(picture, size, _):
    import cv2

    return cv2.resize(picture, size[::-1], interpolation=cv2.INTER_LINEAR).reshape(*size, -1)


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
    """`like` is what "pillow" must stand for, or "opencv"."""
    how = {"like": "opencv" if like == "opencv" else "pillow"}
    assert like in ("opencv", _installed_pillow())
    modes = ["bilinear"] if like == "opencv" else ["nearest", "bilinear", "bicubic", "lanczos"]
    random = np.random.default_rng(19)
    ends = [((8000, 9), (1, 1)), ((7, 8000), (3, 1)), ((1, 1), (8000, 5)), ((3, 7999), (2, 8000))]
    ends += [((4000, 4), (3, 4000)), *[((60, 90), (30, 45))] * 12]
    cases = [case for case in ends for _ in modes]
    cases += [draw(random, 8000 if i % 3 else 300) for i in range(600)]
    for i, (shape, size) in enumerate(cases):
        mode, channels = modes[i % len(modes)], random.choice([1, 2, 3, 3, 3, 4])
        picture = random.integers(0, 256, (*shape, channels), np.uint8)
        if i % 5 == 0:  # which overshoots the most
            picture = (picture > 127).astype(np.uint8) * 255
        how["alpha"] = like != "opencv" and channels % 2 == 0
        if device == "cpu":
            ours = prepare([picture], size, mode, **how)
        else:
            import torch

            ours = prepare([torch.from_numpy(picture).cuda()], size, mode, **how).cpu().numpy()
        theirs = (opencv if like == "opencv" else pillow)(picture, size, mode)
        if differing := np.count_nonzero(ours[0].transpose(1, 2, 0) != theirs):
            sys.exit(f"{differing} bytes differ in case {i}: {mode}, {picture.shape} to {size}")
    assert device != "cpu" or "torch" not in sys.modules
    print(f"{len(cases)} cases agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
