#include "tests/reference/norms.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace halokern::reference {
namespace {

using std::int64_t;

// A sum, and how far it may be off: by its terms' own errors, and by this many ulp of their sizes.
constexpr double kNormUlp = 32;
struct BoundedSum {
  void add(long double term, long double own_error) {
    value += term, size += std::abs(term), error += own_error;
  }
  long double bound(DType type) const { return error + kNormUlp * epsilon(type) * size; }

  long double value = 0, size = 0, error = 0;
};

Expected within(long double value, long double error) {
  return {static_cast<double>(value), static_cast<double>(error), true};
}

// One element, up to the activation's input.
struct Normalised {
  int64_t channel, group;
  long double deviation, inverse, scale, value, error;
};

int64_t plane_of(const Norm& n) { return std::ssize(n.input) / (n.shape[0] * n.shape[1]); }
int64_t count_of_groups(const Norm& n) { return n.groups * (n.spans_the_batch ? 1 : n.shape[0]); }
int64_t group_of(const Norm& n, int64_t index) {
  return index / plane_of(n) / (n.shape[1] / n.groups) % count_of_groups(n);
}

// An activation that is not fused sees its input rounded, and its gradient is rounded too.
long double rounding_between(const Norm& n, long double value) {
  static const std::set<std::string> fused = {"none", "leaky_relu", "hardtanh",
                                              "relu", "relu6",      "silu"};
  return fused.contains(n.activation) ? 0 : ulp(n.type, static_cast<double>(value));
}

// With `is_measured`, the kernel finds the statistics itself, and so has their error too.
Normalised normalised(const Norm& n, const Values& statistics, int64_t index, bool is_measured) {
  const int64_t channel = index / plane_of(n) % n.shape[1], group = group_of(n, index);
  const long double mean = statistics[2 * group], variance = statistics[2 * group + 1];
  const long double inverse = 1 / std::sqrt(variance + n.eps), deviation = n.input[index] - mean;
  const long double scale = inverse * (n.weight.empty() ? 1 : n.weight[channel]);
  BoundedSum z;
  const long double of_mean = epsilon(n.type) * (std::abs(mean) + kNormUlp * std::sqrt(variance));
  z.add(deviation * scale, is_measured ? of_mean * std::abs(scale) : 0);
  if (!n.bias.empty()) z.add(n.bias[channel], 0);
  if (!n.residual.empty()) z.add(n.residual[index], 0);
  return {channel,
          group,
          deviation,
          inverse,
          scale,
          z.value,
          z.bound(n.type) + rounding_between(n, z.value)};
}

// The error of its input may carry a formula across a kink.
Expected around(const Norm& n, Expected (*formula)(const Point&), const Normalised& z, double g) {
  auto at = [&](long double x) { return formula({n.type, static_cast<double>(x), g, n.options}); };
  const Expected centre = at(z.value);
  const double spread = std::max(std::abs(at(z.value - z.error).value - centre.value),
                                 std::abs(at(z.value + z.error).value - centre.value));
  const double own = std::max(centre.tolerance, epsilon(n.type) * std::abs(centre.value));
  return within(centre.value, spread + 2 * own);
}

}  // namespace

std::vector<Expected> Norm::statistics() const {
  if (input.empty()) return {};
  const int64_t count = count_of_groups(*this), size = std::ssize(input) / count;
  std::vector<long double> sums(count), squares(count);
  for (int64_t i = 0; i < std::ssize(input); ++i) sums[group_of(*this, i)] += input[i];
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const long double deviation = input[i] - sums[group_of(*this, i)] / size;
    squares[group_of(*this, i)] += deviation * deviation;
  }
  std::vector<Expected> both;
  for (int64_t group = 0; group < count; ++group) {
    const long double mean = sums[group] / size, variance = squares[group] / size;
    const long double spread = std::sqrt(variance);
    const long double of_mean = epsilon(type) * (std::abs(mean) + kNormUlp * spread);
    both.insert(both.end(), {within(mean, of_mean), within(variance, 2 * spread * of_mean)});
  }
  return both;
}

std::vector<Expected> Norm::output(const Values& statistics) const {
  std::vector<Expected> expected;
  expected.reserve(input.size());
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const Normalised z = normalised(*this, statistics, i, !is_frozen);
    expected.push_back(activation == "none"
                           ? within(z.value, z.error)
                           : around(*this, activation_named(activation).value, z, 0));
  }
  return expected;
}

Norm::Gradients Norm::gradients(const Values& statistics, const Values& grad_output) const {
  Gradients found;
  std::vector<BoundedSum> of_weight(shape[1]), of_bias(shape[1]);
  std::vector<BoundedSum> sums(count_of_groups(*this)), products(sums.size());
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const Normalised z = normalised(*this, statistics, i, false);
    Expected g = within(grad_output[i], 0);
    if (activation != "none") g = around(*this, activation_named(activation).gradient, z, g.value);
    g.tolerance += static_cast<double>(rounding_between(*this, g.value));
    found.residual.push_back(g);
    auto add = [&](BoundedSum& sum, long double factor) {
      sum.add(g.value * factor, g.tolerance * std::abs(factor));
    };
    add(of_bias[z.channel], 1);
    add(of_weight[z.channel], z.deviation * z.inverse);
    add(sums[z.group], z.scale);
    add(products[z.group], z.scale * z.deviation * z.inverse);
  }
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const Normalised z = normalised(*this, statistics, i, false);
    const long double share = static_cast<long double>(sums.size()) / input.size();
    BoundedSum dx;
    dx.add(found.residual[i].value * z.scale, found.residual[i].tolerance * std::abs(z.scale));
    auto subtract = [&](const BoundedSum& sum, long double factor) {
      if (!is_frozen) dx.add(-sum.value * factor, sum.bound(type) * std::abs(factor));
    };
    subtract(sums[z.group], share);
    subtract(products[z.group], share * z.deviation * z.inverse);
    found.input.push_back(within(dx.value, dx.bound(type)));
  }
  for (int64_t c = 0; c < shape[1]; ++c) {
    found.weight.push_back(within(of_weight[c].value, of_weight[c].bound(type)));
    found.bias.push_back(within(of_bias[c].value, of_bias[c].bound(type)));
  }
  return found;
}

Values values_of(const std::vector<Expected>& expected) {
  Values values(expected.size());
  std::ranges::transform(expected, values.begin(), &Expected::value);
  return values;
}

}  // namespace halokern::reference
