"""How every Python benchmark measures time. See docs/performance.md."""

import resource
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch

# Several times the last-level cache, so that no call finds its data there.
BYTES_IN_ROTATION = 400e6
WARM_UP_SECONDS = 0.06

Call = Callable[[], Any]
Timer = Callable[[], float]  # takes one sample, in seconds


def wall_timer(calls: Sequence[Call], device: str, waits: bool = True) -> Timer:
    """Of the host and the device together, or unless it `waits` of the host alone."""

    def sample() -> float:
        if device == "cuda":
            torch.cuda.synchronize()
        begun = time.perf_counter()
        for call in calls:
            call()
        if device == "cuda" and waits:
            torch.cuda.synchronize()
        return time.perf_counter() - begun

    return sample


def kernel_timer(calls: Sequence[Call], device: str) -> Timer:
    """Of the kernels alone, which on CUDA is the replay of a graph."""

    def run_all() -> list[Any]:
        return [call() for call in calls]  # each result has memory of its own

    run_all()
    if device == "cpu":
        return wall_timer([run_all], device)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        run_all()

    def sample(owners_of_its_tensors: Sequence[Call] = calls) -> float:
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop) / 1e3

    return sample


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def samples(timers: Sequence[Timer], seconds: float) -> list[list[float]]:
    """About `seconds` of each timer's. They take turns, so that a change in the machine's load
    reaches them all, and none always follows the same one."""
    rounds: list[dict[int, float]] = []
    retakes, count = 8, len(timers)
    while len(rounds) < 3 or sum(sum(each.values()) for each in rounds) < seconds * count:
        faults, order = _page_faults(), [(len(rounds) + i) % count for i in range(count)]
        rounds.append({i: timers[i]() for i in order})
        if _page_faults() - faults > 100 and retakes > 0:  # a result fell into an untouched hole
            rounds.pop()
            retakes -= 1
    return [[each[i] for each in rounds] for i in range(count)]


def median_seconds(
    timers: Sequence[Timer], device: str, seconds: float, room: float = 4 * BYTES_IN_ROTATION
) -> list[float]:
    if device == "cpu":
        # Fragments make the heap grow, so it is given `room` in touched pages to grow into.
        torch.empty(int(room), dtype=torch.uint8)[:: resource.getpagesize()] = 1
    for timer in timers:
        # A GPU is slower for a while after memory has been freed, as a capture does.
        warm = timer()
        while device == "cuda" and warm < min(WARM_UP_SECONDS, seconds):
            warm += timer()
    return [statistics.median(each) for each in samples(timers, seconds)]
