// The softmax of a pixel, in one pass over its classes.
#pragma once

#include <cfloat>

#include "generators/logits/forward.h"
#include "generators/numerics/math.h"

namespace halokern::gen {

// The softmax is this over its sum. The two stay apart, as the logarithm of the sum would be lost
// beside a large logit.
inline Expr relative_exp(const Expr& logit, const Expr& largest) {
  return math::rough_exp_of_negative(logit - largest);
}

// What a sweep has found of each pixel's softmax. The lists that it writes are all laid out alike.
class StoredSoftmax {
 public:
  StoredSoftmax(Enlarged& e, const Spec& spec)
      : e_(e),
        model_(e.in.group("softmax").strided(spec.compute_type(), 4, "largest")),
        largest(e.fetch(e.site.read(model_))),
        inverse_sum(read(e.in.group("softmax").strided(spec.compute_type(), 4, "inverse_sums"))) {}

  // From another of those lists.
  Expr read(const ImageParam& list) const {
    share_layout(model_, {list});
    return e_.fetch(e_.site.read(list));
  }
  Expr is_ignored() const { return inverse_sum == 0; }

 private:
  Enlarged& e_;
  ImageParam model_;

 public:
  Expr largest, inverse_sum;
};

// A step of sums that weigh each class by the exponential of its logit less the largest so far.
class SoftmaxStep {
 public:
  SoftmaxStep(const Sweep& sweep, const Expr& before)
      : largest(
            sweep.fold(before, [&](const Expr& most) { return math::larger(most, sweep.logit); })),
        sweep_(sweep),
        decay_(relative_exp(before, largest)) {}

  // The largest starts finite, so that a masked class is a gap of minus infinity and not NaN.
  static Expr start(const Expr& like) {
    return math::constant(like, like.type().bits() == 32 ? -FLT_MAX : -DBL_MAX);
  }
  Expr add(const Expr& sum, const Expr& term) const {
    return sweep_.fold(sum * decay_, [&](const Expr& so_far) {
      return math::multiply_add(relative_exp(sweep_.logit, largest), term, so_far);
    });
  }

  Expr largest;

 private:
  const Sweep& sweep_;
  Expr decay_;
};

// Of such a sum of ones, which is at least 1 unless every class is masked or one is NaN.
inline Expr log_of_sum(const Expr& sum) {
  return select(sum > 2, math::log_from_two(sum), sum >= 1, math::log1p_near_zero(sum - 1),
                math::nan(sum));
}

// A label that is out of range makes its pixel's softmax NaN, and so every gradient there.
inline Expr inverse_of_sum(const Expr& sum, const Expr& label) {
  return select(label == Labels::kOutOfRange, math::nan(sum),
                math::divide(math::constant(sum, 1), sum));
}

// What StoredSoftmax reads. A gradient need not look at the label again to know if it counts.
inline Expr stored_inverse_of_sum(const Expr& sum, const Expr& label) {
  return select(label == Labels::kIgnored, 0, inverse_of_sum(sum, label));
}

}  // namespace halokern::gen
