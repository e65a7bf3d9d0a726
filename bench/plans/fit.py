"""Fits the rates of the cost model to the times that `./run bench --plans --json` wrote."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

Floats = NDArray[np.float64]
ELEMENT_BYTES = 1, 2, 4, 8
# How many timings it takes to move a rate of one size of element away from that of all sizes.
PRIOR = 0.3
# An error counts less once it is a factor of exp(OUTLIER), which is noise or a term that we lack.
OUTLIER = 0.15
ROUNDS = 8


def fit(shares: Floats, weights: Floats, prior: Floats | None = None) -> Floats:
    """The rates, none below 0, for which each row of `shares` comes nearest to 1 as a ratio."""
    largest = shares.max(axis=0, initial=0)
    scale = np.where(largest > 0, largest, 1)
    rows, wanted = np.zeros((0, len(scale))), np.zeros(0)
    if prior is not None:
        scale = np.where(prior > 0, 1 / np.maximum(prior, 1e-300), scale)
        rows, wanted = PRIOR * np.eye(len(scale)), PRIOR * prior * scale
    ratios = np.ones(len(shares))
    for turn in range(ROUNDS):
        errors = np.log(ratios)
        damped = weights / (1 + (errors / OUTLIER) ** 2) ** 0.25
        # The logarithm of a ratio, made linear about the last one.
        matrix = np.vstack([shares / scale * (damped / ratios)[:, None], rows])
        step = np.clip(errors, -1, 0.5) if turn > 0 else errors
        rates = (
            nnls(matrix, np.concatenate([damped * (1 - step), wanted]), maxiter=10**5)[0] / scale
        )
        ratios = np.maximum(shares @ rates, 0.05)
    # A term that no timing has keeps its prior.
    return np.where(largest > 0, rates, 0 if prior is None else prior)


def rates_of(draws: list[Any]) -> dict[str, list[float]]:
    timings = [(draw, plan) for draw in draws for plan in draw["plans"].values()]
    timings = [(draw, plan) for draw, plan in timings if set(plan["work"]) != {"call"}]
    terms = sorted({term for _, plan in timings for term in plan["work"]})
    counts = np.array([[plan["work"].get(term, 0) for term in terms] for _, plan in timings])
    times = np.array([plan["nanoseconds"] for _, plan in timings])
    best = np.array([min(p["nanoseconds"] for p in draw["plans"].values()) for draw, _ in timings])
    sizes = np.array([draw["element_bytes"] for draw, _ in timings])
    # A plan that is far behind needs only to stay there.
    shares, weights = counts / times[:, None], np.maximum(np.sqrt(best / times), 0.3)
    common = fit(shares, weights)
    own = [fit(shares[sizes == size], weights[sizes == size], common) for size in ELEMENT_BYTES]
    return {term: [float(f"{each[i]:.3g}") for each in own] for i, term in enumerate(terms)}


def text_of(machines: dict[str, Any]) -> str:
    def entry(target: str, machine: Any) -> str:
        rows = (f'  "{term}": {json.dumps(each)}' for term, each in machine["nanoseconds"].items())
        head = f'"{target}": {{"hardware": {json.dumps(machine.get("hardware", ""))}'
        return head + ', "nanoseconds": {\n' + ",\n".join(rows) + "\n}}"

    return "{" + ",\n".join(entry(*each) for each in machines.items()) + "}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path, nargs="+", help="all of one machine and target")
    parser.add_argument("--rates", type=Path, required=True, help="its other targets are kept")
    flags = parser.parse_args()
    runs = [json.loads(path.read_bytes()) for path in flags.timings]
    if len({(run["target"], run["hardware"]) for run in runs}) > 1:
        parser.error("the timings are of different machines or targets")
    draws = [draw for run in runs for draw in run["draws"]]
    machines = json.loads(flags.rates.read_bytes()) if flags.rates.exists() else {}
    machines[runs[0]["target"]] = {"hardware": runs[0]["hardware"], "nanoseconds": rates_of(draws)}
    flags.rates.write_text(text_of(machines))
    print(f"Fitted {runs[0]['target']} to {len(draws)} draws, and wrote {flags.rates}.")


if __name__ == "__main__":
    main()
