#!/usr/bin/env bash
# Installs, moves the prefix, and builds programs against it. Usage: installed_package_test.sh BUILD
source "$(dirname "$0")/scripts_common.sh"

quietly cmake --install "$build" --prefix first
mv first moved
prefix=-DCMAKE_PREFIX_PATH=$work/moved
libraries=$work/$(dirname "$(find moved -name libhalokern_core.a)")
grep -rIlF -e "$source" -e "$work" moved && fail "these files hold an absolute path"

cp -r "$source/examples" "$source/cmake" .
quietly cmake -S examples -B examples/build "$prefix" "-DHALOKERN_DEPENDENCIES=$(cached HALOKERN_DEPENDENCIES)"
quietly cmake --build examples/build --target compare_modes direct_call resize_picture
examples/build/compare_modes modes.png
test -s modes.png
examples/build/direct_call | grep -Fx "cpu: -1 -0.5 0 1 2 3"

# The demo builds the same project with a few families.
quietly cmake -S "$source/examples" -B demo -DCMAKE_DISABLE_FIND_PACKAGE_halokern=ON -DHALOKERN_TYPES=f32 \
  "-DHALOKERN_FAMILIES=activations;losses;interpolate" "-DHALOKERN_DEPENDENCIES=$(cached HALOKERN_DEPENDENCIES)"

quietly cmake -S consumer -B consumer/build "$prefix" "-DCOMPONENTS=activations;norms;losses;resample;sampling"
quietly cmake --build consumer/build
[[ $(consumer/build/what_is_built | grep -c cpu:float32) == 7 ]] || fail "a family does not work"
expect_refusal "and not pooling" cmake -S consumer -B consumer/build -DCOMPONENTS=pooling

# A grey picture stays grey.
[[ $(printf 'P6 2 1 255 AAAAAA' | examples/build/resize_picture 3 1) == $'P6\n3 1\n255\nAAAAAAAAA' ]] ||
  fail "the shared library does not resize"

# The C headers are C99, and each stands alone.
for header in moved/include/halokern/{halokern_c.h,direct/*.h}; do
  [[ $header == *HalideRuntime.h ]] ||
    "$CC" -std=c99 -pedantic-errors -Wall -Werror -fsyntax-only -Imoved/include -include "$header" -xc /dev/null
done

if command -v pkg-config >/dev/null; then
  read -ra flags <<<"$(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs halokern)"
else
  echo "There is no pkg-config, so halokern.pc goes untested."
  flags=(-Imoved/include "-L$libraries" -lhalokern_activations -lhalokern_core -pthread -ldl)
fi
"$CXX" -std=c++17 -pedantic-errors -Wall -Wextra -Werror consumer/one_operator.cpp -o one "${flags[@]}"
# No program can take more from the libraries than all of them.
"$CXX" -std=c++17 consumer/one_operator.cpp -o all -Wl,--whole-archive "$libraries"/*.a \
  -Wl,--no-whole-archive "${flags[@]}"
nm --demangle --just-symbols one | grep -E "hardtanh|rrelu|bce|resample" &&
  fail "a program pays for other operators"
nm --extern-only all | grep -E " (_?halide|libdeflate)_" && fail "these symbols would meet a program's own"
readelf --dynamic all | grep NEEDED | grep -vE "\[(libstdc\+\+|libgcc_s|lib[cm]|libdl|libpthread|ld-linux.*)\.so" &&
  fail "the libraries need more than the C and C++ runtimes"

strip one all
for bound in one:2000000 all:32000000; do
  program=${bound%:*}
  "./$program"
  echo "With $program of the operators, a stripped program has $(stat -c %s "$program") bytes."
  [[ -n $(cached HALOKERN_CUDA_ARCHITECTURES) ]] && continue  # which adds machine code
  (($(stat -c %s "$program") < ${bound#*:})) || fail "the bound is ${bound#*:}"
done
