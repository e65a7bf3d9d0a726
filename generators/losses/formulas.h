// Binary cross entropy, of probabilities and of logits.
#pragma once

#include "generators/numerics/logit_loss.h"
#include "generators/pointwise/activation.h"

namespace halokern::gen::formulas {

using math::at_least;
using math::constant;

// The groups of operands that share a type.
constexpr int kInput = 0, kTarget = 1, kLoss = 2;

inline Expr are_probabilities(Value x, Value t) { return x >= 0 && x <= 1 && t >= 0 && t <= 1; }

// Each loss gives its value and gradients for the input x and the target t, times a factor.
class Probabilities {
 public:
  // One of x and 1 - x is at most a half, and exact. Both logarithms come from that one.
  // Checking it first also keeps an assembler from putting off the load of the target.
  Probabilities(Map& map, Value x, Value t)
      : x_(x),
        t_(t),
        is_low_(x < 0.5F),
        smaller_(if_valid(select(is_low_, x, 1 - x))),
        least_cost_(math::minus_log1m(smaller_)),
        surprise_(
            math::minus_log_below_half(smaller_, map.spec.type(kInput).may_widen_to_subnormal()) -
            least_cost_) {}

  Expr loss(Value factor) const {
    Expr of_smaller = select(is_low_, t_, 1 - t_);
    return factor * math::multiply_add(of_smaller, min(surprise_, 100), least_cost_);
  }
  Expr input_gradient(Value factor) const {
    return if_valid(factor * math::divide(x_ - t_, at_least(x_ * (1 - x_), double{1e-12F})));
  }
  Expr target_gradient(Value factor) const {
    Expr clamped = select(surprise_ > 100, 100, surprise_);  // as in the loss, but keeping NaN
    return factor * select(is_low_, clamped, -clamped);
  }

 private:
  Expr if_valid(Value value) const {
    return select(select(is_low_, x_, 1 - x_) >= 0 && t_ * (1 - t_) >= 0, value, math::nan(value));
  }

  Expr x_, t_, is_low_, smaller_;
  Expr least_cost_, surprise_;  // -log(larger), and log(larger / smaller)
};

struct Logits : LogitLoss {
  Logits(Map& map, Value x, Value t)
      : LogitLoss(x, t, map.optional_factor("pos_weight", kTarget)) {}
};

template <class Loss>
struct Operands {
  explicit Operands(Map& map)
      : x(map.input("input", kInput)),
        t(map.input("target", kTarget)),
        weight(map.optional_factor("weight", kTarget)),
        loss(map, x, t) {}

  Expr gradient_factor(Map& map) const {
    Expr g = map.broadcast_input("grad_output", kLoss);
    return map.scalar("scale") * weight * g;
  }

  Expr x, t, weight;
  Loss loss;
};

template <class Loss>
void forward(Map& map) {
  const Operands<Loss> in(map);
  map.output(in.loss.loss(in.weight), kLoss);
}

template <class Loss>
void input_backward(Map& map) {
  const Operands<Loss> in(map);
  map.output(in.loss.input_gradient(in.gradient_factor(map)), kInput);
}

template <class Loss>
void target_backward(Map& map) {
  const Operands<Loss> in(map);
  map.output(in.loss.target_gradient(in.gradient_factor(map)), kTarget);
}

inline void out_of_range(Map& map) {
  Expr x = map.input("input", kInput);
  Expr t = map.input("target", kTarget);
  map.output(select(are_probabilities(x, t), 0, constant(x, 1)), kLoss);
}

inline void partial_sum(Map& map) { map.output(map.input("partial_sums", kInput), kLoss); }

}  // namespace halokern::gen::formulas
