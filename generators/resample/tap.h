// One step of a weighted sum. Every resampling kernel adds its taps through here.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

// A tap of weight 0 must be skipped, so that a NaN outside a window stays outside.
enum class ZeroWeights {
  Skipped,  // by add_tap
  Masked,   // the same, in one instruction of AVX-512
  Absent,   // the caller branches round them, or knows that only constants are 0
};

inline ZeroWeights skipping_for(const Halide::Target& target) {
  return target.has_feature(Halide::Target::AVX512_Skylake) ? ZeroWeights::Masked
                                                            : ZeroWeights::Skipped;
}

// sum + weight * value. `sum` may be undefined, for the first tap.
Expr add_tap(const Expr& sum, const Expr& weight, const Expr& value, ZeroWeights zeros);

// The same for a total and the rounding error that it carries along.
Halide::Tuple add_compensated_tap(const Halide::Tuple& sum, const Expr& weight, const Expr& value);

// The sum over taps whose number is known at compile time.
Expr unrolled_sum(int taps, const std::function<Expr(int)>& weight,
                  const std::function<Expr(int)>& value, ZeroWeights zeros);

}  // namespace halokern::gen
