"""What the build and the kernel compilers know of each family."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from .description import Family, Kernel, camel_case
from .text import includes, lines

ROOT = Path(__file__).parents[2]
_BUILDS = json.loads((ROOT / "kernels.json").read_text())["builds"]


def _devices_of(kernel: Kernel) -> list[str]:
    targets = (target for cell in _BUILDS[kernel.build]["cells"] for target in cell["targets"])
    return sorted({"cuda" if target == "cuda" else "cpu" for target in targets})


def _generator(kernel: Kernel) -> str:
    own = [f"{device}::{kernel.name}" for device in _devices_of(kernel)]
    return kernel.generator or (own[0] if len(own) == 1 else f"by_device({', '.join(own)})")


def source(family: Family) -> str:
    """The definition of family(), for its kernel compiler."""
    places = "generators/{}/formulas.h", "schedules/{}/schedules.h"
    headers = [place.format(folder) for folder in family.folders for place in places]
    headers = [header for header in headers if (ROOT / header).exists()]
    tables = ", filters(), epilogues()" if "resample" in family.folders else ""
    headers += ["generators/resample/filters.h", "generators/resample/ends.h"] if tables else []
    if family.epilogues:
        tables = f', {{}}, {family.epilogues}(), "k{camel_case(family.epilogues)}"'
    declarations = (
        f"namespace {device} {{ Kernel {kernel.name}(const Spec&, Knobs&); }}"
        for kernel in family.all_kernels
        for device in ([] if kernel.generator else _devices_of(kernel))
    )
    rows = (f'      {{"{kernel.name}", {_generator(kernel)}}},' for kernel in family.all_kernels)
    return f"""{includes("schedules/kernel.h", *headers)}
namespace halokern::gen {{

{lines(declarations)}
Family family() {{
  return {{{{
{lines(rows)}  }}{tables}}};
}}

}}
"""


def _variables(families: Sequence[Family]) -> Iterator[tuple[str, Sequence[str]]]:
    yield "described_families", [family.name for family in reversed(families)]  # as a linker wants
    yield "all_families", [family.name for family in families if family.headers]
    for family in families:
        name, kernels = family.name, family.all_kernels
        yield f"bases_of_{name}", [base.name for base in family.with_bases()][1:]
        yield f"folders_of_{name}", family.folders
        yield f"planning_of_{name}", [family.planning or family.folders[0]]
        yield f"operators_of_{name}", [operator.name for operator in family.operators]
        yield f"kernels_of_{name}", [kernel.name for kernel in kernels]
        yield f"direct_of_{name}", [k.name for k in kernels if "entry_points" in _BUILDS[k.build]]


def cmake(families: Sequence[Family]) -> str:
    """`halokern_described` is part of the configuration that compiler/manifest.h reads."""
    described = {
        "families": {
            each.name: {
                "base": each.bases[0].name if each.bases else "",
                "resamples": "resample" in each.folders,
            }
            for each in families
        },
        "kernels": {
            kernel.name: {"family": family.name, "build": kernel.build}
            for family in families
            for kernel in family.all_kernels
        },
    }
    variables = (f"set(halokern_{key} {' '.join(items)})" for key, items in _variables(families))
    return lines([*variables, f"set(halokern_described [[{json.dumps(described)[1:-1]}]])"])
