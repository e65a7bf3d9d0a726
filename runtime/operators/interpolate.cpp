#include "halokern/interpolate.h"

#include <cmath>

#include "runtime/checks.h"
#include "runtime/resample/modes.h"
#include "runtime/resample/plans.h"

namespace halokern {

using namespace detail;

namespace {

constexpr int64_t kMaxLength = 1'000'000'000;

std::string_view name_of(InterpolationMode mode) { return find_mode(mode).value().name; }

void check_sizes(const Call& call, const char* name, const Dims& shape) {
  if (shape.size() < 3 || shape.size() > 5) {
    call.fail(ErrorCode::ShapeMismatch, name,
              " must have the shape (N, C, then 1 to 3 spatial axes), got ", shape);
  }
  int64_t plane = 1;
  for (int axis = 2; axis < shape.size(); ++axis) {
    if (shape[axis] < 1)
      call.fail(ErrorCode::ShapeMismatch, "the spatial sizes of ", name,
                " must be at least 1, got ", shape);
    plane *= std::min(shape[axis], kMaxLength);
    if (shape[axis] > kMaxLength || plane > kMaxKernelIndex) {
      call.fail(ErrorCode::LimitExceeded, name, " may have ", kMaxLength,
                " elements along an axis and ", kMaxKernelIndex, " in one channel, got ", shape);
    }
  }
}

const Filter& checked_filter(const Call& call, const InterpolateOptions& options, int axes) {
  const std::optional<Mode> found = find_mode(options.mode);
  if (!found) call.fail(ErrorCode::InvalidArgument, "mode is not an InterpolationMode");
  const Mode& mode = *found;
  if (mode.axes != 0 && mode.axes != axes) {
    call.fail(ErrorCode::ShapeMismatch, "mode ", mode.name, " needs ", mode.axes,
              " spatial axes, got ", axes);
  }
  const Filter* filter = find_filter(mode.filter, options.antialias);
  if (filter == nullptr) {
    call.fail(ErrorCode::InvalidArgument, "mode ", mode.name,
              options.antialias ? " does not take" : " needs", " antialias");
  }
  const Filter* plain = find_filter(mode.filter, /*antialias=*/false);
  const bool interpolates = plain != nullptr && plain->window == Filter::Window::Interpolating;
  if (options.align_corners && !interpolates) {
    call.fail(ErrorCode::InvalidArgument, "mode ", mode.name, " does not take align_corners");
  }
  return *filter;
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

const Filter& check(const Call& call, const Operand& input, const Operand& output,
                    const InterpolateOptions& options, bool backward) {
  check_sizes(call, input.name, input->shape());
  check_sizes(call, output.name, output->shape());
  if (output->rank() != input->rank() || output->shape()[0] != input->shape()[0] ||
      output->shape()[1] != input->shape()[1]) {
    call.fail(ErrorCode::ShapeMismatch, output.name, " must have the rank, N and C of ", input.name,
              ", ", input->shape(), ", got ", output->shape());
  }
  const Filter& filter = checked_filter(call, options, input->rank() - 2);
  if (!options.scale_factor.empty() &&
      scaled_shape(call, input->shape(), options) != output->shape()) {
    call.fail(ErrorCode::ShapeMismatch, output.name,
              " must have the shape that scale_factor gives, ",
              scaled_shape(call, input->shape(), options), ", got ", output->shape());
  }

  check_same_type(call, output, input);
  if (backward) check_float(call, input);
  if (filter.window != Filter::Window::Nearest && !is_float(input->dtype()) &&
      input->dtype() != DType::U8) {
    call.fail(ErrorCode::TypeMismatch, "mode ", name_of(options.mode),
              " takes the float types and uint8, got ", input->dtype());
  }
  for (const Operand& operand : {input, output}) {
    for (int axis = 2; axis < operand->rank() && operand->element_count() > 0; ++axis) {
      if (operand->shape()[axis] == 1 || std::abs(operand->strides()[axis]) <= kMaxKernelIndex)
        continue;
      call.fail(ErrorCode::LimitExceeded, "the spatial strides of ", operand.name,
                " may be at most ", kMaxKernelIndex, ", got ", operand->strides());
    }
  }
  return filter;
}

void describe(Trace& trace, const Operand& input, const Operand& output,
              const InterpolateOptions& options) {
  Dims size;
  for (int axis = 2; axis < output->rank(); ++axis) size.push_back(output->shape()[axis]);
  trace.input(*input.view).json("size", concat(size)).word("mode", name_of(options.mode));
  if (options.align_corners) trace.flag("align_corners", true);
  if (options.antialias) trace.flag("antialias", true);
}

// `input` and `output` have the shapes of the forward's.
void resample(Call& call, const Operand& input, const Operand& output,
              const InterpolateOptions& options, bool backward) {
  const Filter& filter = check(call, input, output, options, backward);
  const Operand& source = backward ? output : input;
  const Operand& target = backward ? input : output;
  call.begin({source}, {target}, /*in_place=*/false);
  if (Trace* trace = call.trace()) describe(*trace, input, output, options);
  if (target->element_count() == 0) return;

  Problem problem{*source.view, *target.view, {}};
  for (int axis = 0; axis < 3; ++axis) {
    const int d = input->rank() - 1 - axis;
    const AxisMap map = d < 2 ? AxisMap()
                              : AxisMap::of(filter, options, factor_of(options, d),
                                            input->shape()[d], output->shape()[d]);
    problem.bands[axis] = {map, &filter, backward};
  }
  run_resampling(call, problem);
}

Dims shape_like(const Call& call, const Dims& input_shape, Dims like_shape) {
  check_sizes(call, "input", input_shape);
  if (like_shape.size() != input_shape.size()) {
    call.fail(ErrorCode::ShapeMismatch, "like must have the rank of the input, ",
              input_shape.size(), ", got ", like_shape);
  }
  check_sizes(call, "like", like_shape);
  like_shape[0] = input_shape[0];
  like_shape[1] = input_shape[1];
  return like_shape;
}

void resample_like(Call& call, const Operand& input, const ConstTensorView& like,
                   const Operand& output, const InterpolateOptions& options, bool backward) {
  if (!options.scale_factor.empty()) {
    call.fail(ErrorCode::InvalidArgument,
              "the size comes from like, so scale_factor must be empty");
  }
  const Dims shape = shape_like(call, input->shape(), like.shape());
  if (output->shape() != shape) {
    call.fail(ErrorCode::ShapeMismatch, output.name, " must have the spatial sizes of like, ",
              shape, ", got ", output->shape());
  }
  resample(call, input, output, options, backward);
}

}  // namespace

Dims interpolate_shape(const Dims& input_shape, const Dims& size,
                       const InterpolateOptions& options) {
  const Context context;
  const Call call("interpolate", context, Device::cpu());
  check_sizes(call, "input", input_shape);
  const int axes = input_shape.size() - 2;
  checked_filter(call, options, axes);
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

Dims interpolate_like_shape(const Dims& input_shape, const Dims& like_shape) {
  const Context context;
  return shape_like(Call("interpolate_like", context, Device::cpu()), input_shape, like_shape);
}

void interpolate(const ConstTensorView& input, const TensorView& output,
                 const InterpolateOptions& options, const Context& context) {
  Call call("interpolate", context, input.device());
  resample(call, {"input", input}, {"output", output}, options, /*backward=*/false);
}

void interpolate_backward(const ConstTensorView& grad_output, const TensorView& grad_input,
                          const InterpolateOptions& options, const Context& context) {
  Call call("interpolate_backward", context, grad_output.device());
  resample(call, {"grad_input", grad_input}, {"grad_output", grad_output}, options,
           /*backward=*/true);
}

void interpolate_like(const ConstTensorView& input, const ConstTensorView& like,
                      const TensorView& output, const InterpolateOptions& options,
                      const Context& context) {
  Call call("interpolate_like", context, input.device());
  resample_like(call, {"input", input}, like, {"output", output}, options, /*backward=*/false);
}

void interpolate_like_backward(const ConstTensorView& grad_output, const ConstTensorView& like,
                               const TensorView& grad_input, const InterpolateOptions& options,
                               const Context& context) {
  Call call("interpolate_like_backward", context, grad_output.device());
  resample_like(call, {"grad_input", grad_input}, like, {"grad_output", grad_output}, options,
                /*backward=*/true);
}

}  // namespace halokern
