// Binary cross entropy of a logit x and a target t, whose positive term weighs p.
#pragma once

#include "generators/numerics/math.h"

namespace halokern::gen {

// It gives the value and the gradients, times a factor.
class LogitLoss {
 public:
  using Expr = Halide::Expr;

  LogitLoss(const Expr& x, Expr t, Expr p)
      : x_(x), t_(std::move(t)), p_(std::move(p)), up_(x), down_(up_.mirrored()) {}

  // Both softplus terms hold log(1 + exp(-|x|)), and one of them |x| too.
  Expr loss(const Expr& factor) const {
    const bool is_plain = Halide::Internal::is_const_one(p_);
    Expr positive = is_plain ? t_ : p_ * t_;
    Expr curve = is_plain ? up_.bend() : (1 - t_ + positive) * up_.bend();
    Expr value = math::times(select(x_ > 0, 1 - t_, positive), math::magnitude(x_)) + curve;
    return Halide::Internal::is_const_one(factor) ? value : unless_nan(math::times(factor, value));
  }
  Expr input_gradient(const Expr& factor) const {
    return factor * ((1 - t_) * up_.sigmoid() - p_ * t_ * down_.sigmoid());
  }
  Expr target_gradient(const Expr& factor) const {
    return unless_nan(math::times(factor, math::times(p_, down_.softplus()) - up_.softplus()));
  }

 private:
  Expr unless_nan(const Expr& value) const { return select(is_nan(x_), x_, value); }

  Expr x_, t_, p_;
  math::Logistic up_, down_;  // of x, and of -x
};

}  // namespace halokern::gen
