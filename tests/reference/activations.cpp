// In long double, so that float64 has a reference too.
#include "tests/reference/activations.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <stdexcept>

#include "tests/reference/logistic.h"

namespace halokern::reference {
namespace {

using Real = long double;
using At = const Point&;

Expected exact(At p, Real value) { return exactly(p.type, static_cast<double>(value)); }
// One product, rounded once.
Real product(At p, Real a, Real b) {
  return in_compute_type(p.type, static_cast<double>(a) * static_cast<double>(b));
}

// The accuracy table: 8 ulp of the larger term, and a flushed exponential times its coefficient.
Expected near(At p, Real value, Real larger_term = 0, Real coefficient = 1) {
  const auto size = static_cast<double>(std::max(std::abs(value), std::abs(larger_term)));
  const double flushed =
      smallest_normal(p.type) * static_cast<double>(std::max(std::abs(coefficient), 1.0L));
  return {static_cast<double>(value),
          8 * ulp(p.type == DType::F64 ? p.type : DType::F32, size) + flushed};
}
Expected times_g(At p, Real slope, Real larger_term = 0, Real coefficient = 1) {
  return near(p, p.g * slope, p.g * larger_term, p.g * coefficient);
}

// Every gate has settled far inside these bounds, so an infinite x gives the limit.
Real finite(Real x) { return std::isnan(x) ? x : std::clamp(x, -2000.0L, 2000.0L); }
Real gated(Real x, Real gate) { return (x < 0 ? finite(x) : x) * gate; }

Real bell(Real x) { return sigmoid(x) * sigmoid(-x); }
Real clamp(Real x, Real low, Real high) { return x < low ? low : x > high ? high : x; }

// x * gate(x), and its gradient. Where the gate is exp(-u) the rounding of u costs u ulp, so the
// term counts that many times, up to the 1/2 that it is cut from in the definition.
struct Gate {
  Real value, slope, exponent = 0;
  Real weight() const { return std::min(1 + exponent / 2, 0.5L / std::min(value, 0.5L)); }
};
template <Gate (*Of)(Real)>
constexpr Activation kGated = {
    [](At p) {
      const Gate gate = Of(finite(p.x));
      return near(p, gated(p.x, gate.value), gated(p.x, gate.value) * gate.weight(), finite(p.x));
    },
    [](At p) {
      const Real x = finite(p.x);
      const Gate gate = Of(x);
      return times_g(p, gate.value + x * gate.slope,
                     std::max(gate.value, std::abs(x * gate.slope)) * gate.weight(),
                     1 + 2 * gate.exponent + std::abs(x));
    }};

Gate silu_gate(Real x) { return {sigmoid(x), bell(x)}; }
Gate gelu_gate(Real x) {
  return {std::erfc(-x / std::sqrt(2.0L)) / 2,
          std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi_v<Real>), x * x / 2};
}
Gate gelu_tanh_gate(Real x) {
  const Real rate = 2 * std::sqrt(2 / std::numbers::pi_v<Real>),
             u = rate * (x + 0.044715L * x * x * x);
  return {sigmoid(u), bell(u) * rate * (1 + 3 * 0.044715L * x * x), 2 * std::abs(u)};
}
Gate mish_gate(Real x) { return {std::tanh(softplus(x)), 4 * bell(2 * softplus(x)) * sigmoid(x)}; }

Expected leaky_gradient(At p) { return exact(p, p.x > 0 ? p.g : product(p, p.a, p.g)); }
Expected inside(At p, Real low, Real high) { return exact(p, p.x <= low || p.x >= high ? 0 : p.g); }
Expected relu_gradient(At p) { return exact(p, p.x <= 0 ? 0 : p.g); }
Expected relu6_gradient(At p) { return inside(p, 0, 6); }
Real stored(At p, Real bound) { return rounded(p.type, static_cast<double>(bound)); }

const std::map<std::string_view, Activation> kReferences = {
    {"leaky_relu",
     {[](At p) { return exact(p, p.x > 0 ? p.x : product(p, p.a, p.x)); }, leaky_gradient,
      leaky_gradient}},
    {"hardtanh",
     {[](At p) { return exact(p, clamp(p.x, p.a, p.b)); }, [](At p) { return inside(p, p.a, p.b); },
      [](At p) { return inside(p, stored(p, p.a), stored(p, p.b)); }}},
    {"relu", {[](At p) { return exact(p, p.x < 0 ? 0 : p.x); }, relu_gradient, relu_gradient}},
    {"relu6", {[](At p) { return exact(p, clamp(p.x, 0, 6)); }, relu6_gradient, relu6_gradient}},
    {"hardsigmoid",
     {[](At p) { return near(p, clamp(p.x + 3, 0, 6) / 6); },
      [](At p) { return times_g(p, p.x > -3 && p.x < 3 ? 1.0L / 6 : 0); }}},
    {"hardswish",
     {[](At p) { return near(p, gated(p.x, clamp(p.x + 3, 0, 6) / 6)); },
      [](At p) { return times_g(p, p.x <= -3  ? 0
                                   : p.x >= 3 ? 1
                                              : p.x / 3 + 0.5L); }}},
    {"elu",
     {[](At p) { return near(p, p.x > 0 ? p.x : p.a * std::expm1(p.x)); },
      [](At p) { return times_g(p, p.x > 0 ? 1 : p.a * std::exp(p.x), 0, p.a); },
      [](At p) { return times_g(p, p.x > 0 ? 1 : p.x + p.a); }}},
    {"sigmoid",
     {[](At p) { return near(p, sigmoid(p.x)); }, [](At p) { return times_g(p, bell(p.x)); },
      [](At p) { return times_g(p, p.x * (1 - p.x)); }}},
    {"tanh",
     {[](At p) { return near(p, std::tanh(p.x)); },
      [](At p) { return times_g(p, 4 * bell(2 * p.x), 0, 4); },
      [](At p) { return times_g(p, (1 - p.x) * (1 + p.x)); }}},
    {"softplus",
     {[](At p) {
        const Real z = product(p, p.a, p.x);
        return near(p, z > p.b ? p.x : softplus(z) / p.a, 0, 1 / p.a);
      },
      [](At p) {
        const Real z = product(p, p.a, p.x);
        return times_g(p, z > p.b ? 1 : sigmoid(z));
      }}},
    {"silu", kGated<silu_gate>},
    {"gelu", kGated<gelu_gate>},
    {"gelu_tanh", kGated<gelu_tanh_gate>},
    {"mish", kGated<mish_gate>},
};

}  // namespace

const Activation& activation_named(std::string_view name) {
  const auto found = kReferences.find(name);
  if (found == kReferences.end()) throw std::runtime_error(std::string(name) + " has no reference");
  return found->second;
}

}  // namespace halokern::reference
