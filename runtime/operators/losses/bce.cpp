#include "kernels/losses.h"
#include "runtime/operators/losses/loss.h"

namespace halokern {

using namespace detail;

namespace {

Loss loss_of(const ConstTensorView& input, const ConstTensorView& target,
             const BceOptions& options) {
  return {{"input", input},           {"target", target},
          {"weight", options.weight}, std::nullopt,
          options.reduction,          options.check_range ? &kernels::bce_out_of_range : nullptr};
}

}  // namespace

void binary_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                          const TensorView& loss, const BceOptions& options,
                          const Context& context) {
  Call call("binary_cross_entropy", context, input.device());
  loss_forward(call, kernels::bce, kernels::bce_sum, loss_of(input, target, options), loss);
}

void binary_cross_entropy_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                                   const ConstTensorView& target, const TensorView& grad_input,
                                   const BceOptions& options, const Context& context) {
  Call call("binary_cross_entropy_backward", context, input.device());
  loss_backward(call, kernels::bce_backward, loss_of(input, target, options), grad_output,
                {"grad_input", grad_input}, {"input", input});
}

void binary_cross_entropy_target_backward(const ConstTensorView& grad_output,
                                          const ConstTensorView& input,
                                          const ConstTensorView& target,
                                          const TensorView& grad_target, const BceOptions& options,
                                          const Context& context) {
  Call call("binary_cross_entropy_target_backward", context, input.device());
  loss_backward(call, kernels::bce_target_backward, loss_of(input, target, options), grad_output,
                {"grad_target", grad_target}, {"target", target});
}

}  // namespace halokern
