"""Writes stand-ins for the C and C++ runtimes of manylinux_2_28. Usage: manylinux.py FOLDER.

This system's libraries still have the old versions of their symbols, but a linker takes the newest.
The stand-ins offer only the old ones, so what links with -L FOLDER runs on old systems too. What
the old C++ runtime never had is linked in from this one's archive.
"""

import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

NEWEST = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}
COMPILER = shlex.split(os.environ.get("CXX", "c++"))
# glibc has since moved these into libc, and an old loader insists on their first home.
MOVED = {"libpthread.so.0": r"_*(pthread|sem)_", "libdl.so.2": "dl"}


class Symbol(NamedTuple):
    numbers: tuple[int, ...]
    version: str
    kind: str
    size: int


def path_of(library: str) -> str:
    return subprocess.check_output([*COMPILER, f"-print-file-name={library}"], text=True).strip()


def old_symbols(library: str) -> dict[str, dict[str, Symbol]]:
    """The last old version of each, by the library that then had it, and by name."""
    listing = subprocess.check_output(["readelf", "-W", "--dyn-syms", path_of(library)], text=True)
    row = r"(\d+) (\w+) +\w+ +\w+ +\d+ (\w+)@@?(([A-Z]+)_([\d.]+))$"
    old: dict[str, Symbol] = {}
    renewed = set()
    for size, kind, name, version, runtime, text in re.findall(row, listing, re.MULTILINE):
        symbol = Symbol(tuple(map(int, text.split("."))), version, kind, int(size))
        if symbol.numbers > NEWEST[runtime]:
            renewed.add(name)
        else:
            old[name] = max(symbol, old.get(name, symbol))
    homes: dict[str, dict[str, Symbol]] = defaultdict(dict)
    for name, symbol in old.items():
        moved = (home for home, start in MOVED.items() if name in renewed and re.match(start, name))
        homes[next(moved, library)][name] = symbol
    return homes


def write_stand_in(path: Path, symbols: dict[str, Symbol]) -> None:
    source, versions = [], defaultdict(list)
    for name, (_, version, kind, size) in symbols.items():
        data = {"TLS": ".section .tbss", "OBJECT": ".bss"}.get(kind)
        section, role = (data, "%object") if data else (".text", "%function")
        source.append(f"{section}; .globl {name}; .type {name}, {role}; .size {name}, {size}")
        source.append(f"{name}: .zero 8")
        versions[version].append(name)
    script = path.with_suffix(".map")
    script.write_text("".join(f"{v} {{ {'; '.join(names)}; }};\n" for v, names in versions.items()))
    flags = ["-shared", "-nostdlib", f"-Wl,-soname={path.name},--version-script={script}"]
    command = [*COMPILER, *flags, "-o", str(path), "-x", "assembler", "-"]
    subprocess.run(command, input="\n".join(source) + "\n", text=True, check=True)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (loader,) = re.findall(r"\S*/ld-linux\S+", Path(path_of("libc.so")).read_text())
    further = {
        "libc.so.6": [path_of("libc_nonshared.a"), loader],
        "libm.so.6": [],
        "libstdc++.so.6": [path_of("libstdc++.a")],
    }
    for library, rest in further.items():
        homes = old_symbols(library)
        for home, symbols in homes.items():
            write_stand_in(folder / home, symbols)
        files = " ".join(f'"{file}"' for file in [*(folder / home for home in homes), *rest])
        (folder / library).with_suffix("").write_text(f"GROUP(AS_NEEDED({files}))\n")


if __name__ == "__main__":
    main()
