"""Writes all that follows from the descriptions in operators/.

Usage: -m compiler.glue FOLDER RATES...
"""

import importlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import c, cpp, families, python, pytorch, rates
from .activation import Activation
from .description import Family, Function, Header, Operator, Options, ShapeFunction
from .text import includes, lines


def _described() -> list[Family]:
    """Each comes after those that it calls."""
    names = sorted(path.stem for path in (families.ROOT / "operators").glob("*.py"))
    modules = [importlib.import_module(f"operators.{name}") for name in names]
    found = {x.name: x for each in modules for x in vars(each).values() if isinstance(x, Family)}
    return sorted(found.values(), key=lambda family: (len(family.with_bases()), family.name))


def _wrapper_header(header: Header) -> str:
    structs = header.all(Options)
    named = {x.name: x for each in structs for x in each.flat().values() if x.choices}
    body = [*map(cpp.choices, named.values())]
    body += [cpp.range_check(each) + c.reader_of(each) for each in structs]
    used = includes(f"halokern/{header.name}.h", "runtime/c/boundary.h", "runtime/core/call.h")
    head = f"#pragma once\n\n#include <cmath>\n\n{used}"
    return f"{head}\nnamespace halokern::detail {{\n{''.join(body)}\n}}\n"


def _wrapper_source(header: Header, operator: Operator) -> str:
    text = includes(f"glue/{header.name}.h")
    if written := [function for function in operator.all(Function) if function.body]:
        text += includes(f"runtime/operators/{header.bodies_call}")
    functions: list[Function | ShapeFunction] = [
        *operator.all(ShapeFunction),
        *operator.all(Function),
    ]
    return text + "".join([*map(cpp.definition, written), *map(c.definition, functions)])


def _files(described: Sequence[Family]) -> Iterator[tuple[str, str]]:
    headers = [header for family in described for header in family.headers]
    for header in headers:
        yield f"include/halokern/{header.name}.h", cpp.public_header(header)
        yield f"glue/{header.name}.h", _wrapper_header(header)
        yield from ((f"glue/{op.name}.cpp", _wrapper_source(header, op)) for op in header.operators)
    yield "include/halokern/halokern.h", cpp.whole_api([header.name for header in headers])
    yield "include/halokern/halokern_c.h", c.public_header(headers)
    activations = [op for each in headers for op in each.operators if isinstance(op, Activation)]
    yield "glue/activation_list.inc", lines(map(cpp.row_in_list, activations))
    yield "glue/torch_operators.cpp", pytorch.source(described)
    yield from ((f"python/{name}", text) for name, text in python.modules(headers).items())
    yield from ((f"families/{each.name}.cpp", families.source(each)) for each in described)
    yield "families.cmake", families.cmake(described)


def main() -> None:
    table = rates.table([Path(name) for name in sys.argv[2:]])
    for name, text in [*_files(_described()), ("glue/rates.inc", table)]:
        path = Path(sys.argv[1], name)
        if not path.exists() or path.read_text() != text:  # so that only what changed is rebuilt
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


main()
