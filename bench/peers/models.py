"""Times a training step of whole models, stock and switched. See docs/performance.md."""

import argparse
import contextlib
import json
import re
import statistics
from collections.abc import Callable
from functools import partial
from operator import truediv
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from architectures import ARCHITECTURES, Architecture
from small_calls import CALLS, microseconds, step
from timing import samples, wall_timer

import halokern

RIVALS: dict[str, Callable[[], contextlib.AbstractContextManager[Any]]] = {
    "stock": contextlib.nullcontext,
    "auto": halokern.patch,
    "kept": lambda: halokern.patch(keep_format=True),
    "all": lambda: halokern.patch("all"),
    "fused": halokern.patch,  # and the fused loss, where a model has one
    "compiled": contextlib.nullcontext,
    "compiled auto": halokern.patch,
}
HEADINGS = "stock", "patch()", "keep_format", '"all"', "fused loss", "compiled", "with patch()"
TURN_SECONDS = 0.05


def measure(architecture: Architecture, flags: argparse.Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    batch = flags.batch or architecture.batch
    with torch.device(flags.device):
        model, stock_loss, fused_loss = architecture.build(torch.randn(batch, *architecture.shape))
    torch.compiler.reset()
    compiled = None if flags.no_compile else torch.compile(stock_loss, dynamic=False)
    special = {"fused": fused_loss, "compiled": compiled, "compiled auto": compiled}
    loss_of = {rival: loss for rival in RIVALS if (loss := special.get(rival, stock_loss))}
    rivals = [*loss_of]
    # With no learning rate every step does the same work, on the same weights.
    optimizer = torch.optim.SGD(model.train(architecture.trains).parameters(), lr=0, momentum=0.9)

    def train(rival: str) -> torch.Tensor:
        if not architecture.trains:
            with torch.no_grad():
                return loss_of[rival]()
        with torch.autocast(flags.device, torch.bfloat16, enabled=flags.device == "cuda"):
            loss = loss_of[rival]()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    def turn(rival: str, steps: int) -> float:
        with RIVALS[rival]():
            train(rival)
            return wall_timer([partial(train, rival)] * steps, flags.device)() / steps

    losses, peak_bytes = {}, {}
    for rival in rivals:
        torch.manual_seed(0)
        with RIVALS[rival]():
            losses[rival] = train(rival).item()
            if flags.device == "cuda":
                torch.cuda.reset_peak_memory_stats()
                train(rival)
                peak_bytes[rival] = torch.cuda.max_memory_allocated()
        torch.testing.assert_close(losses[rival], losses["stock"], rtol=0.02, atol=0)

    steps = max(1, round(TURN_SECONDS / turn("stock", 1)))
    timers = [partial(turn, rival, steps) for rival in rivals]
    times = dict(zip(rivals, samples(timers, flags.seconds / len(rivals) / steps), strict=True))
    return {
        "name": architecture.name,
        "batch": batch,
        "shape": architecture.shape,
        "rounds": len(times["stock"]),
        "peak_bytes": peak_bytes,
        "seconds": {rival: statistics.median(times[rival]) for rival in rivals},
        "speedup": {
            rival: statistics.median(map(truediv, times[base], times[rival]))
            for rival in rivals
            for base in ["compiled" if rival == "compiled auto" else "stock"]
        },
    }


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./run bench --models", description=__doc__)
    parser.add_argument("--match", default="", help="only the models whose name matches")
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument("--batch", type=int, help="default: each model's own, or 2 on the CPU")
    parser.add_argument("--seconds", type=float, default=10, help="how long to time each model")
    parser.add_argument(
        "--no-compile", action="store_true", help="leave out torch.compile, which is slow to start"
    )
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    flags = parser.parse_args()
    flags.batch = flags.batch or (2 if flags.device == "cpu" else None)
    flags.models = [a for a in ARCHITECTURES if re.search(flags.match, a.name, re.IGNORECASE)]
    if not flags.models:
        parser.error(f"--match fits none of {', '.join(a.name for a in ARCHITECTURES)}")
    return flags


def main() -> None:
    flags = parse_flags()
    hardware = f"{torch.get_num_threads()} CPU threads"
    if flags.device == "cuda":
        hardware = torch.cuda.get_device_name()
    # Hosts differ threefold at small calls, which decides how much a model waits on them.
    tiny = step(CALLS["leaky_relu"], F, torch.rand(1024, device=flags.device))
    (tiny_step,) = microseconds([tiny], flags.device)
    print(f"{hardware}, PyTorch {torch.__version__}, whose tiny step takes {tiny_step:.0f} us here")
    print(f"{'milliseconds a step':48}{HEADINGS[0]:>8}" + "".join(f"{h:>15}" for h in HEADINGS[1:]))

    results = []
    for architecture in flags.models:
        results.append(result := measure(architecture, flags))
        label = f"{result['name']}, {' x '.join(map(str, [result['batch'], *result['shape']]))}"
        cells = "".join(
            f"{1e3 * result['seconds'][rival]:8.1f}{result['speedup'][rival]:6.2f}x"
            if rival in result["seconds"]
            else " " * 15
            for rival in [*RIVALS][1:]
        )
        peaks = {name: result["peak_bytes"].get(name) for name in ("stock", "auto", "fused")}
        if gigabytes := " / ".join(f"{peak / 1e9:.1f}" for peak in peaks.values() if peak):
            cells += f"   peak GB {gigabytes}"
        print(f"{label:48}{1e3 * result['seconds']['stock']:8.1f}{cells}", flush=True)
    if flags.json:
        report = {"hardware": hardware, "torch": torch.__version__, "tiny_step_us": tiny_step}
        flags.json.write_text(json.dumps(report | {"results": results}, indent=1))


if __name__ == "__main__":
    main()
