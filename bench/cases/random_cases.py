"""Prints seeded random cases of odd sizes and both layouts, to look for cliffs beside the grid."""

import argparse
import json
import math
import random
from typing import Any

Case = dict[str, Any]

CHANNELS = (1, 3, 4, 7, 16, 19, 24, 32, 48, 64, 80, 96, 128, 150, 256, 320)
SIDES = {1: (500, 20000), 2: (15, 700), 3: (9, 90)}
LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}


def log_uniform(low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def shaped(op: str, sizes: list[int], largest: list[int], args: Case) -> Case:
    """The larger tensor gets 16 to 64 million elements, which is 32 MB or more in any type."""
    elements, plane = log_uniform(16e6, 48e6), max(math.prod(sizes), math.prod(largest))
    channels = random.choice([c for c in CHANNELS if c == 1 or c * plane <= 16e6])
    shape = [math.ceil(elements / (channels * plane)), channels, *sizes]
    channels_last = len(sizes) > 1 and random.random() < 0.5
    return {"op": op, "shape": shape, "channels_last": channels_last, "args": args}


def sides(axes: int) -> list[int]:
    return [int(log_uniform(*SIDES[axes])) | 1 for _ in range(axes)]


def activation() -> Case:
    op, sizes = random.choice(["leaky_relu", "hardtanh", "rrelu"]), sides(2)
    return shaped(op, sizes, sizes, {"training": True} if op == "rrelu" else {})


def loss() -> Case:
    op, sizes = "binary_cross_entropy" + random.choice(["", "_with_logits"]), sides(2)
    return shaped(op, sizes, sizes, {"reduction": random.choice(["none", "mean", "sum"])})


def interpolate() -> Case:
    axes = random.choice([1, 2, 2, 2, 2, 2, 2, 3])
    large, ratio = sides(axes), log_uniform(1.2, 6)
    small = [max(2, round(side / ratio / random.uniform(0.9, 1.1))) for side in large]
    mode = random.choice(
        ["nearest", "area", LINEAR[axes], LINEAR[axes], "bicubic" if axes == 2 else "nearest"]
    )
    source, size = (small, large) if random.random() < 0.6 else (large, small)
    args: Case = {"size": size, "mode": mode}
    if mode.startswith("bi") and source is large and random.random() < 0.7:
        args["antialias"] = True
    return shaped("interpolate", source, large, args)


def whole_factor() -> Case:
    """As in a decoder, whose sides are often powers of two."""
    axes, factor = random.choice([1, 2, 2, 2, 2, 3]), random.choice([2, 2, 2, 4])
    small = [max(4, side // factor) for side in sides(axes)]
    if random.random() < 0.5:
        small = [1 << side.bit_length() for side in small]
    large = [factor * side for side in small]
    mode = random.choice(["nearest", LINEAR[axes], "bicubic" if axes == 2 else "nearest"])
    return shaped("interpolate", small, large, {"size": large, "mode": mode})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=40, help="for each family of operators")
    parser.add_argument("--whole-factors", type=int, default=0, help="further resizes, by 2 or 4")
    flags = parser.parse_args()
    random.seed(flags.seed)
    counts = dict.fromkeys((activation, loss, interpolate), flags.count)
    cases = [
        {"name": f"{family.__name__}/{number}"} | family()
        for family, count in (counts | {whole_factor: flags.whole_factors}).items()
        for number in range(count)
    ]
    print("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]")


if __name__ == "__main__":
    main()
