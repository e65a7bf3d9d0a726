#include "tests/reference/separable.h"

#include <algorithm>
#include <cmath>

namespace halokern::reference {
namespace {

using Real = long double;

// A sum, the sum of its terms' magnitudes, and the same as if every weight were 1.
struct Sums {
  Real value = 0, magnitude = 0, unweighted = 0;
};

std::vector<Sums> along(const std::vector<Sums>& from, const std::vector<Tap>& taps,
                        int64_t sources, int64_t targets, int64_t outer, int64_t inner,
                        bool backward) {
  std::vector<Sums> to(outer * targets * inner);
  if (inner == 0) return to;
  for (int64_t plane = 0; plane < outer; ++plane) {
    for (const Tap& tap : taps) {
      const Sums* source = &from[(plane * sources + (backward ? tap.output : tap.input)) * inner];
      Sums* target = &to[(plane * targets + (backward ? tap.input : tap.output)) * inner];
      for (int64_t i = 0; i < inner; ++i) {
        target[i].value += tap.weight * source[i].value;
        target[i].magnitude += std::abs(tap.weight) * source[i].magnitude;
        target[i].unweighted += source[i].unweighted;
      }
      // A position that lies on an input may be rounded a hair towards either neighbour.
      for (const int64_t step : {-1, 1}) {
        const int64_t beside = tap.input + step;
        if (tap.weight != 1 || beside < 0 || beside >= (backward ? targets : sources)) continue;
        for (int64_t i = 0; i < inner; ++i) {
          const Real term = source[i + (backward ? 0 : step * inner)].unweighted;
          if (std::isfinite(term)) target[i + (backward ? step * inner : 0)].unweighted += term;
        }
      }
    }
  }
  return to;
}

}  // namespace

double keys(double d, double a) {
  d = std::abs(d);
  if (d <= 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return d < 2 ? a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a : 0;
}

std::vector<Expected> Separable::apply(DType type, const Values& values, bool backward) const {
  std::vector<Sums> sums;
  sums.reserve(values.size());
  for (const double value : values) sums.push_back({value, std::abs(value), std::abs(value)});

  Dims shape = backward ? output_shape : input_shape;
  int64_t longest = 1;
  for (const auto& [axis, taps] : axes) {
    int64_t outer = 1, inner = 1;
    for (int d = 0; d < shape.size(); ++d) (d < axis ? outer : inner) *= d == axis ? 1 : shape[d];
    const int64_t targets = (backward ? input_shape : output_shape)[axis];
    sums = along(sums, taps, shape[axis], targets, outer, inner, backward);
    shape[axis] = targets;
    longest = std::max(longest, input_shape[axis]);
  }

  // Positions are float64, here as in the library, so each weight is known only this well.
  const double weight_error =
      picks ? 0 : 0x1p-50 * static_cast<double>(longest + 8) * magnification;
  std::vector<Expected> expected;
  expected.reserve(sums.size());
  for (const Sums& sum : sums) {
    const auto tolerance =
        static_cast<double>(16 * epsilon(type) * sum.magnitude + weight_error * sum.unweighted);
    const bool copies = picks && !backward;
    expected.push_back(
        {static_cast<double>(sum.value), copies ? 0 : tolerance + smallest_normal(type), !copies});
  }
  return expected;
}

}  // namespace halokern::reference
