# What the script tests share. Each takes halokern's build folder first, and works outside the
# checkout, in a folder that is removed afterwards.
set -euo pipefail
source=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source/tests/packaging/consumer" .

fail() {
  echo "error: $*" >&2
  exit 1
}

# The value of one of the build's CMake variables.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# Shows a command's output only if it fails.
quietly() { "$@" >"$work/log" 2>&1 || { cat "$work/log" && fail "this failed: $*"; }; }

# expect_refusal WORDS COMMAND...
expect_refusal() {
  "${@:2}" >"$work/log" 2>&1 && fail "this should have failed: ${*:2}"
  tr -s ' \n' ' ' <"$work/log" | grep -qF -- "$1" || { cat "$work/log" && fail "it did not say: $1"; }
}

export CMAKE_GENERATOR=$(cached CMAKE_GENERATOR)
