// The activations. A formula takes x, or x and the incoming gradient g, and then its options.
// The comparisons are as written: min and max would change NaN and -0.
#include "generators/numerics/math.h"
#include "generators/pointwise/activation.h"

namespace halokern::gen {
namespace {

using math::at_least, math::at_most, math::constant, math::Logistic;

// Beyond this a smooth gate is exactly 0 or 1. Bounding x there keeps infinity * 0 out.
constexpr double kFar = 1000;
Expr bounded(Value x) { return at_most(at_least(x, -kFar), kFar); }
Expr gated(Value x, Value gate) { return at_least(x, -kFar) * gate; }

// These have two slopes. One bit of x, whether the gradient passes unchanged, is all that it needs.

Expr leaky_relu(Value x, Value slope) { return select(x > 0, x, slope * x); }
Expr leaky_relu_passes(Value x, Value /*slope*/) { return x > 0; }
Expr leaky_relu_elsewhere(Value g, Value slope) { return slope * g; }

Expr hardtanh(Value x, Value low, Value high) { return select(low > x, low, x > high, high, x); }
Expr hardtanh_passes(Value x, Value low, Value high) { return !(x <= low || x >= high); }
Expr hardtanh_elsewhere(Value g, Value /*low*/, Value /*high*/) { return constant(g, 0); }

Expr relu(Value x) { return at_least(x, 0); }
Expr relu_passes(Value x) { return !(x <= 0); }
Expr relu6(Value x) { return at_most(relu(x), 6); }
Expr relu6_passes(Value x) { return !(x <= 0 || x >= 6); }
Expr zero(Value g) { return constant(g, 0); }

Expr hardsigmoid(Value x) { return relu6(x + 3) * constant(x, 1.0 / 6); }
Expr hardsigmoid_gradient(Value x, Value g) {
  return select(x > -3 && x < 3, g * constant(x, 1.0 / 6), 0);
}

Expr hardswish(Value x) { return gated(x, hardsigmoid(x)); }
Expr hardswish_gradient(Value x, Value g) {
  return select(x <= -3, 0, x >= 3, g, g * ((x + 1.5F) * constant(x, 1.0 / 3)));
}

Expr elu(Value x, Value alpha) { return select(x > 0, x, alpha * math::expm1_of_negative(x)); }
Expr elu_gradient(Value x, Value g, Value alpha) {
  return select(x > 0, g, g * (alpha * math::exp_of_negative(x)));
}
Expr elu_gradient_from_result(Value y, Value g, Value alpha) {
  return select(y > 0, g, g * (y + alpha));
}

Expr sigmoid(Value x) { return Logistic(x).sigmoid(); }
Expr sigmoid_gradient(Value x, Value g) { return g * Logistic(x).slope(); }
Expr sigmoid_gradient_from_result(Value y, Value g) { return g * (y * (1 - y)); }

Expr tanh_gradient(Value x, Value g) { return g * (4 * Logistic(2 * x).slope()); }
Expr tanh_gradient_from_result(Value y, Value g) { return g * ((1 - y) * (1 + y)); }

Expr softplus(Value x, Value beta, Value threshold) {
  return select(beta * x > threshold, x, Logistic(beta * x).softplus() * (1 / beta));
}
Expr softplus_gradient(Value x, Value g, Value beta, Value threshold) {
  return select(beta * x > threshold, g, g * sigmoid(beta * x));
}

Expr silu(Value x) { return gated(x, sigmoid(x)); }
Expr silu_gradient(Value x, Value g) {
  const Logistic gate(x);
  return g * (gate.sigmoid() + bounded(x) * gate.slope());
}

// The normal distribution, from its tail beyond |x|.
Expr gelu(Value x) {
  Expr size = at_most(math::magnitude(x), kFar);
  Expr tail = math::exp_of_negative(-0.5F * size * size) * math::normal_tail_ratio(size);
  return at_least(x, 0) - size * tail;
}
// That arithmetic may be what limits 16 bits, where a rough tail rounds as well.
bool takes_rough_tail(const Map& map) {
  return map.choices.spares_arithmetic && map.spec.type(0).bytes() == 2;
}
void gelu_forward(Map& map) {
  Expr x = map.input("input");
  if (!takes_rough_tail(map)) return map.output(gelu(x));
  const double reach =
      map.spec.type(0).name == "f16" ? 6 : 13;  // the type cannot hold a smaller tail
  Expr size = at_most(math::magnitude(x), reach);
  map.output(math::multiply_add(-size, math::rough_normal_tail(size, reach), at_least(x, 0)));
}
Expr gelu_gradient(Value x, Value g) {
  Expr size = at_most(math::magnitude(x), kFar);
  Expr below = math::exp_of_negative(-0.5F * size * size) *
               (math::normal_tail_ratio(size) - size * constant(x, 1 / std::sqrt(2 * M_PI)));
  return g * select(x > 0, 1 - below, below);
}
void gelu_backward(Map& map) {
  Expr x = map.input("input");
  Expr g = map.input("grad_output");
  if (!takes_rough_tail(map)) return map.output(gelu_gradient(x, g));
  const double reach = map.spec.type(0).name == "f16" ? 8 : 13.1;  // from here on, the product is 0
  Expr size = math::magnitude(x);
  Expr below = select(size > constant(x, reach), 0, math::rough_normal_tail_slope(size, reach));
  map.output(g * select(x > 0, 1 - below, below));
}

// (1 + tanh(u)) / 2 is sigmoid(2u). This is 2u / x, or with `cubic` = 3 the slope of 2u.
Expr gelu_tanh_rate(Value x, double cubic = 1) {
  const double linear = 2 * std::sqrt(2 / M_PI);
  return math::multiply_add(x * x, constant(x, linear * cubic * 0.044715), constant(x, linear));
}
Expr gelu_tanh(Value x) { return gated(x, sigmoid(x * gelu_tanh_rate(x))); }
Expr gelu_tanh_gradient(Value unbounded, Value g) {
  Expr x = bounded(unbounded);
  const Logistic gate(x * gelu_tanh_rate(x));
  return g * (gate.sigmoid() + x * gelu_tanh_rate(x, 3) * gate.slope());
}

// With exp(x) = a / b, tanh(softplus(x)) is n / (n + 2b^2), where n = a (a + 2b).
std::pair<Expr, Expr> mish_gate_and_slope(Value x) {
  Expr decay = math::exp_of_negative(-math::magnitude(x));
  Expr a = select(x > 0, 1, decay), b = select(x > 0, decay, 1);
  Expr n = a * (a + 2 * b);
  Expr inverse = math::divide(constant(x, 1), n + 2 * b * b);
  return {n * inverse, 4 * a * (a + b) * (b * inverse) * (b * inverse)};
}
Expr mish(Value x) { return gated(x, mish_gate_and_slope(x).first); }
Expr mish_gradient(Value x, Value g) {
  const auto [gate, slope] = mish_gate_and_slope(x);
  return g * (gate + bounded(x) * slope);
}

// RReLU's slope is rounded as the noise stores it, so that all forms of the gradient match.
Expr rrelu_noise(Map& map, Value passes) {
  Expr lower = map.scalar("lower");
  Expr upper = map.scalar("upper");
  const Element& type = map.spec.type(0);
  return select(passes, 1, type.widen(type.round(lower + map.uniform() * (upper - lower))));
}
void rrelu_training(Map& map) {
  Expr x = map.input("input");
  Expr noise = rrelu_noise(map, relu_passes(x));
  map.output(x * noise);
  map.output(noise);
}
Expr rrelu_with_mask(Map& map) {
  Expr x = map.input("input");
  map.output(x * rrelu_noise(map, relu_passes(x)));
  return relu_passes(x);
}
void rrelu_backward_from_mask(Map& map) {
  Expr g = map.input("grad_output");
  map.output(g * rrelu_noise(map, mask_bit(map)));
}
void rrelu_evaluation(Map& map) {
  Expr x = map.input("input");
  Expr slope = map.scalar("slope");
  map.output(leaky_relu(x, slope));
  map.output(select(x > 0, 1, slope));
}
Expr rrelu_gradient(Value noise, Value g) { return g * noise; }

}  // namespace

Family family() {
  Activations all;
  all.add_two_sloped("leaky_relu", {"negative_slope"}, leaky_relu, leaky_relu_passes,
                     leaky_relu_elsewhere);
  all.add_two_sloped("hardtanh", {"min_val", "max_val"}, hardtanh, hardtanh_passes,
                     hardtanh_elsewhere);
  all.activations.back().has_own_checks = true;
  all.add_two_sloped("relu", {}, relu, relu_passes, zero);
  all.add_two_sloped("relu6", {}, relu6, relu6_passes, zero);
  all.add("hardsigmoid", {}, hardsigmoid, hardsigmoid_gradient);
  all.add("hardswish", {}, hardswish, hardswish_gradient);
  all.add("elu", {"alpha"}, elu, elu_gradient, elu_gradient_from_result);
  all.add("sigmoid", {}, sigmoid, sigmoid_gradient, sigmoid_gradient_from_result);
  all.add("tanh", {}, math::tanh, tanh_gradient, tanh_gradient_from_result);
  all.add("softplus", {"beta", "threshold"}, softplus, softplus_gradient);
  all.add("silu", {}, silu, silu_gradient);
  all.add("gelu", {}, gelu, gelu_gradient);
  all.kernels["gelu"] = map_of(gelu_forward);
  all.kernels["gelu_backward"] = map_of(gelu_backward);
  all.add("gelu_tanh", {}, gelu_tanh, gelu_tanh_gradient);
  all.add("mish", {}, mish, mish_gradient);
  all.kernels.insert({{"rrelu_training", map_of(rrelu_training)},
                      {"rrelu_evaluation", map_of(rrelu_evaluation)},
                      {"rrelu_backward", pointwise({"noise", "grad_output"}, {}, rrelu_gradient)},
                      {"rrelu_with_mask", masked_map_of(rrelu_with_mask)},
                      {"rrelu_backward_from_mask", map_of(rrelu_backward_from_mask)}});
  return all;
}

}  // namespace halokern::gen
