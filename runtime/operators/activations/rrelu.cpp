#include "halokern/rrelu.h"

#include <cmath>

#include "glue/rrelu.h"
#include "runtime/core/checks.h"
#include "runtime/operators/activations/activation.h"

namespace halokern {

using namespace detail;

namespace {

double mean_slope(const RReluOptions& options) { return options.lower / 2 + options.upper / 2; }

void check_options(Call& call, const RReluOptions& options, DType type) {
  check_ranges(call, options);
  const DType wide = compute_type(type);
  if (!std::isfinite(
          round_to(wide, round_to(wide, options.upper) - round_to(wide, options.lower)))) {
    call.fail(ErrorCode::InvalidArgument, "lower and upper must be finite in ", wide,
              ", and so must their distance, got ", options.lower, " and ", options.upper);
  }
  if (Trace* trace = call.trace()) trace->flag("training", options.training);
}

void require_noise(const Call& call, const RReluOptions& options, const Operand& noise) {
  if (options.training && !noise)
    call.fail(ErrorCode::InvalidArgument,
              "training needs the noise tensor, or the form with a mask");
}

Formula evaluation(const PointwiseKernel& kernel, const RReluOptions& options) {
  return {kernel, {{"negative_slope", mean_slope(options)}}};
}

RandomStream stream_of(const RReluOptions& options) {
  return {options.seed, options.offset, options.first_index, {"state", options.state}};
}

void check_state(const Call& call, const Operand& state, std::initializer_list<Operand> outputs) {
  if (!state) return;
  if (state->dtype() != DType::I64)
    call.fail(ErrorCode::TypeMismatch, "state must be int64, got ", state->dtype());
  if (state->shape() != Dims{2}) {
    call.fail(ErrorCode::ShapeMismatch, "state must have the shape [2], for seed and offset, got ",
              state->shape());
  }
  if (std::abs(state->strides()[0]) > kMaxKernelIndex) {
    call.fail(ErrorCode::LimitExceeded, "the two words of state are too far apart");
  }
  check_overlap(call, {state}, outputs, /*in_place=*/false, !call.is_dry_run());
}

void backward(Call& call, const ConstTensorView& grad_output, const Operand& saved,
              const Operand& noise, const TensorView& grad_input, const RReluOptions& options) {
  check_options(call, options, saved->dtype());
  require_noise(call, options, noise);
  const Operand& read = options.training ? noise : saved;
  activation_backward(call,
                      options.training ? Formula{kernels::rrelu_backward, {}}
                                       : evaluation(kernels::leaky_relu_backward, options),
                      grad_output, *read.view, grad_input, read.name);
}

// In evaluation, the forms with a mask are leaky_relu's.
Formula with_mask(Call& call, const PointwiseKernel& training, const PointwiseKernel& leaky,
                  const RReluOptions& options, const RandomStream& random, const Operand& output) {
  check_options(call, options, output->dtype());
  if (!options.training) return evaluation(leaky, options);
  check_state(call, random.state, {output});
  return {training, {{"lower", options.lower}, {"upper", options.upper}}, &random};
}

}  // namespace

void rrelu(const ConstTensorView& input, const TensorView& output,
           const std::optional<TensorView>& noise, const RReluOptions& options,
           const Context& context) {
  Call call("rrelu", context, input.device());
  const Operand x("input", input), y("output", output), factors("noise", noise);
  check_options(call, options, input.dtype());
  require_noise(call, options, factors);
  if (!noise) return activation(call, evaluation(kernels::leaky_relu, options), input, output);

  const RandomStream random = stream_of(options);
  check_alike(call, x, {y, factors});
  check_state(call, random.state, {y, factors});
  call.begin({x, random.state}, {y, factors}, /*in_place=*/true);
  if (Trace* trace = call.trace())
    trace->input(input).number("lower", options.lower).number("upper", options.upper);

  const Types types = all_of(input.dtype());
  const Ports ports = {{Port::Input, Port::kInput, &input},
                       {Port::Output, Port::kOutput, &output},
                       {Port::Output, Port::kOutput2, &*noise}};
  if (!options.training)
    return run_map(call, kernels::rrelu_evaluation, types, ports, {{"slope", mean_slope(options)}});
  run_map(call, kernels::rrelu_training, types, ports,
          {{"lower", options.lower}, {"upper", options.upper}}, &random);
}

void rrelu_with_mask(const ConstTensorView& input, const TensorView& output, const MaskView& mask,
                     const RReluOptions& options, const Context& context) {
  Call call("rrelu_with_mask", context, input.device());
  const RandomStream random = stream_of(options);
  const Formula formula = with_mask(call, kernels::rrelu_with_mask, kernels::leaky_relu_with_mask,
                                    options, random, {"output", output});
  activation_with_mask(call, formula, input, output, mask);
}

void rrelu_backward_from_mask(const ConstTensorView& grad_output, const MaskView& mask,
                              const TensorView& grad_input, const RReluOptions& options,
                              const Context& context) {
  Call call("rrelu_backward_from_mask", context, grad_output.device());
  const RandomStream random = stream_of(options);
  const Formula formula =
      with_mask(call, kernels::rrelu_backward_from_mask, kernels::leaky_relu_backward_from_mask,
                options, random, {"grad_input", grad_input});
  activation_backward_from_mask(call, formula, grad_output, mask, grad_input);
}

void rrelu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                    const std::optional<ConstTensorView>& noise, const TensorView& grad_input,
                    const RReluOptions& options, const Context& context) {
  Call call("rrelu_backward", context, grad_output.device());
  backward(call, grad_output, {"input", input}, {"noise", noise}, grad_input, options);
}

void rrelu_backward_from_result(const ConstTensorView& grad_output, const ConstTensorView& result,
                                const std::optional<ConstTensorView>& noise,
                                const TensorView& grad_input, const RReluOptions& options,
                                const Context& context) {
  Call call("rrelu_backward_from_result", context, grad_output.device());
  if (!options.training && mean_slope(options) < 0) {
    call.fail(ErrorCode::InvalidArgument,
              "the mean of lower and upper must be at least 0 for the result to tell the input's "
              "sign, got ",
              mean_slope(options));
  }
  backward(call, grad_output, {"result", result}, {"noise", noise}, grad_input, options);
}

}  // namespace halokern
