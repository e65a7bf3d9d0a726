// The softmax of a pixel, in one pass over its classes.
#pragma once

#include <cfloat>

#include "generators/numerics/math.h"

namespace halokern::gen {

// A step of sums that weigh each class by the exponential of its logit less the largest so far.
// It takes one exponential, whether or not the largest changes.
class SoftmaxStep {
 public:
  SoftmaxStep(const Halide::Expr& logit, const Halide::Expr& largest)
      : largest(select(logit - largest > 0, logit, largest)),
        rises_(logit - largest > 0),
        decay_(math::exp_of_negative(-math::magnitude(logit - largest))) {}

  // The largest starts finite, so that a masked class is a gap of minus infinity and not NaN.
  static Halide::Expr start(const Halide::Expr& like) {
    return math::constant(like, like.type().bits() == 32 ? -FLT_MAX : -DBL_MAX);
  }
  Halide::Expr add(const Halide::Expr& sum, const Halide::Expr& term) const {
    return math::multiply_add(select(rises_, sum, term), decay_, select(rises_, term, sum));
  }

  Halide::Expr largest;

 private:
  Halide::Expr rises_, decay_;
};

// Of such a sum of ones, which is at least 1 unless every class is masked or one is NaN.
inline Halide::Expr log_of_sum(const Halide::Expr& sum) {
  Halide::Expr of_large = math::minus_log_below_half(1 / sum, /*may_be_subnormal=*/false);
  return select(sum > 2, of_large, sum >= 1, math::log1p_near_zero(sum - 1), math::nan(sum));
}

inline Halide::Expr probability(const Halide::Expr& logit, const Halide::Expr& log_sum) {
  return math::exp_of_negative(logit - log_sum);
}

}  // namespace halokern::gen
