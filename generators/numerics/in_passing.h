// Lets a reduction write a tensor of its terms. Halide has no way to say that: two outputs of
// different shapes would each read the inputs.
#pragma once

#include "generators/numerics/math.h"

namespace halokern::gen {

inline constexpr const char* kStoredInPassing = "stored_in_passing";

// Gives `value`, and writes `stored` to `place`, a load of an argument, if the scalar `condition`
// holds. The kernel needs the pass store_in_passing.
inline Halide::Expr stored_in_passing(const Halide::Expr& condition, const Halide::Expr& place,
                                      const Halide::Expr& stored, const Halide::Expr& value) {
  return intrinsic(value.type(), kStoredInPassing, {condition, place, stored, value});
}

}  // namespace halokern::gen
