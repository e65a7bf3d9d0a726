#include "tests/reference/interpolate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/reference/separable.h"

namespace halokern::reference {
namespace {

using Mode = InterpolationMode;
using Real = long double;

bool is_nearest(Mode mode) { return mode == Mode::Nearest || mode == Mode::NearestExact; }
bool is_linear(Mode mode) {
  return mode == Mode::Linear || mode == Mode::Bilinear || mode == Mode::Trilinear;
}

int64_t whole_part(double value) { return static_cast<int64_t>(value); }

double sinc(double d) {
  return d == 0 ? 1 : std::sin(std::numbers::pi * d) / (std::numbers::pi * d);
}

class Axis {
 public:
  // `factor` is 0 unless one is kept.
  Axis(int64_t inputs, int64_t outputs, double factor, Mode mode, const Interval* window,
       const InterpolateOptions& options)
      : inputs_(inputs),
        outputs_(outputs),
        factor_(factor),
        mode_(mode),
        window_(window),
        options_(options) {
    const auto in = static_cast<double>(inputs), out = static_cast<double>(outputs);
    step_ = window != nullptr       ? (window->stop - window->start) / out
            : options.align_corners ? (outputs > 1 ? (in - 1) / (out - 1) : 0)
            : factor > 0            ? 1 / factor
                                    : in / out;
    for (int64_t o = 0; o < outputs; ++o) {
      const size_t first = taps.size();
      add_taps(o);
      if (window == nullptr || is_nearest(mode)) continue;
      // Rounding may move a position that is on a pixel, which lets in the next by that little.
      for (const int64_t i : {taps[first].input - 1, taps.back().input + 1}) add(o, i, 0);
    }
  }

  std::vector<Tap> taps;

 private:
  void add_taps(int64_t o) {
    const auto position = static_cast<double>(o);
    const double start = window_ != nullptr ? window_->start : 0,
                 centre = start + step_ * (position + 0.5);
    const double source = options_.align_corners ? step_ * position : centre - 0.5;
    if (inputs_ == outputs_ && (window_ == nullptr || step_ == 1)) return add(o, o, 1);
    if (is_nearest(mode_) && window_ != nullptr)
      return add(o, whole_part(mode_ == Mode::Nearest ? start + step_ * position : centre), 1);
    if (is_nearest(mode_)) return add_nearest(o);
    if (mode_ == Mode::Area) return add_area(o);
    if (options_.antialias) return add_antialiased(o, centre);
    if (is_linear(mode_)) {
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
    const float position = static_cast<float>(o) + (mode_ == Mode::NearestExact ? 0.5F : 0.0F);
    add(o, static_cast<int64_t>(position * step), 1.0);
  }

  void add_area(int64_t o) {
    const int64_t begin = o * inputs_ / outputs_,
                  end = ((o + 1) * inputs_ + outputs_ - 1) / outputs_;
    for (int64_t i = begin; i < end; ++i) add(o, i, 1 / static_cast<double>(end - begin));
  }

  void add_antialiased(int64_t o, double centre) {
    const bool linear = is_linear(mode_), lanczos = mode_ == Mode::Lanczos;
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
  Mode mode_;
  const Interval* window_;
  const InterpolateOptions& options_;
};

}  // namespace

std::vector<Expected> interpolate(DType type, const Values& values, const Dims& input_shape,
                                  const Dims& output_shape, const InterpolateOptions& options,
                                  bool backward) {
  const bool keeps_factor = !options.scale_factor.empty() && !options.recompute_scale_factor;
  Separable resize{input_shape, output_shape};
  for (int d = input_shape.size() - 1; d >= 2; --d) {
    const double factor =
        keeps_factor ? options.scale_factor[options.scale_factor.size() == 1 ? 0 : d - 2] : 0;
    const Mode mode = options.modes.empty() ? options.mode : options.modes[d - 2];
    const Interval* window = options.window.empty() ? nullptr : &options.window[d - 2];
    resize.axes.emplace_back(
        d, Axis(input_shape[d], output_shape[d], factor, mode, window, options).taps);
    resize.picks &= is_nearest(mode);
  }
  return resize.apply(type, values, backward);
}

}  // namespace halokern::reference
