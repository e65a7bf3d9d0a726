"""Times halokern.pictures and uint8 interpolate beside their peers. See docs/performance.md."""

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from processors import processors
from timing import kernel_timer, median_seconds, wall_timer
from torch import Tensor
from torchvision.transforms import InterpolationMode, v2

import halokern.functional as H
from halokern.pictures import center_crop, prepare

Size = tuple[int, int]
Calls = dict[str, Callable[[], Any]]

NORMAL: dict[str, Any] = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
RESIZES: list[tuple[str, Size, Size]] = [
    ("bicubic", (96, 96), (64, 64)),
    ("bilinear", (32, 32), (224, 224)),
    ("bicubic", (375, 500), (224, 299)),
    ("bilinear", (375, 500), (256, 341)),
    ("lanczos", (640, 480), (128, 96)),
    ("bilinear", (427, 640), (800, 1199)),
    ("bicubic", (1080, 1920), (336, 597)),
    ("bilinear", (1080, 1920), (720, 1280)),
    ("bicubic", (2400, 1080), (224, 224)),
    ("bicubic", (3000, 4000), (384, 384)),
    ("bilinear", (4000, 3000), (341, 256)),
    ("lanczos", (3000, 4000), (768, 1024)),
]
# So many pictures, with sides in that range.
BATCHES = {"small": (256, 300, 640), "large": (24, 1500, 4000)}


def noise(random: np.random.Generator, size: Size) -> Any:
    return random.integers(0, 256, (*size, 3), np.uint8)


def ragged(count: int, shortest: int, longest: int) -> list[Any]:
    random = np.random.default_rng(0)
    return [noise(random, (h, w)) for h, w in random.integers(shortest, longest, (count, 2))]


def by_pillow(picture: Any, size: Size, mode: str) -> Any:
    return np.asarray(Image.fromarray(picture).resize(size[::-1], Image.Resampling[mode.upper()]))


def milliseconds(calls: Calls, seconds: float) -> dict[str, float]:
    timers = [kernel_timer([call], "cpu") for call in calls.values()]
    return {n: 1e3 * t for n, t in zip(calls, median_seconds(timers, "cpu", seconds), strict=True)}


def inexact_resizers(picture: Any, size: Size, mode: str) -> Calls:
    """The two in Rust are there if `pip install cykooz.resizer pic-scale` has been run."""
    calls: Calls = {}
    if mode != "lanczos":
        tensor = torch.from_numpy(picture)[None].permute(0, 3, 1, 2)
        calls["PyTorch"] = partial(F.interpolate, tensor, size, mode=mode, antialias=True)
    try:
        import cykooz_resizer as fir
        import pic_scale
    except ImportError:
        return calls
    kind = {"bicubic": "catmull_rom", "lanczos": "lanczos3"}.get(mode, mode)
    calls["fast_image_resize"] = partial(
        fir.Resizer().resize,
        fir.ImageData(*picture.shape[1::-1], fir.PixelType.U8x3, picture.tobytes()),
        fir.ImageData(*size[::-1], fir.PixelType.U8x3),
        fir.ResizeOptions(resize_alg=fir.ResizeAlg.convolution(fir.FilterType[kind])),
    )
    image = Image.fromarray(picture)
    plan = pic_scale.Plan(
        image.size, size[::-1], getattr(pic_scale.Resampling, mode.upper()), "RGB"
    )
    calls["pic-scale"] = partial(plan.resize, image)
    calls["its copy"] = image.tobytes  # out of Pillow, which is not held against it
    return calls


def resizes(flags: argparse.Namespace) -> None:
    """The first two columns are ours, with torchvision's bytes and with Pillow's."""
    columns = "torchvision's", "Pillow's", "Pillow", "PyTorch", "fast_image_resize", "pic-scale"
    print(f"{'one thread, milliseconds':38}" + "".join(f"{n:>{len(n) + 3}}" for n in columns))
    speedups: dict[str, list[float]] = {name: [] for name in columns[:2]}
    for mode, shape, size in RESIZES:
        picture = noise(np.random.default_rng(0), shape)
        peers = inexact_resizers(picture, size, mode)
        exact = partial(prepare, [picture], size, mode, channels_last=True)
        short = partial(exact, like="torchvision")
        assert np.array_equal(exact()[0].transpose(1, 2, 0), by_pillow(picture, size, mode))
        if "PyTorch" in peers:
            assert np.array_equal(short(), peers["PyTorch"]())
        else:
            assert np.abs(short().astype(int) - exact()).max() <= 2
        pillow = partial(
            Image.fromarray(picture).resize, size[::-1], Image.Resampling[mode.upper()]
        )
        # Pillow goes between our two, so that neither warms the caches for the other.
        calls: Calls = {columns[0]: short, "Pillow": pillow, columns[1]: exact}
        times = milliseconds(calls | peers, flags.seconds)
        if "pic-scale" in times:
            times["pic-scale"] -= times.pop("its copy")
        fastest = min(t for n, t in times.items() if n not in speedups)
        cells = "".join(f"{times.get(n, np.nan):{len(n) + 3}.3f}" for n in columns)
        for name, each in speedups.items():
            each.append(fastest / times[name])
            cells += f"{each[-1]:7.2f}x"
        print(f"{f'{mode}, {shape} to {size}':38}{cells}", flush=True)
    for name, each in speedups.items():
        print(f"with {name} bytes, {statistics.geometric_mean(each):.2f}x the fastest peer")
    print()


def by_torchvision(pictures: list[Tensor], steps: v2.Compose, dtype: torch.dtype) -> Tensor:
    """It takes (C, H, W) views. One normalisation of the whole batch is its fastest way."""
    batch = torch.stack([steps(picture) for picture in pictures])
    batch = v2.functional.to_dtype(batch, torch.float32, scale=True)
    return v2.functional.normalize(batch, **NORMAL, inplace=True).to(dtype)


def check(batch: Tensor, pictures: list[Any], steps: v2.Compose) -> None:
    levels = [torch.from_numpy(np.array(steps(Image.fromarray(p)))) for p in pictures[-3:]]
    shares = torch.stack(levels).permute(0, 3, 1, 2) / 255
    assert torch.equal(batch[-3:].cpu(), v2.functional.normalize(shares, **NORMAL).to(batch.dtype))


def pipeline_on_the_cpu(flags: argparse.Namespace) -> None:
    print("ImageNet's preset, 64 pictures, ms     halokern   torchvision")
    pictures = ragged(64, 300, 640)
    tensors = [torch.from_numpy(picture) for picture in pictures]
    steps = v2.Compose([v2.Resize(256), v2.CenterCrop(224)])

    def ours() -> Any:
        return prepare(tensors, 224, "bilinear", **center_crop(tensors, 224, 256), **NORMAL)

    check(ours(), pictures, steps)
    theirs = partial(by_torchvision, [t.permute(2, 0, 1) for t in tensors], steps, torch.float32)
    for threads in sorted({min(1 << i, flags.threads) for i in range(8)}):
        torch.set_num_threads(threads)
        a, b = milliseconds({"ours": ours, "theirs": theirs}, flags.seconds).values()
        print(f"{f'{threads} threads':38}{a:9.2f}{b:14.2f}{b / a:7.2f}x", flush=True)
    print()


def plain_interpolate(flags: argparse.Namespace) -> None:
    """Random sizes, ratios, modes and layouts, in both directions."""
    print("uint8 interpolate over PyTorch's; the slowest of 120 random calls")
    random = np.random.default_rng(flags.seed)
    results: list[tuple[float, str]] = []
    while len(results) < 120:
        sides = np.exp(random.uniform(np.log(24), np.log(2800), 2))
        shape, size = (tuple((side * random.uniform(0.7, 1.4, 2)).astype(int)) for side in sides)
        channels, layout = random.choice([1, 3, 3, 3, 4]), random.choice(["last", "last", "first"])
        how: dict[str, Any] = {
            "mode": str(random.choice(["bilinear", "bicubic"])),
            "antialias": random.random() < 0.7,
        }
        x = torch.randint(256, (1, channels, *shape), dtype=torch.uint8)
        x = x.contiguous(memory_format=torch.channels_last) if layout == "last" else x
        ours, theirs = (partial(m.interpolate, x, [*map(int, size)], **how) for m in (H, F))
        exact = H.interpolate(x[:, -1:].double(), [*map(int, size)], **how).clamp(0, 255)
        assert (ours()[:, -1:] - exact).abs().max() < 0.501
        a, b = milliseconds({"ours": ours, "theirs": theirs}, flags.seconds / 10).values()
        label = f"{[*map(int, x.shape)]}, channels {layout}, to {[*map(int, size)]}, {how}"
        results.append((b / a, f"{a:8.3f} ms  {label}"))
    for speedup, line in sorted(results)[:8]:
        print(f"{speedup:6.2f}x{line}")
    print(f"geometric mean {statistics.geometric_mean(s for s, _ in results):.2f}x\n")


def batches_on_cuda(flags: argparse.Namespace) -> None:
    def on_the_device(call: Callable[[], Any]) -> float:
        return median_seconds([kernel_timer([call], "cuda")], "cuda", flags.seconds)[0]

    def with_the_host(call: Callable[[], Any]) -> float:
        return median_seconds([wall_timer([call], "cuda")], "cuda", flags.seconds)[0]

    spare = torch.empty(2, 1 << 28, dtype=torch.uint8, device="cuda")
    rate = spare.nbytes / on_the_device(partial(spare[0].copy_, spare[1]))
    print(f"{'to 224 x 224 in float16, ms':30}with the host   torchvision", end="")
    print(f"{'on the GPU':>21}{'of the floor':>15}")
    for name, sizes in BATCHES.items():
        pictures = ragged(*sizes)
        tensors = [torch.from_numpy(picture).cuda() for picture in pictures]
        for mode in ("bilinear", "bicubic"):
            steps = v2.Compose([v2.Resize((224, 224), InterpolationMode(mode))])
            ours: Any = partial(prepare, tensors, 224, mode, **NORMAL, dtype=torch.float16)
            check(batch := ours(), pictures, steps)
            theirs = partial(
                by_torchvision, [t.permute(2, 0, 1) for t in tensors], steps, batch.dtype
            )
            a, b, kernels = with_the_host(ours), with_the_host(theirs), on_the_device(ours)
            floor = sum(t.nbytes for t in (*tensors, batch)) / rate
            print(
                f"{f'{len(pictures)} {name}, {mode}':30}{1e3 * a:13.2f}{1e3 * b:14.2f}{b / a:7.1f}x"
                f"{1e3 * kernels:13.3f}{floor / kernels:15.0%}",
                flush=True,
            )


def main() -> None:
    on_the_cpu = {
        "resize": resizes,
        "interpolate": plain_interpolate,
        "pipeline": pipeline_on_the_cpu,
        "processors": processors,
    }
    parser = argparse.ArgumentParser("./run bench --pictures", description=__doc__)
    usual = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=usual)
    parser.add_argument("--only", choices=on_the_cpu, help="one of the comparisons")
    parser.add_argument(
        "--threads", type=int, default=torch.get_num_threads(), help="of whole batches"
    )
    parser.add_argument("--seconds", type=float, default=0.2, help="how long to repeat each timing")
    parser.add_argument("--seed", type=int, default=0, help="of the random calls")
    flags = parser.parse_args()
    parts = on_the_cpu
    if flags.device == "cuda":
        torch.cuda.set_stream(torch.cuda.Stream())  # a graph cannot be captured on the default one
        print(torch.cuda.get_device_name())
        parts = {"pipeline": batches_on_cuda, "processors": processors}
    for name, part in parts.items():
        if flags.only in (None, name):
            torch.set_num_threads(1)
            part(flags)


if __name__ == "__main__":
    main()
