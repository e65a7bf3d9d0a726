"""Draws a report of peers.py: for each case, the speed of a step over that of the faster peer."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any

from matplotlib.figure import Figure


def draw(report: dict[str, Any], path: Path) -> None:
    results = [result for result in report["results"] if result["step_speedup"]]
    names = list(dict.fromkeys(result["name"] for result in results))
    dtypes = list(dict.fromkeys(result["dtype"] for result in results))
    figure = Figure(figsize=(8, 1.2 + 0.27 * len(names)), dpi=100, layout="constrained")
    axes = figure.subplots()

    height = 0.8 / len(dtypes)
    for slot, dtype in enumerate(dtypes):
        own = [result for result in results if result["dtype"] == dtype]
        rows = [names.index(result["name"]) - 0.4 + (slot + 0.5) * height for result in own]
        label = dtype
        if resizes := [r["step_speedup"] for r in own if r["op"] == "interpolate"]:
            label += f": interpolate {geometric_mean(resizes):.1f}x, at worst {min(resizes):.1f}x"
        axes.barh(rows, [r["step_speedup"] - 1 for r in own], height, left=1, label=label)

    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="0.9")
    axes.legend(loc="upper right")
    axes.set_xlabel("Forward plus backward, over the faster of eager and torch.compile")
    axes.set_title(f"{report['hardware']}, PyTorch {report['torch']}")
    figure.savefig(path)
