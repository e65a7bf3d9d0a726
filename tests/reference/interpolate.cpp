#include "tests/reference/interpolate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace halokern::reference {
namespace {

using Mode = InterpolationMode;
using Real = long double;

struct Tap {
  int64_t output, input;
  double weight;
};

bool is_nearest(Mode mode) { return mode == Mode::Nearest || mode == Mode::NearestExact; }
bool is_linear(Mode mode) {
  return mode == Mode::Linear || mode == Mode::Bilinear || mode == Mode::Trilinear;
}

int64_t whole_part(double value) { return static_cast<int64_t>(value); }

double keys(double d, double a) {
  d = std::abs(d);
  if (d <= 1) return (a + 2) * d * d * d - (a + 3) * d * d + 1;
  return d < 2 ? a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a : 0;
}

double sinc(double d) {
  return d == 0 ? 1 : std::sin(std::numbers::pi * d) / (std::numbers::pi * d);
}

class Axis {
 public:
  // `factor` is 0 unless one is kept.
  Axis(int64_t inputs, int64_t outputs, double factor, const InterpolateOptions& options)
      : inputs_(inputs), outputs_(outputs), factor_(factor), options_(options) {
    const auto in = static_cast<double>(inputs), out = static_cast<double>(outputs);
    step_ = options.align_corners ? (outputs > 1 ? (in - 1) / (out - 1) : 0)
            : factor > 0          ? 1 / factor
                                  : in / out;
    for (int64_t o = 0; o < outputs; ++o) add_taps(o);
  }

  std::vector<Tap> taps;

 private:
  void add_taps(int64_t o) {
    const auto position = static_cast<double>(o);
    const double source =
        options_.align_corners ? step_ * position : step_ * (position + 0.5) - 0.5;
    if (inputs_ == outputs_) return add(o, o, 1);
    if (is_nearest(options_.mode)) return add_nearest(o);
    if (options_.mode == Mode::Area) return add_area(o);
    if (options_.antialias) return add_antialiased(o, step_ * (position + 0.5));
    if (is_linear(options_.mode)) {
      const double z = std::max(source, 0.0);
      add(o, static_cast<int64_t>(z), 1 - (z - std::floor(z)));
      return add(o, static_cast<int64_t>(z) + 1, z - std::floor(z));
    }
    const auto below = static_cast<int64_t>(std::floor(source));
    for (int64_t i = below - 1; i <= below + 2; ++i)
      add(o, i, keys(source - static_cast<double>(i), -0.75));
  }

  void add(int64_t o, int64_t i, double weight) {
    taps.push_back({o, std::clamp<int64_t>(i, 0, inputs_ - 1), weight});
  }

  void add_nearest(int64_t o) {
    const float step = factor_ > 0 ? static_cast<float>(1 / factor_)
                                   : static_cast<float>(inputs_) / static_cast<float>(outputs_);
    const float position =
        static_cast<float>(o) + (options_.mode == Mode::NearestExact ? 0.5F : 0.0F);
    add(o, static_cast<int64_t>(position * step), 1.0);
  }

  void add_area(int64_t o) {
    const int64_t begin = o * inputs_ / outputs_,
                  end = ((o + 1) * inputs_ + outputs_ - 1) / outputs_;
    for (int64_t i = begin; i < end; ++i) add(o, i, 1 / static_cast<double>(end - begin));
  }

  void add_antialiased(int64_t o, double centre) {
    const bool linear = is_linear(options_.mode), lanczos = options_.mode == Mode::Lanczos;
    const double stretch = std::max(step_, 1.0), reach = (linear ? 1 : lanczos ? 3 : 2) * stretch;
    const int64_t end = std::min(whole_part(centre + reach + 0.5), inputs_);
    const size_t first = taps.size();
    Real total = 0;
    for (int64_t i = std::max<int64_t>(whole_part(centre - reach + 0.5), 0); i < end; ++i) {
      const double d = std::abs((static_cast<double>(i) + 0.5 - centre) / stretch);
      add(o, i,
          linear    ? std::max(1 - d, 0.0)
          : lanczos ? (d < 3 ? sinc(d) * sinc(d / 3) : 0)
                    : keys(d, -0.5));
      total += taps.back().weight;
    }
    for (size_t k = first; k < taps.size() && total != 0; ++k)
      taps[k].weight /= static_cast<double>(total);
  }

  int64_t inputs_, outputs_;
  double factor_, step_;
  const InterpolateOptions& options_;
};

// A sum, the sum of its terms' magnitudes, and the same as if every weight were 1.
struct Sums {
  Real value = 0, magnitude = 0, unweighted = 0;
};

std::vector<Sums> apply(const std::vector<Sums>& from, const Axis& axis, int64_t sources,
                        int64_t targets, int64_t inner, bool backward) {
  const int64_t outer = static_cast<int64_t>(from.size()) / (sources * inner);
  std::vector<Sums> to(outer * targets * inner);
  for (int64_t plane = 0; plane < outer; ++plane) {
    for (const Tap& tap : axis.taps) {
      const Sums* source = &from[(plane * sources + (backward ? tap.output : tap.input)) * inner];
      Sums* target = &to[(plane * targets + (backward ? tap.input : tap.output)) * inner];
      for (int64_t i = 0; i < inner; ++i) {
        target[i].value += tap.weight * source[i].value;
        target[i].magnitude += std::abs(tap.weight) * source[i].magnitude;
        target[i].unweighted += source[i].unweighted;
      }
    }
  }
  return to;
}

}  // namespace

std::vector<Expected> interpolate(DType type, const Values& values, const Dims& input_shape,
                                  const Dims& output_shape, const InterpolateOptions& options,
                                  bool backward) {
  std::vector<Sums> sums;
  sums.reserve(values.size());
  for (const double value : values) sums.push_back({value, std::abs(value), std::abs(value)});

  const bool keeps_factor = !options.scale_factor.empty() && !options.recompute_scale_factor;
  int64_t inner = 1;
  int64_t longest = 1;
  for (int d = input_shape.size() - 1; d >= 2; --d) {
    const double factor =
        keeps_factor ? options.scale_factor[options.scale_factor.size() == 1 ? 0 : d - 2] : 0;
    const int64_t sources = backward ? output_shape[d] : input_shape[d];
    const int64_t targets = backward ? input_shape[d] : output_shape[d];
    sums = apply(sums, Axis(input_shape[d], output_shape[d], factor, options), sources, targets,
                 inner, backward);
    inner *= targets;
    longest = std::max(longest, input_shape[d]);
  }

  // Positions are float64, here as in the library, so each weight is known only this well.
  const double weight_error =
      is_nearest(options.mode) ? 0 : 0x1p-50 * static_cast<double>(longest + 8);
  std::vector<Expected> expected;
  expected.reserve(sums.size());
  for (const Sums& sum : sums) {
    const auto tolerance =
        static_cast<double>(16 * epsilon(type) * sum.magnitude + weight_error * sum.unweighted);
    const bool copies = is_nearest(options.mode) && !backward;
    expected.push_back(
        {static_cast<double>(sum.value), copies ? 0 : tolerance + smallest_normal(type), !copies});
  }
  return expected;
}

}  // namespace halokern::reference
