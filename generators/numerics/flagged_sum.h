// An atomic update that either adds or sets bits. Written as a select, it would read its sum twice,
// for which Halide wants a mutex.
#pragma once

#include "generators/numerics/math.h"

namespace halokern::gen {

inline constexpr const char* kAddedOrFlagged = "added_or_flagged";

// sum + term if `adds`, and else sum | flags. The kernel needs the pass branch_in_atomics.
inline Halide::Expr added_or_flagged(const Halide::Expr& sum, const Halide::Expr& adds,
                                     const Halide::Expr& term, const Halide::Expr& flags) {
  return intrinsic(sum.type(), kAddedOrFlagged, {sum, adds, term, flags});
}

}  // namespace halokern::gen
