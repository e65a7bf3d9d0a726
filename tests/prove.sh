# The long checks of `./run prove`, which sources this file. docs/guarantees.md describes them.

# need PROGRAM DEBIAN_PACKAGES
need() { command -v "$1" >/dev/null || fail "there is no $1. On Debian: sudo apt-get install $2"; }

# Builds targets of a preset that borrows from the default build, and sets $tests to their folder.
build_second() {
  build halokern_libraries halokern_timing
  build_preset "$@"
  tests=$root/build/$1/tests
}

# ASan holds freed memory back, so memory cannot stay flat under it.
prove_address() {
  build_second address halokern_tests halokern_{stress,device,trace}_tests
  for program in "$tests/halokern_tests" "$tests"/halokern_{stress,device,trace}_tests; do
    "$program" --gtest_brief=1 --gtest_filter='-*AMillion*:*/cuda'
  done
}

# TSan does not support threads after fork, nor the random addresses of recent kernels.
prove_thread() {
  build_second thread halokern_{stress,device}_tests
  for program in "$tests"/halokern_{stress,device}_tests; do
    TSAN_OPTIONS=halt_on_error=1 setarch "$(uname -m)" --addr-no-randomize "$program" \
      --gtest_brief=1 --gtest_filter='Threads.*:*ManyCallers*:MockDriver.*-*Fork:*/cuda'
  done
}

# The corpora grow from run to run, and an input that fails is left beside them.
prove_fuzz() {
  need clang++ "clang libclang-rt-dev"
  build_second fuzz halokern_fuzz_{arguments,trace_lines}
  mkdir -p "$root"/build/fuzz/corpus/{arguments,trace_lines}
  cd "$root/build/fuzz/corpus"
  split --lines=1 "$root/tests/fuzz/trace_lines.txt" trace_lines/seed-
  for subject in arguments trace_lines; do
    "$tests/halokern_fuzz_$subject" "$subject" "-max_total_time=${1:-180}" -timeout=20 \
      "-artifact_prefix=$PWD/$subject-" -len_control=0 -verbosity=0 -print_funcs=0 \
      -print_final_stats=1 2>&1 | grep -iv "# Uses:\|recommended dictionary"
  done
}

# An emulated program cannot measure its own memory, or start threads after fork.
prove_aarch64() {
  need aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
  need qemu-aarch64 qemu-user
  build_second aarch64 halokern_stress_tests
  qemu-aarch64 -L /usr/aarch64-linux-gnu "$tests/halokern_stress_tests" \
    --gtest_brief=1 --gtest_filter='-*AMillion*:*Fork'
}

prove_embedding() {
  build halokern_libraries
  "$root/tests/packaging/embedding_test.sh" "$build" all
}

prove_install() {
  build halokern_libraries
  set_up_python
  "$root/tests/packaging/pip_install_test.sh" "$build" "$python"
}

# Each release gets an environment of its own, beside the one that the other commands use.
prove_torch() {
  build halokern_torch halokern_reference halokern_c
  for release in ${@:-2.10.0 2.16.0}; do
    set_up_python "$release"
    "$python" -m pytest -q --numprocesses "$(nproc)" "$root/python/tests"
  done
}

prove_large() {
  build halokern_tests
  HALOKERN_LARGE_TESTS=1 "$build/tests/halokern_tests" --gtest_filter='On/Large.*'
}

prove_accuracy() {
  build halokern_stress_tests
  HALOKERN_TRIALS=${1:-30000} "$build/tests/halokern_stress_tests" \
    --gtest_filter='On/Property.*'
}

prove_gpu() {
  need compute-sanitizer "cuda-sanitizer-13-0, from NVIDIA's repository"
  build halokern_tests halokern_stress_tests
  "$root/tests/platform/compute_sanitizer.sh" "$build/tests/halokern_tests" \
    "$build/tests/halokern_stress_tests"
}
