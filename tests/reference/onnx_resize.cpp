#include <algorithm>
#include <cmath>

#include "tests/reference/interpolate.h"
#include "tests/reference/separable.h"

namespace halokern::reference {
namespace {

struct OnnxAxis {
  double source(double o) const {
    const std::string& mode = options.coordinate_transformation_mode;
    if (mode == "asymmetric") return o / scale;
    if (mode == "tf_half_pixel_for_nn") return (o + 0.5) / scale;
    if (mode == "tf_crop_and_resize") return is_float32 ? in_roi<float>(o) : in_roi<double>(o);
    if (outputs == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel")) return 0;
    if (mode == "align_corners") return o * (inputs - 1) / (outputs - 1);
    const double offset =
        mode == "half_pixel_symmetric" ? inputs / 2 * (1 - outputs / (scale * inputs)) : 0;
    return offset + (o + 0.5) / scale - 0.5;
  }

  template <class Real>
  double in_roi(double o) const {
    const Real from = start, width = static_cast<Real>(end) - from, last = inputs - 1;
    return (outputs > 1 ? o * width * (inputs - 1) / (outputs - 1) : width * last / 2) +
           from * last;
  }

  double nearest(double x) const {
    const std::string& mode = options.nearest_mode;
    const double below = std::floor(x), fraction = x - below;
    if (mode == "floor" || mode == "ceil") return mode == "floor" ? below : std::ceil(x);
    return fraction > 0.5 || (fraction == 0.5 && mode == "round_prefer_ceil") ? below + 1 : below;
  }

  // An output with no source has none.
  std::vector<Tap> taps_of(int64_t o, double& magnification) const {
    const double x = source(static_cast<double>(o));
    std::vector<Tap> taps;
    if (options.coordinate_transformation_mode == "tf_crop_and_resize" && (x < 0 || x > inputs - 1))
      return taps;
    double total = 0;
    auto add = [&](double i, double weight) {
      const double inside = std::clamp(i, 0.0, inputs - 1);
      if (options.exclude_outside && inside != i) return;
      taps.push_back({o, static_cast<int64_t>(inside), weight});
      total += weight;
    };
    if (options.mode == "nearest") {
      add(nearest(x), 1);
      return taps;
    }
    const double squeeze = options.antialias ? std::min(scale, 1.0) : 1;
    const auto reach = static_cast<int64_t>(2 / squeeze) + 1;
    for (int64_t k = -reach; k <= reach; ++k) {
      const double i = std::floor(x) + static_cast<double>(k), d = std::abs(i - x) * squeeze;
      if (d < (options.mode == "linear" ? 1 : 2) + 1e-6)
        add(i, options.mode == "linear" ? std::max(1 - d, 0.0) : keys(d, options.cubic_coeff_a));
    }
    // A whole pixel past the last one, exclude_outside leaves no weight to divide by.
    if (total == 0)
      return {{o, static_cast<int64_t>(inputs) - 1, options.mode == "linear" ? 1.0 : 0}};
    for (Tap& tap : taps) tap.weight /= total;
    magnification = std::max(magnification, 1 / std::abs(total));
    return taps;
  }

  const OnnxResizeOptions& options;
  double inputs, outputs, scale, start, end;
  bool is_float32;
};

double scale_of(const OnnxResizeOptions& options, const Dims& shape, const std::vector<int>& axes,
                int i) {
  if (options.sizes.empty()) return options.scales[i];
  std::vector<double> ratios(options.sizes.size());
  for (int k = 0; k < options.sizes.size(); ++k)
    ratios[k] = static_cast<double>(options.sizes[k]) / static_cast<double>(shape[axes[k]]);
  const std::string& policy = options.keep_aspect_ratio_policy;
  return policy == "stretch"      ? ratios[i]
         : policy == "not_larger" ? std::ranges::min(ratios)
                                  : std::ranges::max(ratios);
}

}  // namespace

std::vector<Expected> onnx_resize(DType type, const Values& values, const Dims& input_shape,
                                  const Dims& output_shape, const OnnxResizeOptions& options,
                                  bool backward) {
  const int rank = input_shape.size(), count = options.axes.empty() ? rank : options.axes.size();
  std::vector<int> axes(count);
  for (int i = 0; i < count; ++i)
    axes[i] = options.axes.empty() ? i : static_cast<int>(options.axes[i] + rank) % rank;
  const bool crops = options.coordinate_transformation_mode == "tf_crop_and_resize";
  const bool is_float32 =
      std::ranges::all_of(options.roi, [](double x) { return static_cast<float>(x) == x; });

  Separable resize{input_shape, output_shape, {}, 1, options.mode == "nearest"};
  std::vector<std::vector<bool>> lacks_source(rank);
  for (int i = 0; i < count; ++i) {
    const int d = axes[i];
    const OnnxAxis axis{options,
                        static_cast<double>(input_shape[d]),
                        static_cast<double>(output_shape[d]),
                        scale_of(options, input_shape, axes, i),
                        crops ? options.roi[i] : 0,
                        crops ? options.roi[count + i] : 1,
                        is_float32};
    if (axis.scale == 1 && axis.start == 0 && axis.end == 1) continue;
    std::vector<Tap>& taps = resize.axes.emplace_back(d, std::vector<Tap>()).second;
    for (int64_t o = 0; o < output_shape[d]; ++o) {
      const std::vector<Tap> own = axis.taps_of(o, resize.magnification);
      taps.insert(taps.end(), own.begin(), own.end());
      lacks_source[d].push_back(own.empty());
    }
  }

  std::vector<Expected> expected = resize.apply(type, values, backward);
  for (int64_t i = 0; crops && !backward && i < std::ssize(expected); ++i) {
    int64_t rest = i;
    for (int d = rank - 1; d >= 0; rest /= output_shape[d--]) {
      if (!lacks_source[d].empty() && lacks_source[d][rest % output_shape[d]])
        expected[i] = {rounded(type, options.extrapolation_value), 0};
    }
  }
  return expected;
}

}  // namespace halokern::reference
