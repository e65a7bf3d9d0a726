#include "tests/reference/losses.h"

#include <algorithm>
#include <cmath>

#include "tests/reference/logistic.h"

namespace halokern::reference {
namespace {

using Real = long double;

// A coefficient and what it multiplies. With a zero coefficient the term is dropped.
struct Term {
  Real coefficient, value;
  Real product() const { return coefficient == 0 ? 0 : coefficient * value; }
};

// 8 ulp of the larger term, plus the smallest normal number times the coefficients.
Expected sum_of(DType type, Term a, Term b) {
  const auto larger = static_cast<double>(std::max(std::abs(a.product()), std::abs(b.product())));
  const auto coefficients =
      static_cast<double>(std::max<Real>(1, std::abs(a.coefficient) + std::abs(b.coefficient)));
  return {static_cast<double>(a.product() + b.product()),
          8 * ulp(type == DType::F64 ? type : DType::F32, larger) +
              smallest_normal(type) * coefficients};
}

constexpr LossResult kNotANumber = {{NAN, 0}, {NAN, 0}, {NAN, 0}};

}  // namespace

LossResult bce(DType type, const LossElement& e) {
  if (!(e.x >= 0 && e.x <= 1 && e.t >= 0 && e.t <= 1)) return kNotANumber;
  const Real x = e.x, t = e.t, w = e.weight, factor = w * e.g;
  const Real log_x = std::max<Real>(std::log(x), -100);
  const Real log_rest = std::max<Real>(std::log1p(-x), -100);
  return {sum_of(type, {-w * t, log_x}, {-w * (1 - t), log_rest}),
          sum_of(type, {factor, (x - t) / std::max<Real>(x * (1 - x), 1e-12F)}, {0, 0}),
          sum_of(type, {factor, log_rest}, {-factor, log_x})};
}

LossResult bce_with_logits(DType type, const LossElement& e) {
  if (std::isnan(e.x)) return kNotANumber;
  const Real x = e.x, t = e.t, w = e.weight, p = e.pos_weight, factor = w * e.g;
  return {sum_of(type, {w * (1 - t), softplus(x)}, {w * p * t, softplus(-x)}),
          sum_of(type, {factor * (1 - t), sigmoid(x)}, {-factor * p * t, sigmoid(-x)}),
          sum_of(type, {factor * p, softplus(-x)}, {-factor, softplus(x)})};
}

void LossSum::add(double term, double times) {
  const Real corrected = Real{term} * times - error_;
  const Real next = sum_ + corrected;
  error_ = std::isfinite(next) ? (next - sum_) - corrected : 0;
  sum_ = next;
  magnitude_ += std::abs(Real{term} * times);
}

Expected LossSum::total(DType type, double scale) const {
  return {static_cast<double>(sum_ * scale),
          static_cast<double>(16 * epsilon(type) * magnitude_ * scale)};
}

}  // namespace halokern::reference
