// The activations of operators/activations.py, which finds these by their names. NAME takes x, and
// NAME_gradient x and the incoming gradient g. Both then take the options.
// The comparisons are as written: min and max would change NaN and -0.
#pragma once

#include "generators/numerics/math.h"
#include "generators/pointwise/activation.h"

namespace halokern::gen::formulas {

using math::at_least, math::at_most, math::constant, math::Logistic, math::tanh;

// Beyond this a smooth gate is exactly 0 or 1. Bounding x there keeps infinity * 0 out.
constexpr double kFar = 1000;
inline Expr bounded(Value x) { return at_most(at_least(x, -kFar), kFar); }
inline Expr gated(Value x, Value gate) { return at_least(x, -kFar) * gate; }

// These have two slopes. One bit of x, whether the gradient passes unchanged, is all that it needs.

inline Expr leaky_relu(Value x, Value slope) { return select(x > 0, x, slope * x); }
inline Expr leaky_relu_passes(Value x, Value /*slope*/) { return x > 0; }
inline Expr leaky_relu_elsewhere(Value g, Value slope) { return slope * g; }

inline Expr hardtanh(Value x, Value low, Value high) {
  return select(low > x, low, x > high, high, x);
}
inline Expr hardtanh_passes(Value x, Value low, Value high) { return !(x <= low || x >= high); }
inline Expr hardtanh_elsewhere(Value g, Value /*low*/, Value /*high*/) { return constant(g, 0); }

inline Expr relu(Value x) { return at_least(x, 0); }
inline Expr relu_passes(Value x) { return !(x <= 0); }
inline Expr relu_elsewhere(Value g) { return constant(g, 0); }

inline Expr relu6(Value x) { return at_most(relu(x), 6); }
inline Expr relu6_passes(Value x) { return !(x <= 0 || x >= 6); }
inline Expr relu6_elsewhere(Value g) { return constant(g, 0); }

inline Expr hardsigmoid(Value x) { return relu6(x + 3) * constant(x, 1.0 / 6); }
inline Expr hardsigmoid_gradient(Value x, Value g) {
  return select(x > -3 && x < 3, g * constant(x, 1.0 / 6), 0);
}

inline Expr hardswish(Value x) { return gated(x, hardsigmoid(x)); }
inline Expr hardswish_gradient(Value x, Value g) {
  return select(x <= -3, 0, x >= 3, g, g * ((x + 1.5F) * constant(x, 1.0 / 3)));
}

inline Expr elu(Value x, Value alpha) {
  return select(x > 0, x, alpha * math::expm1_of_negative(x));
}
inline Expr elu_gradient(Value x, Value g, Value alpha) {
  return select(x > 0, g, g * (alpha * math::exp_of_negative(x)));
}
inline Expr elu_gradient_from_result(Value y, Value g, Value alpha) {
  return select(y > 0, g, g * (y + alpha));
}

inline Expr sigmoid(Value x) { return Logistic(x).sigmoid(); }
inline Expr sigmoid_gradient(Value x, Value g) { return g * Logistic(x).slope(); }
inline Expr sigmoid_gradient_from_result(Value y, Value g) { return g * (y * (1 - y)); }

inline Expr tanh_gradient(Value x, Value g) { return g * (4 * Logistic(2 * x).slope()); }
inline Expr tanh_gradient_from_result(Value y, Value g) { return g * ((1 - y) * (1 + y)); }

inline Expr softplus(Value x, Value beta, Value threshold) {
  return select(beta * x > threshold, x, Logistic(beta * x).softplus() * (1 / beta));
}
inline Expr softplus_gradient(Value x, Value g, Value beta, Value threshold) {
  return select(beta * x > threshold, g, g * sigmoid(beta * x));
}

inline Expr silu(Value x) { return gated(x, sigmoid(x)); }
inline Expr silu_gradient(Value x, Value g) {
  const Logistic gate(x);
  return g * (gate.sigmoid() + bounded(x) * gate.slope());
}

// The normal distribution, from its tail beyond |x|.
inline Expr full_gelu(Value x) {
  Expr size = at_most(math::magnitude(x), kFar);
  Expr tail = math::exp_of_negative(-0.5F * size * size) * math::normal_tail_ratio(size);
  return at_least(x, 0) - size * tail;
}
// That arithmetic may be what limits 16 bits, where a rough tail rounds as well.
inline bool takes_rough_tail(const Map& map) {
  return map.choices.spares_arithmetic && map.spec.type(0).bytes() == 2;
}
inline void gelu(Map& map) {
  Expr x = map.input("input");
  if (!takes_rough_tail(map)) return map.output(full_gelu(x));
  const double reach =
      map.spec.type(0).name == "f16" ? 6 : 13;  // the type cannot hold a smaller tail
  Expr size = at_most(math::magnitude(x), reach);
  map.output(math::multiply_add(-size, math::rough_normal_tail(size, reach), at_least(x, 0)));
}
inline Expr full_gelu_gradient(Value x, Value g) {
  Expr size = at_most(math::magnitude(x), kFar);
  Expr below = math::exp_of_negative(-0.5F * size * size) *
               (math::normal_tail_ratio(size) - size * constant(x, 1 / std::sqrt(2 * M_PI)));
  return g * select(x > 0, 1 - below, below);
}
inline void gelu_gradient(Map& map) {
  Expr x = map.input("input");
  Expr g = map.input("grad_output");
  if (!takes_rough_tail(map)) return map.output(full_gelu_gradient(x, g));
  const double reach = map.spec.type(0).name == "f16" ? 8 : 13.1;  // from here on, the product is 0
  Expr size = math::magnitude(x);
  Expr below = select(size > constant(x, reach), 0, math::rough_normal_tail_slope(size, reach));
  map.output(g * select(x > 0, 1 - below, below));
}

// (1 + tanh(u)) / 2 is sigmoid(2u). This is 2u / x, or with `cubic` = 3 the slope of 2u.
inline Expr gelu_tanh_rate(Value x, double cubic = 1) {
  const double linear = 2 * std::sqrt(2 / M_PI);
  return math::multiply_add(x * x, constant(x, linear * cubic * 0.044715), constant(x, linear));
}
inline Expr gelu_tanh(Value x) { return gated(x, sigmoid(x * gelu_tanh_rate(x))); }
inline Expr gelu_tanh_gradient(Value unbounded, Value g) {
  Expr x = bounded(unbounded);
  const Logistic gate(x * gelu_tanh_rate(x));
  return g * (gate.sigmoid() + x * gelu_tanh_rate(x, 3) * gate.slope());
}

// With exp(x) = a / b, tanh(softplus(x)) is n / (n + 2b^2), where n = a (a + 2b).
inline std::pair<Expr, Expr> mish_gate_and_slope(Value x) {
  Expr decay = math::exp_of_negative(-math::magnitude(x));
  Expr a = select(x > 0, 1, decay), b = select(x > 0, decay, 1);
  Expr n = a * (a + 2 * b);
  Expr inverse = math::divide(constant(x, 1), n + 2 * b * b);
  return {n * inverse, 4 * a * (a + b) * (b * inverse) * (b * inverse)};
}
inline Expr mish(Value x) { return gated(x, mish_gate_and_slope(x).first); }
inline Expr mish_gradient(Value x, Value g) {
  const auto [gate, slope] = mish_gate_and_slope(x);
  return g * (gate + bounded(x) * slope);
}

// RReLU's slope is rounded as the noise stores it, so that all forms of the gradient match.
inline Expr rrelu_noise(Map& map, Value passes) {
  Expr lower = map.scalar("lower");
  Expr upper = map.scalar("upper");
  const Element& type = map.spec.type(0);
  return select(passes, 1, type.widen(type.round(lower + map.uniform() * (upper - lower))));
}
inline void rrelu_training(Map& map) {
  Expr x = map.input("input");
  Expr noise = rrelu_noise(map, relu_passes(x));
  map.output(x * noise);
  map.output(noise);
}
inline Expr rrelu_with_mask(Map& map) {
  Expr x = map.input("input");
  map.output(x * rrelu_noise(map, relu_passes(x)));
  return relu_passes(x);
}
inline void rrelu_backward_from_mask(Map& map) {
  Expr g = map.input("grad_output");
  map.output(g * rrelu_noise(map, mask_bit(map)));
}
inline void rrelu_evaluation(Map& map) {
  Expr x = map.input("input");
  Expr slope = map.scalar("slope");
  map.output(leaky_relu(x, slope));
  map.output(select(x > 0, 1, slope));
}
inline void rrelu_backward(Map& map) {
  Expr noise = map.input("noise");
  map.output(map.input("grad_output") * noise);
}

}  // namespace halokern::gen::formulas
