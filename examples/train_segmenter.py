"""Trains a small network to segment photographs by tone, with cross entropy plus Dice. It does so
on stored logits with PyTorch's operators, and then with halokern's fused ones, and saves the labels
that it predicts. The photographs are scikit-image's, and their labels are computed from them."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import skimage.filters
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from train_unet import batch, block, noisy_inputs_and_labels, photographs

import halokern.functional as H

COLOURS = np.array([(38, 70, 83), (42, 157, 143), (231, 111, 81), (244, 223, 166)], np.uint8)


def tones_of(grey: np.ndarray) -> np.ndarray:
    return np.digitize(skimage.filters.gaussian(grey, 2), [0.2, 0.4, 0.6])


def dice_loss(sums: Tensor) -> Tensor:
    p, both, t = sums.sum(0).unbind(-1)
    return 1 - ((2 * both + 1) / (p + t + 1)).mean()


def stock_loss(logits: Tensor, labels: Tensor) -> Tensor:
    enlarged = F.interpolate(logits, labels.shape[1:], mode="bilinear")
    p, t = enlarged.softmax(1), F.one_hot(labels, len(COLOURS)).movedim(-1, 1)
    sums = torch.stack([p, p * t, t], -1).sum((2, 3))
    return F.cross_entropy(enlarged, labels) + dice_loss(sums)


def fused_loss(logits: Tensor, labels: Tensor) -> Tensor:
    sums = H.interpolate_overlap(logits, labels)
    return H.interpolate_cross_entropy(logits, labels) + dice_loss(sums)


def train(
    loss_of: Callable[[Tensor, Tensor], Tensor], pictures: list[Tensor], flags: argparse.Namespace
) -> tuple[nn.Module, list[float]]:
    torch.manual_seed(0)
    # Its logits are a quarter of the picture's size, as SegFormer's are.
    layers = block(3, 32, 2), block(32, 32, 2), block(32, 32), nn.Conv2d(32, len(COLOURS), 1)
    model = nn.Sequential(*layers).to(flags.device)
    optimizer, losses = torch.optim.Adam(model.parameters(), 3e-3), []
    for _ in range(flags.steps):
        images, labels = batch(pictures, 6, 128)
        loss = loss_of(model(images), labels[:, 0].long())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return model, losses


def main() -> None:
    usual = "cuda" if torch.cuda.is_available() else "cpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default=usual)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--output", type=Path, default=Path("labels.png"))
    flags = parser.parse_args()
    torch.backends.cudnn.deterministic = True

    pictures = photographs(flags.device, tones_of)
    _, stock = train(stock_loss, pictures, flags)
    model, fused = train(fused_loss, pictures, flags)
    for name, losses in (("PyTorch", stock), ("halokern", fused)):
        print(f"{name:9} loss", *(f"{loss:.4f}" for loss in losses[:: max(1, flags.steps // 5)]))
    gap = max(abs(a - b) for a, b in zip(stock, fused, strict=True))
    print(f"The losses differ by at most {gap:.1e}.")

    image, truth = noisy_inputs_and_labels(pictures[0][None])
    labels = H.interpolate_argmax(model(image), image.shape[2:], dtype=torch.uint8)
    Image.fromarray(COLOURS[labels[0].cpu().numpy()]).save(flags.output)
    print(f"{(labels == truth).float().mean():.0%} of the labels in {flags.output} are right.")


if __name__ == "__main__":
    main()
