"""Times a training step of whole models, stock and switched. See docs/performance.md."""

import argparse
import contextlib
import json
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from architectures import ARCHITECTURES, Architecture
from small_calls import CALLS, microseconds, step

import halokern

RIVALS: dict[str, Callable[[], contextlib.AbstractContextManager[Any]]] = {
    "stock": contextlib.nullcontext,
    "auto": lambda: halokern.patch("auto"),
    "plain": halokern.patch,
}
TURN_SECONDS = 0.05


def measure(architecture: Architecture, flags: argparse.Namespace) -> dict[str, Any]:
    torch.manual_seed(0)
    batch = flags.batch or architecture.batch
    with torch.device(flags.device):
        model, loss_of = architecture.build(torch.randn(batch, 3, *[architecture.side] * 2))
    # With no learning rate every step does the same work, on the same weights.
    optimizer = torch.optim.SGD(model.train().parameters(), lr=0, momentum=0.9)

    def train() -> torch.Tensor:
        with torch.autocast(flags.device, torch.bfloat16, enabled=flags.device == "cuda"):
            loss = loss_of()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    def turn(rival: str, steps: int) -> float:
        with RIVALS[rival]():
            train().item()
            begun = time.perf_counter()
            for _ in range(steps):
                loss = train()
            loss.item()
            return (time.perf_counter() - begun) / steps

    losses = {}
    for rival, switch in RIVALS.items():
        torch.manual_seed(0)
        with switch():
            losses[rival] = train().item()
        torch.testing.assert_close(losses[rival], losses["stock"], rtol=0.02, atol=0)

    steps = max(1, round(TURN_SECONDS / turn("stock", 1)))
    rounds: list[dict[str, float]] = []
    deadline = time.perf_counter() + flags.seconds
    while not rounds or time.perf_counter() < deadline:
        first = len(rounds) % len(RIVALS)  # so that no rival always follows the same one
        order = [*RIVALS][first:] + [*RIVALS][:first]
        rounds.append({rival: turn(rival, steps) for rival in order})
    return {
        "name": architecture.name,
        "batch": batch,
        "side": architecture.side,
        "rounds": len(rounds),
        "seconds": {rival: statistics.median(r[rival] for r in rounds) for rival in RIVALS},
        "speedup": {
            rival: statistics.median(r["stock"] / r[rival] for r in rounds) for rival in RIVALS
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
    print(
        "{:38}{:>8}{:>17}{:>17}".format("milliseconds a step", "stock", 'patch("auto")', "patch()")
    )

    results = []
    for architecture in flags.models:
        results.append(result := measure(architecture, flags))
        label = f"{result['name']}, {result['batch']} x {result['side']} x {result['side']}"
        cells = "".join(
            f"{1e3 * result['seconds'][rival]:10.1f}{result['speedup'][rival]:6.2f}x"
            for rival in ("auto", "plain")
        )
        print(f"{label:38}{1e3 * result['seconds']['stock']:8.1f}{cells}", flush=True)
    if flags.json:
        report = {"hardware": hardware, "torch": torch.__version__, "tiny_step_us": tiny_step}
        flags.json.write_text(json.dumps(report | {"results": results}, indent=1))


if __name__ == "__main__":
    main()
