"""Counts who served each call."""

from collections import Counter
from dataclasses import dataclass, field

from .._generated.names import MODULES


@dataclass(slots=True)
class Calls:
    """One operator's calls. Those that PyTorch served are counted by reason."""

    ran: int = 0
    """By our kernels."""
    handed_over: Counter[str] = field(default_factory=Counter)
    """By PyTorch, since our kernels could not."""
    left: Counter[str] = field(default_factory=Counter)
    """By PyTorch, since ops="auto" expected no gain, or a switch never takes such a call."""

    def total(self) -> int:
        return self.ran + self.handed_over.total() + self.left.total()


class Report(dict[str, Calls]):
    """The calls of each operator that has had any. It prints as a table."""

    def __missing__(self, operator: str) -> Calls:
        if operator not in CALLS:
            raise KeyError(operator)
        return Calls()

    def __repr__(self) -> str:
        width = max(map(len, ["operator", *self]))
        lines = [f"{'operator':{width}}{'ran':>9}{'handed over':>13}{'left':>9}"]
        for operator, calls in self.items():
            handed_over, left = calls.handed_over.total(), calls.left.total()
            lines.append(f"{operator:{width}}{calls.ran:9}{handed_over:13}{left:9}")
            lines += [f"  {n} handed over: {why}" for why, n in calls.handed_over.most_common()]
            lines += [f"  {n} left: {why}" for why, n in calls.left.most_common()]
        return "\n".join(lines)


CALLS = {operator: Calls() for operator in MODULES}  # and the others, as they are defined


def report(*, reset: bool = False) -> Report:
    """How many calls of each operator we ran, how many PyTorch served, and why.

    The counts are this process's, since the import or the last report with `reset`.
    """
    result = Report()
    for operator, calls in CALLS.items():
        if calls != Calls():
            result[operator] = Calls(calls.ran, calls.handed_over.copy(), calls.left.copy())
        if reset:
            calls.ran, calls.handed_over, calls.left = 0, Counter(), Counter()
    return result
