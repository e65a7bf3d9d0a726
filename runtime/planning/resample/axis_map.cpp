#include "runtime/planning/resample/axis_map.h"

#include <algorithm>
#include <cmath>

namespace halokern::detail {
namespace {

using Window = Filter::Window;

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

double phase_of(InterpolationMode mode) { return mode == InterpolationMode::Nearest ? 0 : 0.5; }

// Up to here, the float32 positions of the nearest modes are exact.
constexpr int64_t kLongestExactAxis = 1 << 22;

}  // namespace

double Rounding::index(double o) const {
  const double exact = source(o), below = std::floor(exact);
  return below + (exact - below >= threshold ? 1 : 0) - static_cast<double>(first);
}

AxisMap AxisMap::of(const Filter& filter, InterpolationMode mode, bool align_corners, double factor,
                    int64_t inputs, int64_t outputs) {
  AxisMap map{inputs, outputs, ratio(inputs, outputs), phase_of(mode)};
  map.is_identity = inputs == outputs;
  const bool keeps_factor = factor > 0 && filter.window != Window::Area;
  if (keeps_factor) map.step = 1 / factor;

  if (filter.window == Window::Nearest) {
    map.step = keeps_factor ? static_cast<float>(map.step)
                            : static_cast<float>(inputs) / static_cast<float>(outputs);
  }
  if (align_corners) {
    map.step = outputs > 1 ? ratio(inputs - 1, outputs - 1) : 0;
    // With antialiasing, PyTorch changes the step alone.
    if (filter.window == Window::Interpolating) {
      map.phase = 0;
      map.origin = 0.5;
    }
  }
  map.stretch = std::max(map.step, 1.0);
  return map;
}

AxisMap AxisMap::of_window(const Filter& filter, InterpolationMode mode, const Interval& window,
                           int64_t inputs, int64_t outputs) {
  const double step = (window.stop - window.start) / static_cast<double>(outputs);
  AxisMap map{inputs, outputs, step, phase_of(mode), window.start};
  map.is_identity = inputs == outputs && step == 1 && window.start == 0;
  map.stretch = std::max(step, 1.0);
  if (filter.picks()) map.rounding = {.factor = step, .origin = window.start};
  return map;
}

AxisMap AxisMap::of_sources(const Filter& filter, const Rounding& rounding, double phase,
                            double stretch, int64_t inputs, int64_t outputs) {
  // Rounding up from the threshold is taking the floor of a position that lies further on.
  const double to_edge = filter.picks() ? 1 - rounding.threshold : 0.5;
  AxisMap map{inputs, outputs, rounding.factor * rounding.length / rounding.divisor, phase,
              rounding.origin + (to_edge - rounding.shift)};
  map.is_identity =
      inputs == outputs && map.step == 1 && rounding.source(phase) == 0 && stretch == 1;
  map.stretch = stretch;
  map.rounding = rounding;
  return map;
}

std::pair<int64_t, int64_t> AxisMap::reach(const Filter& filter) const {
  auto inside = [&](double index) {
    return static_cast<int64_t>(std::clamp(index, 0.0, static_cast<double>(inputs - 1)));
  };
  const auto last = static_cast<double>(outputs - 1);
  if (filter.window == Window::Rounding)
    return {inside(rounding.index(phase)), inside(rounding.index(last + phase)) + 1};
  const double margin = filter.radius * (filter.antialiases() ? stretch : 1) + 1;
  return {inside(position(0) - margin), inside(position(outputs - 1) + margin) + 1};
}

AxisMap AxisMap::cut_to(int64_t begin, int64_t end) const {
  AxisMap map = *this;
  map.inputs = end - begin;
  map.origin -= static_cast<double>(begin);
  map.rounding.first += begin;
  return map;
}

std::optional<AxisMap> AxisMap::as_nearest() const {
  if (is_identity) return AxisMap{inputs, outputs};
  // With a power of two as the step, rounding treats alike all cells between the two at the ends.
  constexpr int64_t kLongestCell = 16;
  int exponent = 0;
  const int64_t cell = divide_up(outputs, inputs);
  if (step != ratio(inputs, outputs) || std::frexp(step, &exponent) != 0.5 || cell > kLongestCell ||
      std::max(inputs, outputs) > kLongestExactAxis)
    return std::nullopt;

  for (const double plain_phase : {0.0, 0.5}) {
    const AxisMap plain{inputs, outputs, step, plain_phase, 0, inputs == outputs};
    auto agrees = [&](int64_t o) {
      return rounding.index(static_cast<double>(o) + phase) == std::floor(plain.position(o));
    };
    bool is_same = true;
    for (int64_t o = 0; o < cell; ++o) is_same &= agrees(o) && agrees(outputs - 1 - o);
    if (is_same) return plain;
  }
  return std::nullopt;
}

int64_t AxisMap::whole_factor(const Filter& filter) const {
  const auto [shorter, longer] = std::minmax(inputs, outputs);
  const bool is_centred =
      origin == 0 && (phase == 0.5 || (filter.window == Window::Nearest && phase == 0));
  const bool is_known = filter.window == Window::Interpolating && outputs > inputs
                            ? is_centred || is_asymmetric()
                            : is_centred && filter.window != Window::Rounding;
  const bool is_whole = shorter >= 2 && longer <= kLongestExactAxis && longer % shorter == 0 &&
                        step == ratio(inputs, outputs) && is_known &&
                        blank_before + blank_after == 0;
  return is_whole ? longer / shorter : 0;
}

}  // namespace halokern::detail
