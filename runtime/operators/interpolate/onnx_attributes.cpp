#include "runtime/operators/interpolate/onnx_attributes.h"

#include <cmath>
#include <utility>

#include "runtime/operators/interpolate/checks.h"

namespace halokern::detail::onnx {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::InvalidArgument;

template <class Enum, size_t Count>
Enum choice(const Call& call, const char* attribute, const std::string& given,
            const std::array<std::string_view, Count>& names) {
  const auto found = std::ranges::find(names, given);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string known;
  for (const std::string_view name : names) known += concat(known.empty() ? "" : ", ", name);
  call.fail(kInvalid, attribute, " must be one of ", known, ", got '", given, "'");
}

Dims listed_axes(const Call& call, int rank, const Dims& given) {
  Dims axes;
  for (const int64_t axis : given) {
    if (axis < -rank || axis >= rank)
      call.fail(kInvalid, "axes must lie in [", -rank, ", ", rank - 1, "], got ", given);
    if (std::ranges::count(axes, (axis + rank) % rank) > 0)
      call.fail(kInvalid, "axes must name each axis once, got ", given);
    axes.push_back((axis + rank) % rank);
  }
  for (int axis = 0; axis < rank && given.empty(); ++axis) axes.push_back(axis);
  return axes;
}

void check_counts(const Call& call, const OnnxResizeOptions& options, int axes, bool crops) {
  if (options.scales.empty() == options.sizes.empty())
    call.fail(kInvalid, "exactly one of scales and sizes must be given");
  const size_t count = options.scales.size() + options.sizes.size();
  if (std::cmp_not_equal(count, axes)) {
    call.fail(kInvalid, options.sizes.empty() ? "scales" : "sizes",
              " must have one value for each of the ", axes, " axes, got ", count);
  }
  if (crops && std::cmp_not_equal(options.roi.size(), 2 * axes)) {
    call.fail(kInvalid, "roi must have a start and an end for each of the ", axes,
              " axes with tf_crop_and_resize, got ", options.roi.size(), " values");
  }
}

// The one scale that the policy gives every axis.
double common_scale(const Dims& shape, const Dims& axes, const Dims& sizes, Policy policy) {
  double scale = policy == Policy::NotLarger ? INFINITY : 0;
  for (int i = 0; i < axes.size(); ++i) {
    const double own =
        static_cast<double>(sizes[i]) / static_cast<double>(shape[static_cast<int>(axes[i])]);
    scale = policy == Policy::NotLarger ? std::fmin(scale, own) : std::fmax(scale, own);
  }
  return scale;
}

// The axis at place `i` in the lists.
Attributes::Axis scaled_axis(const Call& call, const Dims& shape, const Dims& axes, int i,
                             const OnnxResizeOptions& options, Policy policy) {
  const auto index = static_cast<int>(axes[i]);
  const auto inputs = static_cast<double>(shape[index]);
  double scale = 1, outputs = 0;
  if (options.sizes.empty()) {
    scale = options.scales[i];
    if (!(scale > 0) || std::isinf(scale))
      call.fail(kInvalid, "scales must be finite and positive, got ", scale);
    outputs = scale * inputs;
  } else if (options.sizes[i] < 0 || (shape[index] == 0 && options.sizes[i] > 0)) {
    call.fail(kInvalid, "sizes must not be negative, and must keep an empty axis empty, got ",
              options.sizes, " for ", shape);
  } else if (shape[index] > 0) {
    const auto size = static_cast<double>(options.sizes[i]);
    const bool stretches = policy == Policy::Stretch;
    scale = stretches ? size / inputs : common_scale(shape, axes, options.sizes, policy);
    outputs = stretches ? size : scale * inputs + 0.5;
  }
  if (scale == 1) return {index, shape[index], shape[index], scale};
  if (outputs > kMaxLength + 1) {
    call.fail(ErrorCode::LimitExceeded, "axis ", index, " would have ", outputs,
              " elements, but the limit is ", kMaxLength);
  }
  return {index, shape[index], static_cast<int64_t>(outputs), scale};
}

}  // namespace

Attributes::Attributes(const Call& call, const Dims& input_shape, const OnnxResizeOptions& options)
    : mode(choice<Mode>(call, "mode", options.mode, choices::kMode)),
      coordinates(choice<Coordinates>(call, "coordinate_transformation_mode",
                                      options.coordinate_transformation_mode,
                                      choices::kCoordinateTransformationMode)),
      nearest_mode(
          choice<NearestMode>(call, "nearest_mode", options.nearest_mode, choices::kNearestMode)),
      has_float32_roi(
          std::ranges::all_of(options.roi, [](double x) { return static_cast<float>(x) == x; })),
      output_shape(input_shape) {
  const auto policy =
      choice<Policy>(call, "keep_aspect_ratio_policy", options.keep_aspect_ratio_policy,
                     choices::kKeepAspectRatioPolicy);
  if (options.antialias && mode == Mode::Nearest)
    call.fail(kInvalid, "antialias takes the modes linear and cubic, got nearest");
  check_ranges(call, options);
  if (input_shape.empty() || std::ranges::min(input_shape) < 0) {
    call.fail(ErrorCode::ShapeMismatch,
              "input must have at least one axis and no negative size, got ", input_shape);
  }
  const Dims axes = listed_axes(call, input_shape.size(), options.axes);
  const bool crops = coordinates == Coordinates::TfCropAndResize;
  check_counts(call, options, axes.size(), crops);

  for (int index = 0; index < input_shape.size(); ++index) {
    const auto i = static_cast<int>(std::ranges::find(axes, index) - axes.begin());
    if (i == axes.size()) continue;
    Axis axis = scaled_axis(call, input_shape, axes, i, options, policy);
    if (crops) {
      axis.start = options.roi[i];
      axis.end = options.roi[axes.size() + i];
      if (!(std::abs(axis.start) <= kMaxLength && std::abs(axis.end) <= kMaxLength)) {
        call.fail(kInvalid, "roi must lie between ", -kMaxLength, " and ", kMaxLength, ", got ",
                  axis.start, " to ", axis.end);
      }
    }
    if (axis.scale == 1 && axis.start == 0 && axis.end == 1) continue;
    if (resized.size() == 3) {
      call.fail(ErrorCode::LimitExceeded, "at most 3 axes may be resized, and axis ", index,
                " is the fourth");
    }
    resized.push_back(axis);
    output_shape[index] = axis.outputs;
  }
}

}  // namespace halokern::detail::onnx
