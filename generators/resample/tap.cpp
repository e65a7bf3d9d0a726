#include "generators/resample/tap.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

Expr add_tap(const Expr& sum, const Expr& weight, const Expr& value, ZeroWeights zeros) {
  if (Internal::is_const_zero(weight)) return sum;
  if (Internal::is_const_one(weight)) return sum.defined() ? sum + value : value;
  Expr next = sum.defined() ? math::multiply_add(weight, value, sum) : weight * value;
  if (zeros == ZeroWeights::Absent) return next;
  // Halide turns != round, and LLVM then follows the product with a masked move.
  return select(zeros == ZeroWeights::Masked ? abs(weight) > 0 : weight != 0, next,
                sum.defined() ? sum : cast(next.type(), 0));
}

// Kahan's sum. An infinite total has no error to carry, and must not turn into NaN.
Tuple add_compensated_tap(const Tuple& sum, const Expr& weight, const Expr& value) {
  const Expr &total = sum[0], &error = sum[1];
  Expr term = add_tap({}, weight, value, ZeroWeights::Skipped) - error;
  Expr next = total + term;
  // Only a finite total times 0 is 0. is_finite would take three comparisons.
  return {next, select(next * 0 == 0, next - total - term, 0)};
}

Expr unrolled_sum(int taps, const std::function<Expr(int)>& weight,
                  const std::function<Expr(int)>& value, ZeroWeights zeros) {
  // Weights from a table start from +0, as the loops over taps do.
  Expr sum = zeros == ZeroWeights::Skipped ? cast(weight(0).type(), 0) : Expr();
  for (int k = 0; k < taps; ++k) sum = add_tap(sum, weight(k), value(k), zeros);
  return zeros == ZeroWeights::Skipped ? Internal::common_subexpression_elimination(sum) : sum;
}

}  // namespace halokern::gen
