"""Writes the rates of the cost model as rows of C++. docs/tuning.md has the format of a file."""

import json
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

TARGETS = "baseline", "avx2", "avx512", "cuda"


def _is_rate(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value) and value >= 0


def _rows(path: Path) -> Iterator[str]:
    for target, machine in json.loads(path.read_bytes()).items():
        if target not in TARGETS:
            raise ValueError(f"the target must be one of {', '.join(TARGETS)}, got '{target}'")
        for term, rates in machine["nanoseconds"].items():
            if not (isinstance(rates, list) and len(rates) == 4 and all(map(_is_rate, rates))):
                raise ValueError(f"'{term}' must be four numbers, none below 0, got {rates}")
            numbers = ", ".join(str(float(rate)) for rate in rates)
            yield f"{{Target::{target}, {json.dumps(term)}, {{{numbers}}}}},\n"


def table(paths: Sequence[Path]) -> str:
    text = ""
    for path in paths:
        try:
            text += "".join(_rows(path))
        except (OSError, ValueError) as error:
            sys.exit(f"{path}: {error}")
        except (AttributeError, KeyError, TypeError):
            sys.exit(f'{path}: it must be like {{"avx2": {{"nanoseconds": {{TERM: RATES}}}}}}')
    return text
