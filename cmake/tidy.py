"""Runs clang-tidy on every C and C++ source of the checkout. Usage: tidy.py BUILD."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> int:
    commands = json.loads(Path(sys.argv[1], "compile_commands.json").read_text())
    sources = subprocess.check_output(["git", "ls-files", "*.c", "*.cpp"], text=True).split()
    with tempfile.TemporaryDirectory() as database:
        # clang cannot read GCC's precompiled headers.
        for entry in commands:
            entry["command"] = re.sub(r"-include \S+cmake_pch\.hxx", "", entry["command"])
        Path(database, "compile_commands.json").write_text(json.dumps(commands))

        def passes(source: str) -> bool:
            command = ["clang-tidy", "-p", database, "--quiet", source]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            print(result.stdout or (result.stderr if result.returncode else ""), end="", flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            failures = list(pool.map(passes, sources)).count(False)
    print(f"clang-tidy: {failures} of {len(sources)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
