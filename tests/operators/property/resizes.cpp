// The resizes, as operators.cpp describes the other functions.
#include <cmath>

#include "glue/onnx_resize.h"
#include "halokern/halokern.h"
#include "tests/operators/property/trial.h"
#include "tests/reference/interpolate.h"

namespace halokern::property {
namespace {

using enum ErrorCode;

struct Mode {
  InterpolationMode mode;
  const char* filter;
  int axes;  // that its name insists on, or 0
};

// Mostly valid for this many spatial axes.
std::pair<InterpolateOptions, std::string> any_mode(Trial& t, int axes) {
  using enum InterpolationMode;
  const Mode m = t.one_of<Mode>({{Nearest, "nearest", 0},
                                 {NearestExact, "nearest", 0},
                                 {Area, "area", 0},
                                 {Linear, "linear", 0},
                                 {Bilinear, "linear", 2},
                                 {Trilinear, "linear", 3},
                                 {Cubic, "cubic", 0},
                                 {Bicubic, "cubic", 2},
                                 {Tricubic, "cubic", 3},
                                 {Lanczos, "lanczos", 0}});
  const bool flexible = m.mode >= Linear && m.mode <= Tricubic;
  const int odds = flexible ? 2 : 16;
  InterpolateOptions o{m.mode, t.one_in(odds), t.one_in(odds) != (m.mode == Lanczos)};
  t.require(m.axes == 0 || m.axes == axes, ShapeMismatch);
  t.require(flexible || (!o.align_corners && o.antialias == (m.mode == Lanczos)), InvalidArgument);
  if (t.one_in(64)) o.mode = InterpolationMode{10};
  t.require(o.mode == m.mode, InvalidArgument);
  return {o, m.filter};
}

// The output's shape, by size or by factors, which go into the options.
Dims any_resizing(Trial& t, Dims shape, bool by_factor, InterpolateOptions& options) {
  options.recompute_scale_factor = t.one_in(4);
  for (int axis = 2; axis < shape.size(); ++axis) {
    t.require(shape[axis] >= 1, ShapeMismatch);
    if (by_factor) {
      const double factor =
          options.scale_factor.emplace_back(t.scalar(t.one_of({2.0, 0.77, 2.05})));
      const double length = static_cast<double>(shape[axis]) * factor;
      t.require(factor > 0 && std::isfinite(factor), InvalidArgument);
      shape[axis] = length >= 0 && length < 0x1p62 ? static_cast<int64_t>(length) : 1;
    } else {
      shape[axis] = t.length(shape.size() - 1);
    }
    t.require(shape[axis] >= 1, ShapeMismatch);
  }
  return shape;
}

void any_window(Trial& t, const Dims& shape, InterpolateOptions& o) {
  t.require(o.scale_factor.empty() && !o.align_corners && o.mode != InterpolationMode::Area,
            InvalidArgument);
  for (int axis = 2; axis < shape.size(); ++axis) {
    const auto length = static_cast<double>(shape[axis]);
    const auto [start, stop] = o.window.emplace_back(length * t.scalar(t.one_of({0.0, 0.3, 0.61})),
                                                     length * t.scalar(t.one_of({1.0, 0.62, 0.9})));
    t.require(start >= 0 && start < stop && stop <= length, InvalidArgument);
  }
}

template <class Names>
std::string any_name(Trial& t, const Names& names) {
  return std::string(names[t.between(0, std::ssize(names) - 1)]);
}

DType any_type(Trial& t, bool picks, bool backward) {
  using enum DType;
  const DType type = t.one_in(4) ? t.one_of({U8, U8, U8, I8, I16, I32, I64, Bool}) : t.float_type();
  t.require(type <= F64 || (!backward && (type == U8 || picks)), TypeMismatch);
  return type;
}

Range range_of(DType type) {
  return type <= DType::F64 ? Range{} : Range{0, type == DType::Bool ? 1.0 : 127};
}

}  // namespace

void try_interpolate(Trial& t) {
  const bool backward = t.one_in(2), like = t.one_in(4);
  const auto axes = static_cast<int>(t.one_in(32) ? t.one_of({0, 4}) : t.between(1, 3));
  t.require(axes >= 1 && axes <= 3, ShapeMismatch);
  InterpolateOptions o;
  std::string filter;
  std::tie(o, filter) = any_mode(t, axes);
  const DType type = any_type(t, filter == "nearest", backward);

  Dims from = {t.length(8), t.length(t.one_of({4, 3}))};
  while (from.size() < axes + 2) from.push_back(t.length(axes + 1));
  const Dims to = any_resizing(t, from, !like && t.one_in(3), o);
  if (t.one_in(5)) any_window(t, from, o);
  const Operand source = t.input(type, backward ? to : from, range_of(type));
  const Operand target = t.output(type, backward ? from : to, Role::Output);
  const ConstTensorView model(nullptr, DType::Bool, to, Device::cuda(7));  // only its shape counts
  if (!t.call([&](const Context& c) {
        like
            ? (backward ? interpolate_like_backward : interpolate_like)(source, model, target, o, c)
            : (backward ? interpolate_backward : interpolate)(source, target, o, c);
      }))
    return;

  const bool sized = o.scale_factor.empty();
  const Dims size = std::vector(to.begin() + 2, sized ? to.end() : to.begin() + 2);
  if ((like ? interpolate_like_shape(from, to) : interpolate_shape(from, size, o)) != to)
    throw Violation("the shape function disagrees with the call");
  t.expect("interpolate, " + filter + (backward ? ", gradient" : ""), target,
           reference::interpolate(type, source.values, from, to, o, backward));
}

void try_onnx_resize(Trial& t) {
  const bool backward = t.one_in(2);
  OnnxResizeOptions o{
      .mode = any_name(t, detail::choices::kMode),
      .coordinate_transformation_mode = any_name(t, detail::choices::kCoordinateTransformationMode),
      .nearest_mode = any_name(t, detail::choices::kNearestMode),
      .antialias = t.one_in(3),
      .exclude_outside = t.one_in(3),
      .cubic_coeff_a = t.one_of({-0.75F, -0.5F}),
      .extrapolation_value = 1};
  t.require(!o.antialias || o.mode != "nearest", InvalidArgument);
  const DType type = any_type(t, o.mode == "nearest", backward);

  // A faulty view has another first length, which would be no fault if that axis were resized.
  const auto rank = static_cast<int>(t.between(2, 6));
  Dims from, to;
  for (int axis = 0; axis < rank; ++axis) {
    from.push_back(t.length(rank + 1));
    const bool is_resized =
        axis > 0 && o.axes.size() < 3 && (t.one_in(2) || (axis == rank - 1 && o.axes.empty()));
    to.push_back(is_resized ? t.length(rank + 1) : from[axis]);
    if (!is_resized) continue;
    o.axes.push_back(axis);
    o.sizes.push_back(to[axis]);
    t.require(from[axis] > 0 || to[axis] == 0, InvalidArgument);
  }
  for (int i = 0; i < 2 * o.axes.size(); ++i) {
    const double share = o.roi.emplace_back(t.scalar(t.one_of({0.0, 1.0, 0.4, 1.2})));
    t.require(o.coordinate_transformation_mode != "tf_crop_and_resize" || std::abs(share) <= 1e9,
              InvalidArgument);
  }
  const Operand source = t.input(type, backward ? to : from, range_of(type));
  const Operand target = t.output(type, backward ? from : to, Role::Output);
  if (!t.call([&](const Context& c) {
        (backward ? onnx_resize_backward : onnx_resize)(source, target, o, c);
      }))
    return;
  if (onnx_resize_shape(from, o) != to)
    throw Violation("the shape function disagrees with the call");
  t.expect("interpolate, " + o.mode + (backward ? ", gradient" : ""), target,
           reference::onnx_resize(type, source.values, from, to, o, backward));
}

}  // namespace halokern::property
