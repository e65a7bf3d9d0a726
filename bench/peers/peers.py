"""Times cases beside PyTorch eager, torch.compile and oneDNN. See docs/performance.md."""

import argparse
import ctypes
import itertools
import json
import math
import re
import statistics
from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import truediv
from pathlib import Path
from types import ModuleType
from typing import Any

import logit_peers
import norm_peers
import onednn
import onednn_norms
import sampling_peers
import torch
import torch._functorch.config
import torch.nn.functional as F
from timing import BYTES_IN_ROTATION, Timer, kernel_timer, median_seconds
from torch import Tensor

import halokern.functional as H

Case = dict[str, Any]
Inputs = Sequence[Tensor]
Function = Callable[..., Tensor]


def make_inputs(case: Case, dtype: torch.dtype, device: str) -> list[Tensor]:
    def uniform(low: float, high: float) -> Tensor:
        values = torch.empty(case["shape"], dtype=dtype, device=device).uniform_(low, high)
        return (
            values.movedim(1, -1).contiguous().movedim(-1, 1)
            if case.get("channels_last")
            else values
        )

    x = uniform(0.01, 0.99) if case["op"] == "binary_cross_entropy" else uniform(-2, 2)
    if case["op"] in logit_peers.OPERATORS:
        x.requires_grad_(case["op"] in logit_peers.LOSSES)
        return [x, *logit_peers.make_target(case, device)]
    if case["op"] in norm_peers.OPERATORS:
        return [x.requires_grad_(), *norm_peers.operands_beside(case, x)]
    if case["op"] in sampling_peers.OPERATORS:
        return sampling_peers.make_inputs(case, x)
    return [x.requires_grad_(), *([uniform(0, 1)] if "cross_entropy" in case["op"] else [])]


def function_of(case: Case, module: ModuleType) -> "partial[Tensor]":
    """The package decides by itself when to keep a mask."""
    arguments = {key: value for key, value in case.get("args", {}).items() if key != "mask"}
    if case["op"] == "gelu_tanh":
        return partial(module.gelu, approximate="tanh")
    return partial(getattr(module, case["op"]), **arguments)


def check(case: Case, inputs: Inputs) -> None:
    """Compares the forward and the backward with PyTorch's in float64."""
    x = inputs[0]
    torch.manual_seed(0)
    y = function_of(case, H)(*inputs)
    g = torch.rand_like(y)
    (dx,) = torch.autograd.grad(y, x, g)

    def part(tensor: Tensor) -> Tensor:
        if case["op"] != "interpolate":
            return tensor.detach().double()
        # PyTorch's CPU kernels take every ratio, and its nearest is ours in float32 only.
        is_nearest = "nearest" in case["args"].get("mode", "nearest")
        return tensor.detach()[-1:, -2:].to("cpu", torch.float32 if is_nearest else torch.float64)

    wide = part(x).requires_grad_()
    if case["op"] == "rrelu":
        torch.manual_seed(0)
        expected = wide * H.rrelu_with_noise(x, **function_of(case, H).keywords)[1]
    else:
        expected = function_of(case, F)(wide, *map(part, inputs[1:]))
    tolerance = 16 * torch.finfo(x.dtype).eps
    for ours, theirs in ((y, expected), (dx, torch.autograd.grad(expected, wide, part(g))[0])):
        rounded = theirs.to(x.dtype).to(theirs.dtype)  # a 16-bit sum may overflow
        torch.testing.assert_close(part(ours), rounded, rtol=tolerance, atol=tolerance)


def leaves(inputs: Inputs) -> list[Tensor]:
    return [each for each in inputs if each.requires_grad]


def forward_timer(function: Function, sets: Sequence[Inputs], device: str) -> Timer:
    return kernel_timer([partial(function, *inputs) for inputs in sets], device)


def backward_timer(function: Function, sets: Sequence[Inputs], device: str) -> Timer:
    outputs = [function(*inputs) for inputs in sets]
    backwards = [
        partial(torch.autograd.grad, y, leaves(inputs), torch.rand_like(y), retain_graph=True)
        for y, inputs in zip(outputs, sets, strict=True)
    ]
    return kernel_timer(backwards, device)


def time_both_ways(
    functions: dict[str, Function], sets: Sequence[Inputs], flags: argparse.Namespace
) -> dict[str, list[float]]:
    """A CPU is shared with other work, so its rivals take turns. On CUDA each runs alone."""
    groups = [list(functions)] if flags.device == "cpu" else [[name] for name in functions]
    seconds: dict[str, list[float]] = {name: [] for name in functions}
    ways = (forward_timer, backward_timer) if leaves(sets[0]) else (forward_timer,)
    for group, make_timer in itertools.product(groups, ways):
        timers = [make_timer(functions[name], sets, flags.device) for name in group]
        medians = median_seconds(timers, flags.device, flags.seconds)
        del timers  # and their tensors, before the next are made
        for name, median in zip(group, medians, strict=True):
            seconds[name].append(median / len(sets))
    return seconds


def step(function: Function, inputs: Inputs) -> None:
    y = function(*inputs)
    if y.requires_grad:
        torch.autograd.grad(y, leaves(inputs), torch.rand_like(y))


def peak_bytes(function: Function, inputs: Inputs) -> int:
    """What a step holds on the GPU beyond its inputs."""
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    step(function, inputs)
    return torch.cuda.max_memory_allocated() - before


def can_run(name: str, function: Function, case: Case, inputs: Inputs) -> bool:
    try:
        step(function, inputs)
    except (NotImplementedError, RuntimeError) as error:
        print(f"  {name} cannot run {case['name']}: {str(error).splitlines()[0]}")
        return False
    return True


@cache
def copy_rate(device: str) -> float:
    """In bytes a second, read and written. It sets the floor."""
    pairs = [torch.rand(2, 64 << 20, device=device) for _ in range(2)]
    timer = kernel_timer([partial(torch.neg, pair[0], out=pair[1]) for pair in pairs], device)
    return sum(pair.nbytes for pair in pairs) / median_seconds([timer], device, 0.3)[0]


def measure(case: Case, dtype: torch.dtype, flags: argparse.Namespace) -> dict[str, Any]:
    families = logit_peers, norm_peers, sampling_peers
    family = next((each for each in families if case["op"] in each.OPERATORS), None)
    is_fused, is_norm = family is logit_peers, family is norm_peers
    if family and flags.device == "cpu":  # their batches are a GPU's
        case = family.for_the_cpu(case)
    sets = [make_inputs(case, dtype, flags.device)]
    (family.check if family else check)(case, sets[0])
    ours, eager = (
        (family.ours(case), family.theirs(case))
        if family
        else (function_of(case, H), function_of(case, F))
    )
    moved = sum(t.nbytes for t in (*sets[0], ours(*sets[0])))
    count = min(24, max(3 if flags.device == "cuda" else 1, math.ceil(BYTES_IN_ROTATION / moved)))
    if is_fused:  # the peers hold gigabytes for each set
        count = min(count, 4 if logit_peers.is_at_full_size(case) else 2)
        count = count if flags.device == "cuda" else 1
    sets += [make_inputs(case, dtype, flags.device) for _ in range(count - 1)]

    torch.compiler.reset()
    rivals: dict[str, Function] = {"eager": eager}
    if not flags.no_compile:
        rivals["compile"] = torch.compile(lambda *inputs: eager(*inputs), dynamic=False)
    rivals = {name: f for name, f in rivals.items() if can_run(name, f, case, sets[0])}
    library = (
        onednn_norms.peer(case, sets[0]) if is_norm else onednn.peer(case["op"], sets[0][0], eager)
    )
    others = {"onednn": library} if library else {}
    seconds = time_both_ways({"halokern": ours, **rivals, **others}, sets, flags)
    peers = [sum(seconds[name]) for name in rivals]
    speedup = min(peers) / sum(seconds["halokern"]) if peers else None
    result: dict[str, Any] = {
        "dtype": str(dtype).removeprefix("torch."),
        "seconds": seconds,
        "step_speedup": speedup,
        "forward_speedup": (
            min(seconds[name][0] for name in rivals) / seconds["halokern"][0]
            if rivals and family is sampling_peers
            else None
        ),
        "over_onednn": sum(seconds["onednn"]) / sum(seconds["halokern"]) if library else None,
    }
    if is_norm or logit_peers.is_at_full_size(case):
        moves = (
            norm_peers.floor_bytes(case, sets[0][0])
            if is_norm
            else logit_peers.floor_bytes(*sets[0])
        )
        floors = [each / copy_rate(flags.device) for each in moves]
        result["forward_share"], result["backward_share"] = map(
            truediv, floors, seconds["halokern"]
        )
        result["step_share"] = sum(floors) / sum(seconds["halokern"])
    if is_fused and flags.device == "cuda":
        result["peak_bytes"] = {
            name: peak_bytes(f, sets[0]) for name, f in {"halokern": ours, **rivals}.items()
        }
    return case | result


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./run bench --peers", description=__doc__)
    parser.add_argument(
        "--cases", type=Path, help="default: the grid, the logits, the norms and sampling"
    )
    parser.add_argument("--op", help="only this operator")
    parser.add_argument("--match", default="", help="only the cases whose name matches")
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument(
        "--dtype",
        help="such as float32,bfloat16 (default: float32, and float16 on CUDA, where the "
        "norms and sampling take bfloat16 for float16, and the operators on enlarged logits take "
        "that alone)",
    )
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seconds", type=float, default=0.1, help="how long to repeat each timing")
    parser.add_argument(
        "--no-compile", action="store_true", help="leave out torch.compile, which is slow to start"
    )
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--chart", type=Path, help="also draw the speed-ups, as SVG or PNG")
    flags = parser.parse_args()

    names = (flags.dtype or ("float32,float16" if flags.device == "cuda" else "float32")).split(",")
    if not set(names) <= {"float16", "bfloat16", "float32", "float64"}:
        parser.error(f"--dtype takes float16, bfloat16, float32 and float64, got {flags.dtype}")
    flags.dtypes = [getattr(torch, name) for name in names]
    files = [
        Path(__file__).parents[1] / "cases" / name
        for name in (
            "grid.json",
            "logits.json",
            "masks.json",
            "full_size.json",
            "norms.json",
            "sampling.json",
        )
    ]
    try:
        listed = [
            {"name": f"{case['op']} {case['shape']}"} | case
            for file in ([flags.cases] if flags.cases else files)
            for case in json.loads(file.read_bytes())
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{flags.cases} must be a JSON list of cases with 'op' and 'shape': {error}")
    flags.cases = [
        case
        for case in listed
        if flags.op in (None, case["op"]) and re.search(flags.match, case["name"])
    ]
    if not flags.cases:
        parser.error("no case matches these flags")
    return flags


def dtypes_of(case: Case, flags: argparse.Namespace) -> list[torch.dtype]:
    is_usual = flags.dtype is None and flags.device == "cuda"
    if is_usual and case["op"] in (*norm_peers.OPERATORS, *sampling_peers.OPERATORS):
        return [torch.float32, torch.bfloat16]
    return [torch.bfloat16] if is_usual and case["op"] in logit_peers.OPERATORS else flags.dtypes


def summarise(results: list[dict[str, Any]], key: str, title: str) -> None:
    groups: dict[str, list[tuple[float, str]]] = {}
    for r in results:
        if r.get(key):
            kind = "norms" if r["op"] in norm_peers.OPERATORS else r["op"]
            kind += " at full size" if "step_share" in r and "interpolate" in kind else ""
            if r["op"] == "grid_sample":
                is_labels = r["args"].get("mode") == "labels"
                kind += " of labels" if is_labels else f" in {len(r['shape']) - 2}-D"
            groups.setdefault(f"{kind}, {r['dtype']}", []).append((r[key], r["name"]))
    if groups:
        print(f"\n{title}: the geometric mean, and the worst case")
    for group, cases in groups.items():
        mean, (least, name) = statistics.geometric_mean(s for s, _ in cases), min(cases)
        print(f"  {group:56}{mean:6.2f}x{least:8.2f}x  {name}")


def main() -> None:
    flags = parse_flags()
    torch.set_num_threads(flags.threads)
    torch._functorch.config.donated_buffer = False  # each backward runs many times
    hardware = f"{flags.threads} CPU threads"
    if flags.device == "cuda":
        hardware = torch.cuda.get_device_name()
        torch.cuda.set_stream(torch.cuda.Stream())  # a backward is captured on its forward's stream
    print(f"{hardware}, PyTorch {torch.__version__}; microseconds, forward / backward")
    print(f"{'':46}{'halokern':>20}{'eager':>20}{'torch.compile':>20}  step speed-up")

    results = []
    work = [(case, dtype) for case in flags.cases for dtype in dtypes_of(case, flags)]
    for number, (case, dtype) in enumerate(work, 1):
        result = measure(case, dtype, flags)
        results.append(result)
        ctypes.CDLL(None).malloc_trim(0)  # or the heap's holes would add up from case to case
        cells = (
            " / ".join(f"{1e6 * t:.0f}" for t in result["seconds"].get(name, ()))
            for name in ("halokern", "eager", "compile")
        )
        times = "".join(f"{cell:>20}" for cell in cells)
        label = f"[{number:2}/{len(work):2}] {case['name']:29}{result['dtype']:9}"
        peaks = " / ".join(f"{peak / 1e6:.0f}" for peak in result.get("peak_bytes", {}).values())
        memory = f"   peak MB {peaks}" if peaks else ""
        library = f"   over oneDNN {result['over_onednn']:.2f}x" if result["over_onednn"] else ""
        if "forward_share" in result:
            memory += f"   floor {result['forward_share']:.0%} / {result['backward_share']:.0%}"
        speedup = result["step_speedup"] or math.nan
        print(f"{label}{times}{speedup:9.2f}x{memory}{library}", flush=True)

    summarise(results, "step_speedup", "Speed-up of a step over the faster of PyTorch's")
    summarise(results, "forward_speedup", "The same of the forward alone")
    summarise(results, "over_onednn", "Speed-up of a step over oneDNN")
    for way in ("forward", "backward", "step"):
        summarise(results, f"{way}_share", f"The floor over the time of the {way}")
    report = {"hardware": hardware, "torch": torch.__version__, "results": results}
    if flags.json:
        flags.json.write_text(json.dumps(report, indent=1))
    if flags.chart:
        from chart import draw

        draw(report, flags.chart)


if __name__ == "__main__":
    main()
