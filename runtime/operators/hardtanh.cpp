#include "halokern/activations.h"
#include "kernels.h"
#include "runtime/numbers.h"
#include "runtime/operators/activation.h"

namespace halokern {

using namespace detail;

namespace {

void check_bounds(const Call& call, const HardtanhOptions& options) {
  if (options.min_val <= options.max_val) return;
  call.fail(ErrorCode::InvalidArgument, "min_val must be at most max_val, and neither NaN, got ",
            options.min_val, " and ", options.max_val);
}

}  // namespace

void hardtanh(const ConstTensorView& input, const TensorView& output,
              const HardtanhOptions& options, const Context& context) {
  Call call("hardtanh", context, input.device());
  check_bounds(call, options);
  activation(call, kernels::hardtanh, input, output,
             {{"min_val", options.min_val}, {"max_val", options.max_val}});
}

void hardtanh_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                       const TensorView& grad_input, const HardtanhOptions& options,
                       const Context& context) {
  Call call("hardtanh_backward", context, input.device());
  check_bounds(call, options);
  activation_backward(call, kernels::hardtanh_backward, grad_output, {"input", input}, grad_input,
                      {{"min_val", options.min_val}, {"max_val", options.max_val}});
}

void hardtanh_backward_from_result(const ConstTensorView& grad_output,
                                   const ConstTensorView& result, const TensorView& grad_input,
                                   const HardtanhOptions& options, const Context& context) {
  Call call("hardtanh_backward_from_result", context, result.device());
  check_bounds(call, options);
  activation_backward(call, kernels::hardtanh_backward, grad_output, {"result", result}, grad_input,
                      {{"min_val", round_to(result.dtype(), options.min_val)},
                       {"max_val", round_to(result.dtype(), options.max_val)}});
}

}  // namespace halokern
