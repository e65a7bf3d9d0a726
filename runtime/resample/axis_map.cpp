#include "runtime/resample/axis_map.h"

#include <algorithm>

namespace halokern::detail {
namespace {

using Window = Filter::Window;

double ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

AxisMap AxisMap::of(const Filter& filter, const InterpolateOptions& options, double factor,
                    int64_t inputs, int64_t outputs) {
  AxisMap map{inputs, outputs, ratio(inputs, outputs)};
  map.is_identity = inputs == outputs;
  const bool keeps_factor =
      factor > 0 && !options.recompute_scale_factor && filter.window != Window::Area;
  if (keeps_factor) map.step = 1 / factor;

  if (filter.window == Window::Nearest) {
    map.step = keeps_factor ? static_cast<float>(map.step)
                            : static_cast<float>(inputs) / static_cast<float>(outputs);
    map.phase = options.mode == InterpolationMode::NearestExact ? 0.5 : 0;
  }
  if (options.align_corners) {
    map.step = outputs > 1 ? ratio(inputs - 1, outputs - 1) : 0;
    // With antialiasing, PyTorch changes the step alone.
    if (filter.window == Window::Interpolating) {
      map.phase = 0;
      map.origin = 0.5;
    }
  }
  return map;
}

int64_t AxisMap::whole_factor(const Filter& filter) const {
  // Up to here, the float32 positions of the nearest modes are exact.
  constexpr int64_t kLongestAxis = 1 << 22;
  const auto [shorter, longer] = std::minmax(inputs, outputs);
  const bool is_centred = phase == 0.5 || (filter.window == Window::Nearest && phase == 0);
  const bool is_whole = shorter >= 2 && longer <= kLongestAxis && longer % shorter == 0 &&
                        step == ratio(inputs, outputs) && origin == 0 && is_centred;
  return is_whole ? longer / shorter : 0;
}

}  // namespace halokern::detail
