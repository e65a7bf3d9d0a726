"""Aligns one photograph to another by gradient descent, first with a matrix and then with a flow.
The default pair is the Middlebury stereo benchmark's motorcycle, as scikit-image ships it."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import skimage.data
import torch
from PIL import Image
from torch import Tensor

import halokern.functional as H

SHRINKS = 32, 16, 8, 4, 2  # coarse pictures find the large motions


def shrunk(picture: Tensor, factor: int) -> Tensor:
    size = [max(n // factor, 2) for n in picture.shape[2:]]
    return H.interpolate(picture, size, mode="bilinear", antialias=True)


def distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square() + 1e-5).sqrt().mean()


def descend(loss_of: Callable[[Tensor], Tensor], start: Tensor, rate: float, steps: int) -> Tensor:
    unknown = start.clone().requires_grad_()
    optimizer = torch.optim.Adam([unknown], rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        optimizer.zero_grad()
        torch.autograd.backward(loss_of(unknown))
        optimizer.step()
        schedule.step()
    return unknown.detach()


def by_matrix(picture: Tensor, theta: Tensor) -> Tensor:
    return H.warp_affine(picture, theta, picture.shape[2:], padding_mode="border")


def by_flow(picture: Tensor, flow: Tensor) -> Tensor:
    return H.grid_sample(picture, flow.movedim(1, -1), padding_mode="border", coordinates="offsets")


def fit_matrix(moving: Tensor, fixed: Tensor, theta: Tensor, steps: int) -> Tensor:
    return descend(lambda theta: distance(by_matrix(moving, theta), fixed), theta, 0.01, steps)


def fit_flow(moving: Tensor, fixed: Tensor, flow: Tensor, steps: int) -> Tensor:
    def loss_of(flow: Tensor) -> Tensor:
        roughness = flow.diff(dim=2).abs().mean() + flow.diff(dim=3).abs().mean()
        return distance(by_flow(moving, flow), fixed) + 0.06 * roughness

    return descend(loss_of, flow, 0.1, steps)


def enlarged(flow: Tensor, like: Tensor) -> Tensor:
    return H.interpolate_like(flow, like, "bilinear") * (like.size(3) / flow.size(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", nargs=2, type=Path, metavar=("MOVING", "FIXED"))
    parser.add_argument("--output", type=Path, default=Path("registered.png"))
    parser.add_argument("--steps", type=int, default=100, help="at each scale")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    flags = parser.parse_args()
    pair = (
        [np.array(Image.open(path).convert("RGB")) for path in flags.pictures]
        if flags.pictures
        else skimage.data.stereo_motorcycle()[1::-1]
    )
    moving, fixed = (
        torch.tensor(x, device=flags.device).permute(2, 0, 1)[None] / 255 for x in pair
    )
    moving = H.interpolate_like(moving, fixed, "bilinear", antialias=True)

    theta = torch.eye(2, 3, device=flags.device)[None]
    for factor in SHRINKS[:3]:
        theta = fit_matrix(shrunk(moving, factor), shrunk(fixed, factor), theta, flags.steps)
    aligned = by_matrix(moving, theta)

    flow = fixed.new_zeros(1, 2, 1, 1)
    for factor in SHRINKS:
        target = shrunk(fixed, factor)
        flow = fit_flow(shrunk(aligned, factor), target, enlarged(flow, target), flags.steps)
    registered = by_flow(aligned, enlarged(flow, fixed))

    stages = {"as given": moving, "with a matrix": aligned, "with a flow": registered}
    for name, picture in stages.items():
        print(f"{name:14}mean difference {(picture - fixed).abs().mean():.4f}")
    # Each stage is laid over the fixed picture, so that what is misaligned shows twice.
    sheet = torch.cat([(picture + fixed) / 2 for picture in stages.values()], 3)
    Image.fromarray((sheet[0].permute(1, 2, 0) * 255).round().byte().cpu().numpy()).save(
        flags.output
    )
    print(f"Wrote {flags.output}")


if __name__ == "__main__":
    main()
