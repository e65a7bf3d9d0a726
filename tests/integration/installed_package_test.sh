#!/usr/bin/env bash
# Installs, moves the prefix, and builds programs against it outside the checkout.
# Usage: installed_package_test.sh SOURCE BUILD CMAKE COMPILER DEPENDENCIES
set -euo pipefail
source=$1 build=$2 cmake=$3 compiler=$4 dependencies=$5
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$cmake" --install "$build" --prefix first >/dev/null
mv first moved
cp -r "$source/examples" "$source/cmake" .
"$cmake" -S examples -B examples/build "-DCMAKE_PREFIX_PATH=$work/moved" \
  "-DCMAKE_CXX_COMPILER=$compiler" "-DHALOKERN_DEPENDENCIES=$dependencies" >/dev/null
"$cmake" --build examples/build --target compare_modes >/dev/null
examples/build/compare_modes modes.png
test -s modes.png

# The headers are strict C++17, and a program pays only for the operators that it calls.
cat >small.cpp <<'CPP'
#include <halokern/halokern.h>
int main() {
  float x = -4;
  const halokern::TensorView view(&x, {1});
  halokern::leaky_relu(view, view, {0.5});
  return x == -2 ? 0 : 1;
}
CPP
"$compiler" -std=c++17 -pedantic-errors -Wall -Wextra -Werror -s small.cpp -o small -Imoved/include \
  "-L$(dirname "$(find moved -name libhalokern_core.a)")" -lhalokern_activations -lhalokern_core -pthread -ldl
./small
echo "A program that calls leaky_relu has $(stat -c %s small) bytes."
test "$(stat -c %s small)" -lt 2000000
