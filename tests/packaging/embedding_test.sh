#!/usr/bin/env bash
# Builds halokern inside a user's project, with options that leave parts out.
# Usage: embedding_test.sh BUILD (quick | all)
source "$(dirname "$0")/scripts_common.sh"

# expect_built LINES CMAKE_OPTIONS...
expect_built() {
  quietly cmake -S consumer -B consumer/build "${@:2}"
  quietly cmake --build consumer/build --parallel "$(nproc)"
  diff <(echo "$1") <(consumer/build/what_is_built) || fail "the wrong parts were built with ${*:2}"
  echo "$1"
}

# These borrow the kernel compilers, which take the longest to build.
subdirectory=("-DFROM_FOLDER=$source" "-DHALOKERN_HOST_BUILD=$build")
for mistake in "TYPES=f32;f8" "TARGETS=" "FAMILIES=pooling"; do
  expect_refusal "HALOKERN_${mistake%=*} takes one or more of" \
    cmake -S consumer -B refused --fresh "${subdirectory[@]}" "-DHALOKERN_$mistake"
done
expect_refusal "needs baseline" cmake -S consumer -B refused --fresh "${subdirectory[@]}" -DHALOKERN_TARGETS=avx2
expect_built "activations cpu:bfloat16" "${subdirectory[@]}" \
  -DHALOKERN_FAMILIES=activations -DHALOKERN_TYPES=bf16 -DHALOKERN_TARGETS=baseline
expect_built $'activations cpu:bfloat16\nnorms cpu:bfloat16' -DHALOKERN_FAMILIES=norms
expect_built "sampling cpu:bfloat16" -DHALOKERN_FAMILIES=sampling
expect_built "pictures cpu:bfloat16" -DHALOKERN_FAMILIES=pictures "-DHALOKERN_TYPES=bf16;u8"
# Every type's passes along one axis go through float32, so that is never left out.
expect_built "interpolate cpu:bfloat16 cpu:float32" -DHALOKERN_FAMILIES=interpolate
[[ $2 == quick ]] && exit

expect_built $'losses cuda:float16\ninterpolate cuda:float16 cuda:float32\nlogits cuda:float16' \
  "-DHALOKERN_FAMILIES=losses;logits" -DHALOKERN_TYPES=f16 -DHALOKERN_TARGETS=cuda
expect_built $'losses cpu:float64\ninterpolate cpu:float32 cpu:float64\nlogits cpu:float64\npictures cpu:float64' \
  -DHALOKERN_FAMILIES=resample "-DHALOKERN_TYPES=f64;u8" "-DHALOKERN_TARGETS=baseline"

# The last commit, from nothing, with no way to fetch a dependency.
rm -r consumer/build
expect_built "activations cpu:float32 cuda:float32" \
  "-DFROM_GIT=file://$source" "-DCOMMIT=$(git -C "$source" rev-parse HEAD)" \
  "-DHalide_ROOT=$(realpath "$(cached Halide_DIR)/../../..")" -DHALOKERN_PIP_PYTHON=/bin/false \
  "-DCMAKE_INCLUDE_PATH=$(cached halokern_json_INCLUDE_DIR)" "-DHALOKERN_LIBDEFLATE=$(cached HALOKERN_LIBDEFLATE)" \
  -DHALOKERN_FAMILIES=activations -DHALOKERN_TYPES=f32 "-DHALOKERN_TARGETS=baseline;cuda"
[[ ! -e consumer/build/_deps/halokern-build/dependencies ]] || fail "something was fetched"
