#include "halokern/activations.h"
#include "kernels.h"
#include "runtime/operators/activation.h"

namespace halokern {

using namespace detail;

void leaky_relu(const ConstTensorView& input, const TensorView& output,
                const LeakyReluOptions& options, const Context& context) {
  Call call("leaky_relu", context, input.device());
  activation(call, kernels::leaky_relu, input, output,
             {{"negative_slope", options.negative_slope}});
}

void leaky_relu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                         const TensorView& grad_input, const LeakyReluOptions& options,
                         const Context& context) {
  Call call("leaky_relu_backward", context, input.device());
  activation_backward(call, kernels::leaky_relu_backward, grad_output, {"input", input}, grad_input,
                      {{"negative_slope", options.negative_slope}});
}

void leaky_relu_backward_from_result(const ConstTensorView& grad_output,
                                     const ConstTensorView& result, const TensorView& grad_input,
                                     const LeakyReluOptions& options, const Context& context) {
  Call call("leaky_relu_backward_from_result", context, result.device());
  if (!(options.negative_slope >= 0)) {
    call.fail(ErrorCode::InvalidArgument,
              "negative_slope must be at least 0 for the result to tell the input's sign, got ",
              options.negative_slope);
  }
  activation_backward(call, kernels::leaky_relu_backward, grad_output, {"result", result},
                      grad_input, {{"negative_slope", options.negative_slope}});
}

}  // namespace halokern
