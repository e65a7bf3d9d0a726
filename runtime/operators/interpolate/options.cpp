#include "runtime/operators/interpolate/options.h"

#include <cmath>
#include <utility>

#include "halokern/halokern_c.h"
#include "runtime/operators/interpolate/checks.h"
#include "runtime/planning/resample/modes.h"

namespace halokern::detail {
namespace {

// Of the spatial axes, in the tensors' order.
using Filters = std::array<const Filter*, 3>;

void check_one_each(const Call& call, const char* name, size_t count, int axes) {
  if (count == 0 || std::cmp_equal(count, axes)) return;
  call.fail(ErrorCode::InvalidArgument, name, " must have one value for each of the ", axes,
            " spatial axes, got ", count);
}

// Among other modes, one that has no weights lets align_corners and antialias pass.
const Filter& checked_filter(const Call& call, const InterpolateOptions& options, const Mode& mode,
                             bool lets_flags_pass) {
  const Filter* plain = find_filter(mode.filter, /*antialias=*/false);
  const bool interpolates = plain != nullptr && plain->window == Filter::Window::Interpolating;
  if (lets_flags_pass && plain != nullptr && !interpolates) return *plain;

  const Filter* filter = find_filter(mode.filter, options.antialias);
  if (filter == nullptr) {
    call.fail(ErrorCode::InvalidArgument, "mode ", mode.name,
              options.antialias ? " does not take" : " needs", " antialias");
  }
  if (options.align_corners && !interpolates) {
    call.fail(ErrorCode::InvalidArgument, "mode ", mode.name, " does not take align_corners");
  }
  return *filter;
}

Filters checked_filters(const Call& call, const InterpolateOptions& options, int axes) {
  check_one_each(call, "modes", options.modes.size(), axes);
  std::array<Mode, 3> modes;
  bool has_weights = false;
  for (int axis = 0; axis < axes; ++axis) {
    const std::optional<Mode> mode = find_mode(mode_of(options, axis + 2));
    if (!mode) call.fail(ErrorCode::InvalidArgument, "mode is not an InterpolationMode");
    if (mode->axes != 0 && mode->axes != axes) {
      call.fail(ErrorCode::ShapeMismatch, "mode ", mode->name, " needs ", mode->axes,
                " spatial axes, got ", axes);
    }
    modes[axis] = *mode;
    has_weights |= find_filter(mode->filter, /*antialias=*/true) != nullptr;
  }
  Filters filters{};
  for (int axis = 0; axis < axes; ++axis)
    filters[axis] = &checked_filter(call, options, modes[axis], has_weights);
  return filters;
}

// An edge that the caller worked out may miss the axis's own by a rounding error, even in float32.
Interval snapped(const Interval& window, int64_t inputs) {
  const auto length = static_cast<double>(inputs);
  auto snap = [&](double edge) {
    const double inside = std::clamp(edge, 0.0, length);
    return std::abs(edge - inside) <= length * 0x1p-22 ? inside : edge;
  };
  return {snap(window.start), snap(window.stop)};
}

void check_window(const Call& call, const Dims& shape, const InterpolateOptions& options) {
  if (options.window.empty()) return;
  check_one_each(call, "window", options.window.size(), shape.size() - 2);
  if (!options.scale_factor.empty())
    call.fail(ErrorCode::InvalidArgument, "window needs a size, and takes no scale_factor");
  if (options.align_corners)
    call.fail(ErrorCode::InvalidArgument, "window does not take align_corners");
  for (int axis = 2; axis < shape.size(); ++axis) {
    if (mode_of(options, axis) == InterpolationMode::Area)
      call.fail(ErrorCode::InvalidArgument, "window does not take mode area");
    const auto [start, stop] = snapped(options.window[axis - 2], shape[axis]);
    if (start >= 0 && start < stop && stop <= static_cast<double>(shape[axis])) continue;
    call.fail(ErrorCode::InvalidArgument, "window needs 0 <= start < stop <= ", shape[axis],
              " on spatial axis ", axis - 2, ", got (", start, ", ", stop, ")");
  }
}

void check_count(const Call& call, const char* name, int64_t count, int axes) {
  if (count == 1 || count == axes) return;
  call.fail(ErrorCode::InvalidArgument, name, " must have one value, or one for each of the ", axes,
            " spatial axes, got ", count);
}

double factor_of(const InterpolateOptions& options, int tensor_axis) {
  if (options.scale_factor.empty()) return 0;
  return options.scale_factor[options.scale_factor.size() == 1 ? 0 : tensor_axis - 2];
}

Dims scaled_shape(const Call& call, Dims shape, const InterpolateOptions& options) {
  check_count(call, "scale_factor", static_cast<int64_t>(options.scale_factor.size()),
              shape.size() - 2);
  for (int axis = 2; axis < shape.size(); ++axis) {
    const double factor = factor_of(options, axis);
    if (!(factor > 0) || std::isinf(factor)) {
      call.fail(ErrorCode::InvalidArgument, "scale_factor must be finite and positive, got ",
                factor);
    }
    const double length = static_cast<double>(shape[axis]) * factor;
    if (length > kMaxLength) {
      call.fail(ErrorCode::LimitExceeded, "scale_factor ", factor, " gives an axis of ", length,
                " elements, but the limit is ", kMaxLength);
    }
    shape[axis] = static_cast<int64_t>(length);
  }
  return shape;
}

Band band_of(const InterpolateOptions& options, const Filter* filter, int tensor_axis,
             int64_t inputs, int64_t outputs) {
  const InterpolationMode mode = mode_of(options, tensor_axis);
  if (!options.window.empty()) {
    if (filter->picks()) filter = find_filter(filter->mode, Filter::Window::Rounding);
    const Interval window = snapped(options.window[tensor_axis - 2], inputs);
    return {AxisMap::of_window(*filter, mode, window, inputs, outputs), filter};
  }
  const double factor = options.recompute_scale_factor ? 0 : factor_of(options, tensor_axis);
  const bool align_corners = options.align_corners && filter->radius > 0;
  return {AxisMap::of(*filter, mode, align_corners, factor, inputs, outputs), filter};
}

}  // namespace

std::string_view name_of_mode(InterpolationMode mode) {
  return find_mode(mode) ? find_mode(mode)->name : "an unknown one";
}

void check_sizes(const Call& call, const char* name, const Dims& shape) {
  if (shape.size() < 3 || shape.size() > 5) {
    call.fail(ErrorCode::ShapeMismatch, name,
              " must have the shape (N, C, then 1 to 3 spatial axes), got ", shape);
  }
  if (*std::min_element(shape.begin() + 2, shape.end()) < 1) {
    call.fail(ErrorCode::ShapeMismatch, "the spatial sizes of ", name, " must be at least 1, got ",
              shape);
  }
  check_spatial_lengths(call, name, shape, 2);
}

InterpolationMode mode_of(const InterpolateOptions& options, int tensor_axis) {
  return options.modes.empty() ? options.mode : options.modes[tensor_axis - 2];
}

Dims resized_shape(const Call& call, const Dims& input_shape, const Dims& size,
                   const InterpolateOptions& options) {
  check_sizes(call, "input", input_shape);
  const int axes = input_shape.size() - 2;
  checked_filters(call, options, axes);
  check_window(call, input_shape, options);
  if (size.empty() == options.scale_factor.empty()) {
    call.fail(ErrorCode::InvalidArgument, "exactly one of size and scale_factor must be given");
  }

  Dims shape = size.empty() ? scaled_shape(call, input_shape, options) : input_shape;
  if (!size.empty()) {
    check_count(call, "size", size.size(), axes);
    for (int axis = 0; axis < axes; ++axis) shape[axis + 2] = size[size.size() == 1 ? 0 : axis];
  }
  check_sizes(call, "output", shape);
  return shape;
}

std::array<Band, 3> checked_bands(const Call& call, const Dims& input_shape,
                                  const Dims& output_shape, const InterpolateOptions& options,
                                  bool transposed) {
  const Filters filters = checked_filters(call, options, input_shape.size() - 2);
  check_window(call, input_shape, options);
  if (!options.scale_factor.empty() && scaled_shape(call, input_shape, options) != output_shape) {
    call.fail(ErrorCode::ShapeMismatch, transposed ? "grad_output" : "output",
              " must have the shape that scale_factor gives, ",
              scaled_shape(call, input_shape, options), ", got ", output_shape);
  }
  std::array<Band, 3> bands;
  for (int axis = 0; axis < 3; ++axis) {
    const int d = input_shape.size() - 1 - axis;
    bands[axis] = d < 2 ? Band{{}, bands[axis - 1].filter}
                        : band_of(options, filters[d - 2], d, input_shape[d], output_shape[d]);
    bands[axis].transposed = transposed;
  }
  return bands;
}

void describe(Trace& trace, const ConstTensorView& input, const Dims& output_shape,
              const InterpolateOptions& options) {
  Dims size;
  for (int axis = 2; axis < output_shape.size(); ++axis) size.push_back(output_shape[axis]);
  trace.input(input).json("size", concat(size));
  if (options.modes.empty()) trace.word("mode", name_of_mode(options.mode));
  trace.list("mode", options.modes,
             [](auto mode) { return concat("\"", name_of_mode(mode), "\""); });
  trace.list("window", options.window,
             [](const Interval& part) { return concat("[", part.start, ", ", part.stop, "]"); });
  if (options.align_corners) trace.flag("align_corners", true);
  if (options.antialias) trace.flag("antialias", true);
}

}  // namespace halokern::detail

const char* halokern_mode_name(int32_t mode) {
  const auto found = halokern::detail::find_mode(halokern::InterpolationMode{mode});
  return found ? found->name.data() : nullptr;
}
