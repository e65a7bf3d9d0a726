"""Trains a small U-Net to find the edges in noisy photographs, with PyTorch's operators and then
with halokern's, and compares the two. The photographs are the ones that scikit-image ships."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import skimage.data
import skimage.filters
import torch
import torch.nn.functional as F
from torch import Tensor, nn

import halokern


def block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.LeakyReLU(0.1, inplace=True))


class UNet(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.down = nn.ModuleList([block(3, width), *(block(width, width, 2) for _ in range(3))])
        self.up = nn.ModuleList(block(width, width) for _ in range(3))
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips = []
        for layer in self.down:
            x = layer(x)
            skips.append(x)
        for layer, skip in zip(self.up, skips[-2::-1], strict=True):
            x = layer(F.interpolate(x, skip.shape[2:], mode="bilinear").to(skip.dtype) + skip)
        return self.head(x)


def edges_of(grey: np.ndarray) -> np.ndarray:
    return skimage.filters.sobel(grey) > 0.05


def photographs(device: str, label: Callable[[np.ndarray], np.ndarray] = edges_of) -> list[Tensor]:
    """Each with its labels as a fourth channel."""
    pictures = []
    for pixels in (skimage.data.astronaut(), skimage.data.chelsea(), skimage.data.coffee()):
        labels = torch.tensor(label(pixels.mean(-1) / 255))
        pictures.append(
            torch.cat([torch.tensor(pixels).movedim(-1, 0) / 255, labels[None]]).to(device)
        )
    return pictures


def batch(pictures: list[Tensor], count: int, side: int) -> tuple[Tensor, Tensor]:
    crops = []
    for index in range(count):
        picture = pictures[index % len(pictures)]
        top, left = (int(torch.randint(length - side + 1, ())) for length in picture.shape[1:])
        crops.append(picture[:, top : top + side, left : left + side])
    return noisy_inputs_and_labels(torch.stack(crops))


def noisy_inputs_and_labels(pictures: Tensor) -> tuple[Tensor, Tensor]:
    images, labels = pictures.split([3, 1], dim=1)
    noisy = 4 * (images - 0.5) + 0.1 * torch.randn_like(images)
    return noisy.contiguous(memory_format=torch.channels_last), labels.contiguous()


@dataclass
class Run:
    losses: list[float]
    weights: Tensor
    step_seconds: float
    peak_bytes: int


def train(ops: str | tuple[str, ...], flags: argparse.Namespace) -> Run:
    """Trains with halokern's versions of `ops`."""
    torch.manual_seed(0)
    torch.compiler.reset()
    on_cuda = flags.device == "cuda"
    pictures = photographs(flags.device)
    model = UNet().to(flags.device).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)

    def loss_of(images: Tensor, edges: Tensor) -> Tensor:
        with torch.autocast(flags.device, torch.bfloat16) if flags.bfloat16 else nullcontext():
            return F.binary_cross_entropy_with_logits(model(images), edges)

    forward = torch.compile(loss_of, fullgraph=True) if flags.compile else loss_of

    def step(images: Tensor, edges: Tensor) -> float:
        loss = forward(images, edges)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    losses, seconds = [], []
    with halokern.patch(ops):
        for _ in range(flags.steps):
            data = batch(pictures, flags.batch, flags.side)
            if on_cuda:
                torch.cuda.synchronize()
                torch.cuda.reset_peak_memory_stats()
            start = time.perf_counter()
            losses.append(step(*data))
            seconds.append(time.perf_counter() - start)
        weights = nn.utils.parameters_to_vector(p.detach().contiguous() for p in model.parameters())
        peak = torch.cuda.max_memory_allocated() if on_cuda else peak_cpu_bytes(lambda: step(*data))
    return Run(losses, weights, statistics.median(seconds), peak)


def peak_cpu_bytes(work: Callable[[], object]) -> int:
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
    events = sorted(profile.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return max(
        itertools.accumulate(event.nbytes() for event in events if event.name() == "[memory]")
    )


def main() -> None:
    on_cuda = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if on_cuda else "cpu")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--batch", type=int, default=32 if on_cuda else 6)
    parser.add_argument("--side", type=int, default=256 if on_cuda else 96, help="at most 300")
    parser.add_argument("--bfloat16", action="store_true")
    parser.add_argument("--compile", action="store_true")
    flags = parser.parse_args()
    torch.backends.cudnn.deterministic = True

    runs = {"PyTorch": train((), flags), "halokern": train("auto", flags)}
    for name, run in runs.items():
        losses = " ".join(f"{loss:.4f}" for loss in run.losses[:: max(1, (flags.steps - 1) // 4)])
        cost = f"{1e3 * run.step_seconds:.2f} ms a step   peak {run.peak_bytes / 1e6:.0f} MB"
        print(f"{name:9} loss {losses}   {cost}")
    gap = max(abs(a - b) for a, b in zip(*(run.losses for run in runs.values()), strict=True))
    print(f"The losses differ by at most {gap:.1e}.")
    same = torch.equal(train("auto", flags).weights, runs["halokern"].weights)
    print(f"A second run with halokern gives {'identical' if same else 'different'} weights.")


if __name__ == "__main__":
    main()
