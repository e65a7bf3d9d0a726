"""Draws awkward calls, times their steps beside PyTorch eager, and lists the slowest."""

import argparse
import math
import random
import statistics
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from timing import kernel_timer, median_seconds, wall_timer
from torch import Tensor

import halokern.functional as H

Shape = list[int]
Empty = Callable[[Shape], Tensor]

# Below this, a step shows the host's time and not the kernel's.
SHORTEST_SECONDS = 20e-6
# A replay costs about 5 us, which several steps share.
STEPS_IN_A_GRAPH = 6
ACTIVATIONS = "relu", "leaky_relu", "hardswish", "silu", "gelu", "sigmoid", "tanh"
LOSS = "binary_cross_entropy_with_logits"


def channels_last(empty: Empty, shape: Shape) -> Tensor:
    return empty([shape[0], *shape[2:], shape[1]]).movedim(-1, 1)


def more_channels(shape: Shape) -> Shape:
    return [shape[0], shape[1] + shape[1] // 3 + 1, *shape[2:]]


# Each gives a view of that shape.
LAYOUTS: dict[str, Callable[[Empty, Shape], Tensor]] = {
    "dense": lambda empty, shape: empty(shape),
    "channels last": channels_last,
    "cropped": lambda empty, shape: empty([*shape[:-1], shape[-1] + 3])[..., 1:-2],
    "every other": lambda empty, shape: empty([*shape[:-1], 2 * shape[-1]])[..., ::2],
    "transposed": lambda empty, shape: empty([*shape[:-2], shape[-1], shape[-2]]).mT,
    "cut from a cat": lambda empty, shape: empty(more_channels(shape))[:, : shape[1]],
    "cut from a cat, channels last": lambda empty, shape: channels_last(
        empty, more_channels(shape)
    )[:, : shape[1]],
}
GRADIENTS = LAYOUTS | {
    "broadcast from a sum": lambda empty, shape: empty([]).expand(shape),
    "broadcast from a pooling": lambda empty, shape: empty(shape[:2] + [1] * len(shape[2:])).expand(
        shape
    ),
}


@dataclass
class Call:
    op: str
    shape: Shape
    arguments: dict[str, Any]
    layout: str
    gradient: str

    def __str__(self) -> str:
        how = "".join(f", {name}={value}" for name, value in self.arguments.items())
        return f"{self.op} of {self.shape}{how}; {self.layout}; gradient {self.gradient}"


class Draws:
    def __init__(self, seed: int, most_elements: int) -> None:
        self.random, self.most_elements = random.Random(seed), most_elements

    def between(self, low: float, high: float) -> float:
        return math.exp(self.random.uniform(math.log(low), math.log(high)))

    def shape(self) -> Shape:
        def lengths(*ranges: tuple[int, int]) -> Shape:
            return [round(self.between(*each)) for each in ranges]

        channels = self.random.choice([1, 2, 3, 4, 19, 21, 32, 64, 96, 150, 256, 2048])
        picture = lengths((5, 1100), (5, 1100))
        volume = lengths((4, 130), (8, 200), (8, 200))
        signal = lengths((1000, 10**7))
        short_rows = lengths((100, 10**5), (1, 5))
        sides = self.random.choice([picture, picture, picture, volume, signal, short_rows])
        return [*lengths((1, 32)), channels, *sides]

    def resize(self, sides: Shape) -> dict[str, Any]:
        usual, extreme = self.between(1 / 4, 4), self.between(1e-4, 1e4)
        whole = self.random.choice([2, 2, 4, 1 / 2])
        ratios = self.random.choice(
            [[r] * 3 for r in (usual, usual, whole, whole, extreme, 1, 0)]
            + [[extreme, 1 / extreme, 1]]
        )
        linear = ("linear", "bilinear", "trilinear")[len(sides) - 1]
        mode = self.random.choice(
            ["nearest", "area", linear, linear, "bicubic" if len(sides) == 2 else linear]
        )
        size = [max(1, round(side * ratio)) for side, ratio in zip(sides, ratios, strict=False)]
        flag = self.random.choice(["align_corners", "antialias", None, None])
        applies = mode.startswith("bi") or (mode == linear and flag == "align_corners")
        return {"size": size, "mode": mode} | ({flag: True} if flag and applies else {})

    def layout(self, choices: dict[str, Any]) -> str:
        return self.random.choice(["dense", "channels last", *choices])

    def call(self) -> Call:
        op = self.random.choice([*ACTIVATIONS, LOSS, LOSS, *["interpolate"] * 9])
        while True:
            shape, arguments = self.shape(), {}
            elements = math.prod(shape)
            if op == "interpolate":
                if self.random.random() < 0.05:  # from one pixel, to the drawn size
                    shape, size = shape[:2] + [1] * len(shape[2:]), shape[2:]
                    arguments = self.resize(size) | {"size": size}
                else:
                    arguments = self.resize(shape[2:])
                elements = max(math.prod(shape), math.prod(shape[:2] + arguments["size"]))
            elif op == LOSS:
                arguments = {"reduction": self.random.choice(["none", "mean"])}
            if self.most_elements / 64 <= elements <= self.most_elements:
                return Call(op, shape, arguments, self.layout(LAYOUTS), self.layout(GRADIENTS))


def step(module: ModuleType, call: Call, g: Tensor, x: Tensor, *rest: Tensor) -> list[Tensor]:
    loss = dict(zip(("target", "pos_weight"), rest, strict=False))
    y = getattr(module, call.op)(x, **loss, **call.arguments)
    return [y, *torch.autograd.grad(y, x, g)]


def tensors_of(call: Call, dtype: torch.dtype, device: str) -> list[Tensor]:
    """The gradient, and then the inputs."""

    def uniform(shape: Shape, low: float = -2) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=device).uniform_(low, 1)

    result = call.shape[:2] + call.arguments.get("size", call.shape[2:])
    is_reduced = call.arguments.get("reduction") == "mean"
    g = uniform([]) if is_reduced else GRADIENTS[call.gradient](uniform, result)
    x = LAYOUTS[call.layout](uniform, call.shape).requires_grad_()
    return [g, x, *(uniform(s, 0) for s in (call.shape, call.shape[-1:]) if call.op == LOSS)]


def check(call: Call, tensors: list[Tensor], results: list[Tensor]) -> None:
    """PyTorch's CPU kernels take every ratio, and its nearest is ours in float32 only."""
    exact = torch.float32 if call.arguments.get("mode") == "nearest" else torch.float64

    def part(tensor: Tensor) -> Tensor:
        if call.op == "interpolate":
            return tensor.detach()[-1:, -2:].to("cpu", exact)
        return tensor.detach().to(exact)

    if call.arguments.get("antialias") and call.arguments["size"][-1] == 1:
        # PyTorch 2.11 is wrong for a result that is one pixel wide, and right for its transpose.
        call = replace(call, arguments=call.arguments | {"size": call.arguments["size"][::-1]})
        tensors, results = [t.mT for t in tensors], [t.mT for t in results]
    g, x, *rest = map(part, tensors)
    # At extreme ratios a sum is long, so errors are measured against the largest result.
    limits = torch.finfo(tensors[0].dtype)
    tolerance = max(4 * limits.eps, 1e-2 if exact == torch.float32 else 1e-4)
    if call.op == "interpolate":  # even in float64, PyTorch floors a position in float32
        tolerance += 2 * max(call.shape[2:]) * torch.finfo(torch.float32).eps
    for ours, theirs in zip(results, step(F, call, g, x.requires_grad_(), *rest), strict=True):
        # In float16, the gradient of a mean is subnormal.
        bound = tolerance * max(theirs.detach().abs().max().item(), limits.tiny, 1e-30)
        rounded = theirs.to(ours.dtype).to(exact)  # and a long sum may overflow
        torch.testing.assert_close(
            part(ours), rounded, rtol=0, atol=bound, msg=lambda text: f"{call}\n{text}"
        )


def breaks_pytorch(call: Call, flags: argparse.Namespace) -> bool:
    """Its CUDA area overflows an index, and its 16-bit atomics take minutes on a crowded pixel."""
    if flags.device != "cuda" or call.op != "interpolate":
        return False
    inputs, outputs = call.shape[2:], call.arguments["size"]
    if call.arguments["mode"] == "area":
        return any(i * o >= 1 << 31 for i, o in zip(inputs, outputs, strict=True))
    crowd = math.prod(max(1, o / i) for i, o in zip(inputs, outputs, strict=True))
    return flags.dtype.endswith("16") and call.arguments["mode"] != "nearest" and crowd > 300


def measure(call: Call, flags: argparse.Namespace) -> list[float] | None:
    """Our seconds and PyTorch's, unless PyTorch cannot run the call."""
    if breaks_pytorch(call, flags):
        return None
    tensors = tensors_of(call, getattr(torch, flags.dtype), flags.device)
    ours, theirs = (partial(step, module, call, *tensors) for module in (H, F))

    def once(function: Callable[[], list[Tensor]]) -> tuple[float, list[Tensor]]:
        results: list[Tensor] = []
        seconds = wall_timer([lambda: results.extend(function())], flags.device)()
        return seconds, [result.detach() for result in results]

    try:
        their_first, _ = once(theirs)
    except (NotImplementedError, RuntimeError):
        return None
    our_first, results = once(ours)
    check(call, tensors, results)
    if max(our_first, their_first) > 1:  # too slow to repeat
        return [our_first, their_first]
    count = STEPS_IN_A_GRAPH if flags.device == "cuda" and their_first < 0.005 else 1
    timers = [kernel_timer([function] * count, flags.device) for function in (ours, theirs)]
    room = 8 * sum(result.nbytes for result in results)
    return [each / count for each in median_seconds(timers, flags.device, flags.seconds, room)]


def report(timed: list[tuple[float, float, Call]], below: float) -> None:
    slow = [entry for entry in timed if entry[0] < below]
    for speedup, seconds, call in slow:
        print(f"{speedup:7.3f}x{1e3 * seconds:10.3f} ms  {call}")
    print(f"{len(slow)} of {len(timed)} timed steps are under {below} of PyTorch's speed")
    for family, ops in {
        "interpolate": ["interpolate"],
        "loss": [LOSS],
        "activations": ACTIVATIONS,
    }.items():
        if own := [speedup for speedup, _, call in timed if call.op in ops]:
            mean, count = statistics.geometric_mean(own), sum(speedup < below for speedup in own)
            figures = f"geometric mean {mean:.2f}x, worst {own[0]:.2f}x"
            print(f"  {family:12} {figures}, {count} of {len(own)}")


def main() -> None:
    parser = argparse.ArgumentParser("./run bench --search", description=__doc__)
    usual = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=usual)
    types = "float16", "bfloat16", "float32", "float64"
    parser.add_argument("--dtype", choices=types, default="float32")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--elements", type=int, default=1 << 23, help="of the largest tensor")
    parser.add_argument("--seconds", type=float, default=0.02, help="how long to repeat a timing")
    parser.add_argument("--below", type=float, default=0.9, help="list the speed-ups under this")
    flags = parser.parse_args()
    if flags.elements < 1 << 12:
        parser.error(f"--elements must be at least {1 << 12}, got {flags.elements}")
    torch.set_num_threads(flags.threads)
    torch.manual_seed(flags.seed)
    if flags.device == "cuda":
        torch.cuda.set_stream(torch.cuda.Stream())  # a graph cannot be captured on the default one
    print(torch.cuda.get_device_name() if flags.device == "cuda" else f"{flags.threads} threads")

    # A process's first step also starts the device and autograd.
    first = Call("relu", [1, 1, 8], {}, "dense", "dense")
    step(F, first, *tensors_of(first, torch.float32, flags.device))

    draws, timed = Draws(flags.seed, flags.elements), []
    with suppress(KeyboardInterrupt):  # a search that is stopped still reports
        for number in range(1, flags.draws + 1):
            call = draws.call()
            # An extreme call may take PyTorch minutes, so say which one is running.
            print(f"[{number}/{flags.draws}] {call}", file=sys.stderr)
            seconds = measure(call, flags)
            if seconds is not None and seconds[1] >= SHORTEST_SECONDS:
                timed.append((seconds[1] / seconds[0], seconds[0], call))
    report(sorted(timed, key=lambda entry: entry[0]), flags.below)


if __name__ == "__main__":
    main()
