"""Runs clang-tidy on every C and C++ source of the checkout. Usage: tidy.py BUILD [FLAGS].

Nearly all of its time goes to headers, so the sources of a target are joined and checked at once.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def sources_by_command(build: Path, wanted: set[Path]) -> dict[tuple[str, str], list[Path]]:
    """The keys are a target, and the compiler with its flags."""
    groups = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command, _, output = entry["command"].rpartition(" -o ")
        # clang cannot read GCC's precompiled headers.
        command = re.sub(r"-include \S+cmake_pch\.hxx", "", command)
        files = [entry["file"]]
        if "/Unity/" in entry["file"]:
            files = re.findall(r'#include "(.+)"', Path(entry["file"]).read_text())
        for file in sorted(wanted.intersection(Path(file).resolve() for file in files)):
            groups[output.partition(".dir/")[0], command].append(file)
            wanted = wanted - {file}
    # What this build leaves out takes the flags of its nearest neighbour.
    known = {file: key for key, files in groups.items() for file in files}
    for file in wanted:
        neighbour = max(known, key=lambda other: len(os.path.commonpath([other, file])))
        groups[str(file), known[neighbour][1]].append(file)
    return groups


def passes(command: str, sources: list[Path], flags: list[str]) -> bool:
    lines = [
        (f"{source}:{number}:", line)
        for source in sources
        for number, line in enumerate(source.read_text().splitlines(keepends=True), 1)
    ]
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder, "joined" + sources[0].suffix)
        joined.write_text("".join(line for _, line in lines))
        entry = {"directory": folder, "file": str(joined), "command": f"{command} -c {joined}"}
        Path(folder, "compile_commands.json").write_text(json.dumps([entry]))
        tidy = ["clang-tidy", "-p", folder, "--quiet", "--config-file=.clang-tidy", *flags]
        tidy += {f"--extra-arg=-iquote{source.parent}" for source in sources}
        result = subprocess.run([*tidy, joined], capture_output=True, text=True, check=False)
    report = result.stdout or (result.stderr if result.returncode else "")
    place = re.escape(str(joined)) + r":(\d+):"
    print(re.sub(place, lambda found: lines[int(found[1]) - 1][0], report), end="", flush=True)
    return result.returncode == 0


def main() -> int:
    tracked = subprocess.check_output(["git", "ls-files", "*.c", "*.cpp"], text=True).split()
    groups = sources_by_command(Path(sys.argv[1]), {Path(file).resolve() for file in tracked})
    largest_first = sorted(groups, key=lambda key: -len(groups[key]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = [pool.submit(passes, key[1], groups[key], sys.argv[2:]) for key in largest_first]
    failures = sum(not result.result() for result in results)
    print(f"clang-tidy: {len(tracked)} files in {len(groups)} groups, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
