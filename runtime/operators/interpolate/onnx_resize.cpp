#include "halokern/onnx_resize.h"

#include <cmath>
#include <limits>
#include <ranges>

#include "runtime/operators/interpolate/checks.h"
#include "runtime/operators/interpolate/onnx_attributes.h"
#include "runtime/planning/resample/crop.h"
#include "runtime/planning/resample/modes.h"

namespace halokern {

using namespace detail;
using namespace detail::onnx;

namespace {

using Axis = Attributes::Axis;
using Window = Filter::Window;

// Output o lies at rounding.source(o + phase), where the inputs lie at whole numbers.
struct Sources {
  double phase;
  Rounding rounding;
};

// The reference works in the roi's own type up to here.
template <class Real>
Rounding crop_of(const Axis& axis) {
  const auto last = static_cast<Real>(axis.inputs - 1);
  const auto start = static_cast<Real>(axis.start), width = static_cast<Real>(axis.end) - start;
  const Real origin = start * last;
  if (axis.outputs == 1) return {.factor = 0, .origin = double{width * last / 2} + origin};
  return {width, static_cast<double>(axis.inputs - 1), static_cast<double>(axis.outputs - 1),
          origin};
}

Sources sources_of(const Attributes& attributes, const Axis& axis) {
  const auto inputs = static_cast<double>(axis.inputs), outputs = static_cast<double>(axis.outputs);
  const Sources half_pixel{0.5, {.divisor = axis.scale, .shift = 0.5}}, first{0, {.factor = 0}};
  switch (attributes.coordinates) {
    case Coordinates::HalfPixel:
      return half_pixel;
    case Coordinates::HalfPixelSymmetric:
      return {0.5,
              {.divisor = axis.scale,
               .origin = inputs / 2 * (1 - outputs / (axis.scale * inputs)),
               .shift = 0.5}};
    case Coordinates::PytorchHalfPixel:
      return axis.outputs > 1 ? half_pixel : first;
    case Coordinates::AlignCorners:
      return axis.outputs > 1 ? Sources{0, {.factor = inputs - 1, .divisor = outputs - 1}} : first;
    case Coordinates::Asymmetric:
      return {0, {.divisor = axis.scale}};
    case Coordinates::TfHalfPixelForNn:
      return {0.5, {.divisor = axis.scale}};
    case Coordinates::TfCropAndResize:
      break;
  }
  return {0, attributes.has_float32_roi ? crop_of<float>(axis) : crop_of<double>(axis)};
}

double threshold_of(NearestMode mode) {
  return std::array{std::nextafter(0.5, 1.0), 0.5, 1.0, std::numeric_limits<double>::min()}.at(
      static_cast<size_t>(mode));
}

// The plainest filter that gives the weights, since it has the most kernels.
const Filter& filter_of(const Attributes& attributes, const OnnxResizeOptions& options) {
  if (attributes.mode == onnx::Mode::Nearest)
    return *find_filter(InterpolationMode::Nearest, Window::Rounding);
  const bool stretches =
      options.antialias &&
      std::ranges::any_of(attributes.resized, [](const Axis& axis) { return axis.scale < 1; });
  const bool is_linear = attributes.mode == onnx::Mode::Linear;
  // Of two taps, dropping the one outside and repeating the edge come to the same.
  const bool is_plain =
      !stretches && (is_linear || (options.cubic_coeff_a == -0.75F && !options.exclude_outside));
  return *find_filter(is_linear ? InterpolationMode::Linear : InterpolationMode::Cubic,
                      is_plain                  ? Window::Interpolating
                      : options.exclude_outside ? Window::Antialiasing
                                                : Window::Extending);
}

// The outputs that have a source: the first, and one past the last.
std::pair<int64_t, int64_t> sampled_of(const Attributes& attributes, const Axis& axis,
                                       const Sources& sources, bool excludes_outside) {
  const bool crops = attributes.coordinates == Coordinates::TfCropAndResize;
  if (!crops && !(attributes.mode == onnx::Mode::Nearest && excludes_outside))
    return {0, axis.outputs};
  auto source = [&](int64_t o) {
    const double at = static_cast<double>(o) + sources.phase;
    return crops ? sources.rounding.source(at) : sources.rounding.index(at);
  };
  const auto all = std::views::iota(int64_t{0}, axis.outputs);
  auto count = [&](auto holds) {
    return std::ranges::partition_point(all, holds, source) - all.begin();
  };
  return {count([](double x) { return x < 0; }),
          count([&](double x) { return x <= static_cast<double>(axis.inputs - 1); })};
}

// The tensors' axes in the order that resampling takes them: batch, channels, spatial. -1 stands
// for a new axis of length one.
struct Order {
  explicit Order(const Attributes& attributes) {
    const int rank = attributes.output_shape.size();
    auto is_resized = [&](int64_t index) {
      return std::ranges::count(attributes.resized, index, &Axis::index) > 0;
    };
    const bool is_usual = rank >= 3 && rank <= 5 && !is_resized(0) && !is_resized(1);
    // With nothing to resize, the call is a copy along the last axis.
    auto is_spatial = [&](int index) {
      return is_usual                        ? index >= 2
             : attributes.resized.size() > 0 ? is_resized(index)
                                             : index == rank - 1;
    };
    std::vector<int> others;
    for (int index = 0; index < rank; ++index) {
      if (!is_spatial(index)) others.push_back(index);
    }
    others.insert(others.begin(), std::max<std::ptrdiff_t>(0, 2 - std::ssize(others)), -1);
    axes = others;
    channel_axis = axes.size() - 1;
    for (int index = 0; index < rank; ++index) {
      if (is_spatial(index)) axes.push_back(index);
    }
  }

  ConstTensorView applied_to(const ConstTensorView& view) const {
    Dims shape, strides;
    for (const int64_t index : axes) {
      shape.push_back(index < 0 ? 1 : view.shape()[static_cast<int>(index)]);
      strides.push_back(index < 0 ? 0 : view.strides()[static_cast<int>(index)]);
    }
    return {view.data(), view.dtype(), shape, strides, view.device()};
  }

  Dims axes;
  int channel_axis;
};

ConstTensorView reversed(const ConstTensorView& view, int axis) {
  Dims strides = view.strides();
  strides[axis] = -stride_along(view, axis);
  return {element_at(view, (1 - view.shape()[axis]) * strides[axis]), view.dtype(), view.shape(),
          strides, view.device()};
}

void describe(Trace& trace, const Operand& input, const OnnxResizeOptions& options) {
  auto number = [](auto value) { return value; };
  trace.input(*input.view)
      .list("roi", options.roi, number)
      .list("scales", options.scales, number)
      .list("sizes", options.sizes, number)
      .list("axes", options.axes, number)
      .word("mode", options.mode)
      .word("coordinate_transformation_mode", options.coordinate_transformation_mode)
      .word("nearest_mode", options.nearest_mode)
      .word("keep_aspect_ratio_policy", options.keep_aspect_ratio_policy)
      .flag("antialias", options.antialias)
      .flag("exclude_outside", options.exclude_outside)
      .number("cubic_coeff_a", options.cubic_coeff_a);
}

// `input` and `output` have the shapes of the forward's.
void resize(Call& call, const Operand& input, const Operand& output,
            const OnnxResizeOptions& options, bool backward) {
  const Attributes attributes(call, input->shape(), options);
  if (output->shape() != attributes.output_shape) {
    call.fail(ErrorCode::ShapeMismatch, output.name, " must have the shape that the options give, ",
              attributes.output_shape, ", got ", output->shape());
  }
  check_resized_types(call, input, output,
                      attributes.mode == onnx::Mode::Nearest ? "" : options.mode, backward);
  const Order order(attributes);
  const ConstTensorView whole = order.applied_to(*input.view);
  ConstTensorView resized = order.applied_to(*output.view);
  for (const Operand& operand : {Operand(input.name, whole), Operand(output.name, resized)}) {
    check_spatial_lengths(call, operand.name, operand->shape(), order.channel_axis + 1);
    check_spatial_strides(call, operand, order.channel_axis + 1);
  }
  const Operand& target = backward ? input : output;
  call.begin({backward ? output : input}, {target}, /*in_place=*/false);
  if (Trace* trace = call.trace()) describe(*trace, input, options);
  if (target->element_count() == 0) return;

  const Filter& filter = filter_of(attributes, options);
  Crop crop{whole, resized, {}, order.channel_axis};
  if (attributes.coordinates == Coordinates::TfCropAndResize)
    crop.elsewhere = options.extrapolation_value;
  for (int axis = 0; axis < 3; ++axis) {
    const int d = whole.rank() - 1 - axis;
    const int64_t length = d > order.channel_axis ? whole.shape()[d] : 1;
    AxisMap map{length, length};
    const auto found = std::ranges::find(attributes.resized,
                                         d > order.channel_axis ? order.axes[d] : -1, &Axis::index);
    if (found != attributes.resized.end() && output->element_count() > 0) {
      Sources sources = sources_of(attributes, *found);
      sources.rounding.threshold = threshold_of(attributes.nearest_mode);
      // A roi that runs backwards is one that runs forwards over the reversed output.
      if (std::signbit(sources.rounding.factor)) {
        resized = reversed(resized, d);
        sources.rounding.factor *= -1;
        sources.phase = static_cast<double>(1 - found->outputs);
      }
      const auto [begin, end] = sampled_of(attributes, *found, sources, options.exclude_outside);
      crop.sampled.begin[d] = begin;
      crop.sampled.end[d] = end;
      const double stretch = options.antialias ? std::max(1 / found->scale, 1.0) : 1;
      map =
          AxisMap::of_sources(filter, sources.rounding, sources.phase + static_cast<double>(begin),
                              stretch, length, end - begin);
    }
    map.coefficient = options.cubic_coeff_a;
    crop.bands[axis] = {map, &filter, backward};
  }
  run_crop(call, crop);
}

}  // namespace

Dims onnx_resize_shape(const Dims& input_shape, const OnnxResizeOptions& options) {
  const Context context;
  return Attributes(Call("onnx_resize", context, Device::cpu()), input_shape, options).output_shape;
}

void onnx_resize(const ConstTensorView& input, const TensorView& output,
                 const OnnxResizeOptions& options, const Context& context) {
  Call call("onnx_resize", context, input.device());
  resize(call, {"input", input}, {"output", output}, options, /*backward=*/false);
}

void onnx_resize_backward(const ConstTensorView& grad_output, const TensorView& grad_input,
                          const OnnxResizeOptions& options, const Context& context) {
  Call call("onnx_resize_backward", context, grad_output.device());
  resize(call, {"grad_input", grad_input}, {"grad_output", grad_output}, options,
         /*backward=*/true);
}

}  // namespace halokern
