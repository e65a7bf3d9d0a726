"""Fits the rates of the cost model to the times that `./run bench --plans --json` wrote."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, nnls

Floats = NDArray[np.float64]
ELEMENT_BYTES = 1, 2, 4, 8
# How many timings it takes to move a rate of one size of element away from that of all sizes.
PRIOR = 0.3
# An error counts less once it is a factor of exp(OUTLIER), which is noise or a term that we lack.
OUTLIER = 0.15
ROUNDS = 8
# Plans whose expected times lie within a factor of exp(TIE) count as about equally likely.
TIE = 0.05
# Beside the time that wrong choices lose: the weights of the times' errors, and of moving a rate.
ACCURACY, STIFFNESS = 0.05, 2.0


@dataclass
class Timings:
    """A row for each form of each plan of each draw."""

    terms: list[str]
    counts: Floats
    times: Floats
    sizes: NDArray[np.intp]  # its place in ELEMENT_BYTES
    draws: NDArray[np.intp]  # counting up from 0

    def over_its_draw(self, combine: np.ufunc, values: Floats) -> Floats:
        return combine.reduceat(values, np.flatnonzero(np.diff(self.draws, prepend=-1)))[self.draws]

    @property
    def slowdowns(self) -> Floats:
        return self.times / self.over_its_draw(np.minimum, self.times)

    @property
    def weights(self) -> Floats:
        """A plan that is far behind needs only to stay there."""
        return np.maximum(self.slowdowns**-0.5, 0.3)


def timings_of(draws: list[Any]) -> Timings:
    # A plain copy counts no work, and is always taken.
    draws = [d for d in draws if all(set(p["work"]) != {"call"} for p in d["plans"].values())]
    rows = [
        (i, plan)
        for i, draw in enumerate(draws)
        for plan in [*draw["plans"].values(), *draw["other_forms"].values()]
    ]
    terms = sorted({term for _, plan in rows for term in plan["work"]})
    return Timings(
        terms,
        counts=np.array([[plan["work"].get(term, 0) for term in terms] for _, plan in rows]),
        times=np.array([plan["nanoseconds"] for _, plan in rows]),
        sizes=np.array([ELEMENT_BYTES.index(draws[i]["element_bytes"]) for i, _ in rows]),
        draws=np.array([i for i, _ in rows]),
    )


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


def sharpened(rates: Floats, t: Timings) -> Floats:
    """Moves `rates`, a row for each size, so that less time is lost to plans that are not the best.

    The best predictions can still put two close plans in the wrong order."""
    losses, weights = np.log(t.slowdowns), ACCURACY * t.weights**2
    of_size = np.eye(len(rates))[t.sizes]
    # The first row of a move is that of all sizes, which has more timings behind it.
    stiffness = STIFFNESS * np.array([0.1] + [1] * len(rates))[:, None]

    def moved(move: Floats) -> Floats:
        return rates * np.exp(move[0] + move[1:])

    def cost_and_slope(flat: Floats) -> tuple[float, Floats]:
        move = flat.reshape(len(stiffness), -1)
        expected = (t.counts @ moved(move).T * of_size).sum(axis=1)
        chances = (t.over_its_draw(np.minimum, expected) / expected) ** (1 / TIE)
        chances /= t.over_its_draw(np.add, chances)
        errors = np.log(expected / t.times)
        distances = np.hypot(errors, OUTLIER)
        cost = chances @ losses + weights @ distances + (stiffness * move**2).sum()

        regrets = losses - t.over_its_draw(np.add, chances * losses)
        by_time = (weights * errors / distances - chances * regrets / TIE) / expected
        by_rate = of_size.T * by_time @ t.counts * moved(move)
        return cost, (np.vstack([by_rate.sum(axis=0), by_rate]) + 2 * stiffness * move).ravel()

    still = np.zeros(len(stiffness) * len(t.terms))
    best = minimize(cost_and_slope, still, jac=True, method="L-BFGS-B")
    return moved(best.x.reshape(len(stiffness), -1))


def rates_of(draws: list[Any]) -> dict[str, list[float]]:
    t = timings_of(draws)
    shares = t.counts / t.times[:, None]
    common = fit(shares, t.weights)
    of_sizes = (t.sizes == size for size in range(len(ELEMENT_BYTES)))
    rates = sharpened(np.array([fit(shares[own], t.weights[own], common) for own in of_sizes]), t)
    return {
        term: [float(f"{r:.3g}") for r in each] for term, each in zip(t.terms, rates.T, strict=True)
    }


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
