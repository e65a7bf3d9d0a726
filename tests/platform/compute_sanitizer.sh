#!/usr/bin/env bash
# Runs the GPU tests of GoogleTest programs under compute-sanitizer. It needs no checkout.
# Usage: [TOOLS="memcheck racecheck initcheck"] [TESTS=FILTER] compute_sanitizer.sh PROGRAM...
set -euo pipefail
log=$(mktemp)
trap 'rm -f "$log"' EXIT

# The tests that are left out measure or fill the memory, which the tools take a share of.
filter="${TESTS:-*/cuda}-*Large.*:*AMillion*:*AFullDevice*:*AllocatesNothing*"
for tool in ${TOOLS:-memcheck racecheck initcheck}; do
  # Some tests make driver calls fail on purpose.
  flags=(--tool "$tool" --error-exitcode 1 --report-api-errors no)
  [[ $tool == memcheck ]] && flags+=(--padding 32 --track-stream-ordered-races all)
  # initcheck loses track of pool memory that is allocated while another thread's kernel runs.
  [[ $tool == initcheck ]] && flags+=(--force-blocking-launches)
  for program in "$@"; do
    echo "$tool: $program"
    compute-sanitizer "${flags[@]}" "$program" --gtest_brief=1 "--gtest_filter=$filter" | tee "$log"
    if ! grep -q "PASSED  \] [1-9]" "$log"; then
      echo "error: no test ran. Is there a GPU?" >&2
      exit 1
    fi
  done
done
