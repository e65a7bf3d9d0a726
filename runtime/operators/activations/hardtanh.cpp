#include "halokern/activations.h"
#include "kernels/activations.h"
#include "runtime/core/numbers.h"
#include "runtime/operators/activations/activation.h"

namespace halokern {

using namespace detail;

namespace {

Formula checked(const Call& call, const PointwiseKernel& kernel, const HardtanhOptions& options) {
  if (!(options.min_val <= options.max_val)) {
    call.fail(ErrorCode::InvalidArgument, "min_val must be at most max_val, and neither NaN, got ",
              options.min_val, " and ", options.max_val);
  }
  return {kernel, {{"min_val", options.min_val}, {"max_val", options.max_val}}};
}

}  // namespace

void hardtanh(const ConstTensorView& input, const TensorView& output,
              const HardtanhOptions& options, const Context& context) {
  Call call("hardtanh", context, input.device());
  activation(call, checked(call, kernels::hardtanh, options), input, output);
}

void hardtanh_with_mask(const ConstTensorView& input, const TensorView& output,
                        const MaskView& mask, const HardtanhOptions& options,
                        const Context& context) {
  Call call("hardtanh_with_mask", context, input.device());
  activation_with_mask(call, checked(call, kernels::hardtanh_with_mask, options), input, output,
                       mask);
}

void hardtanh_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                       const TensorView& grad_input, const HardtanhOptions& options,
                       const Context& context) {
  Call call("hardtanh_backward", context, input.device());
  activation_backward(call, checked(call, kernels::hardtanh_backward, options), grad_output, input,
                      grad_input);
}

void hardtanh_backward_from_result(const ConstTensorView& grad_output,
                                   const ConstTensorView& result, const TensorView& grad_input,
                                   const HardtanhOptions& options, const Context& context) {
  Call call("hardtanh_backward_from_result", context, result.device());
  checked(call, kernels::hardtanh_backward, options);
  const HardtanhOptions stored{round_to(result.dtype(), options.min_val),
                               round_to(result.dtype(), options.max_val)};
  activation_backward(call, checked(call, kernels::hardtanh_backward, stored), grad_output, result,
                      grad_input, "result");
}

void hardtanh_backward_from_mask(const ConstTensorView& grad_output, const MaskView& mask,
                                 const TensorView& grad_input, const HardtanhOptions& options,
                                 const Context& context) {
  Call call("hardtanh_backward_from_mask", context, grad_output.device());
  activation_backward_from_mask(call, checked(call, kernels::hardtanh_backward_from_mask, options),
                                grad_output, mask, grad_input);
}

}  // namespace halokern
