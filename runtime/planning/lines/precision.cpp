// torchvision scales all weights of an axis by the largest. To find that among them all would take
// longer than a small resize, so only the outputs that may have it are worked out.
#include <cmath>
#include <numbers>

#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {
namespace {

double shape_at(int radius, double d) {
  auto sinc = [](double x) { return std::sin(x * std::numbers::pi) / (x * std::numbers::pi); };
  if (d >= radius) return 0;
  if (radius == 1) return 1 - d;
  if (radius == 3) return d == 0 ? 1 : sinc(d) * sinc(d / 3);
  return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : (((d - 5) * d + 8) * d - 4) * -0.5;
}

double largest_weight(int radius, int64_t inputs, double step, int64_t output) {
  const double centre = (static_cast<double>(output) + 0.5) * step, reach = radius * step;
  const int64_t end = std::min<int64_t>(std::llround(centre + reach), inputs);
  double largest = 0, total = 0;
  for (int64_t i = std::llround(std::max(centre - reach, 0.0)); i < end; ++i) {
    const double weight = shape_at(radius, std::abs(static_cast<double>(i) + 0.5 - centre) / step);
    largest = std::max(largest, weight);
    total += weight;
  }
  return largest / total;
}

// Of the outputs from `first` to the middle, the one whose centre lies nearest to an input's.
int64_t sharpest_output(int64_t inputs, int64_t outputs, int64_t first) {
  const int64_t period = 2 * outputs, stride = 2 * inputs % period;
  int64_t best = first, least = period, phase = (2 * first + 1) * inputs % period;
  for (int64_t o = first; 2 * o < outputs; ++o) {
    if (std::abs(phase - outputs) < least)
      std::tie(best, least) = std::pair(o, std::abs(phase - outputs));
    phase += phase + stride < period ? stride : stride - period;
  }
  return best;
}

}  // namespace

// The ends mirror each other. An edge cuts off the windows of the first few outputs, and in an
// enlargement gives them a weight of 1 or a little more.
int torchvision_bits(const Filter& filter, int64_t inputs, int64_t outputs) {
  if (outputs >= inputs) return kFewestTorchvisionBits;
  const double step = static_cast<double>(inputs) / static_cast<double>(outputs);
  double largest = 0;
  for (int64_t o = 0; o <= filter.radius && 2 * o < outputs; ++o) {
    const int64_t output = o < filter.radius ? o : sharpest_output(inputs, outputs, o);
    largest = std::max(largest, largest_weight(filter.radius, inputs, step, output));
  }
  int bits = kFewestTorchvisionBits;
  while (bits < kPillowBits && std::ldexp(largest, bits + 1) + 0.5 < 1 << 15) ++bits;
  return bits;
}

}  // namespace halokern::detail::pictures
