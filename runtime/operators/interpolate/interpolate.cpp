#include "halokern/interpolate.h"

#include "runtime/operators/interpolate/checks.h"
#include "runtime/operators/interpolate/options.h"
#include "runtime/planning/resample/crop.h"
#include "runtime/planning/resample/plans.h"

namespace halokern {

using namespace detail;

namespace {

std::array<Band, 3> check(const Call& call, const Operand& input, const Operand& output,
                          const InterpolateOptions& options, bool backward) {
  check_sizes(call, input.name, input->shape());
  check_sizes(call, output.name, output->shape());
  if (output->rank() != input->rank() || output->shape()[0] != input->shape()[0] ||
      output->shape()[1] != input->shape()[1]) {
    call.fail(ErrorCode::ShapeMismatch, output.name, " must have the rank, N and C of ", input.name,
              ", ", input->shape(), ", got ", output->shape());
  }
  const std::array<Band, 3> bands =
      checked_bands(call, input->shape(), output->shape(), options, backward);
  std::string_view weighted_mode;
  for (int axis = 2; axis < input->rank(); ++axis) {
    if (!bands[input->rank() - 1 - axis].filter->picks())
      weighted_mode = name_of_mode(mode_of(options, axis));
  }
  check_resized_types(call, input, output, weighted_mode, backward);
  for (const Operand& operand : {input, output}) check_spatial_strides(call, operand, 2);
  return bands;
}

// `input` and `output` have the shapes of the forward's.
void resample(Call& call, const Operand& input, const Operand& output,
              const InterpolateOptions& options, bool backward) {
  const std::array<Band, 3> bands = check(call, input, output, options, backward);
  const Operand& source = backward ? output : input;
  const Operand& target = backward ? input : output;
  call.begin({source}, {target}, /*in_place=*/false);
  if (Trace* trace = call.trace()) describe(*trace, *input.view, output->shape(), options);
  if (target->element_count() == 0) return;

  options.window.empty() ? run_resampling(call, {*source.view, *target.view, bands})
                         : run_crop(call, {*input.view, *output.view, bands});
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
  return resized_shape(call, input_shape, size, options);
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
