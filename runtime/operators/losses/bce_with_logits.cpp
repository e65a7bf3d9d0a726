#include "kernels/losses.h"
#include "runtime/operators/losses/loss.h"

namespace halokern {

using namespace detail;

namespace {

Loss loss_of(const ConstTensorView& input, const ConstTensorView& target,
             const BceWithLogitsOptions& options) {
  return {{"input", input},
          {"target", target},
          {"weight", options.weight},
          Operand("pos_weight", options.pos_weight),
          options.reduction};
}

}  // namespace

void binary_cross_entropy_with_logits(const ConstTensorView& input, const ConstTensorView& target,
                                      const TensorView& loss, const BceWithLogitsOptions& options,
                                      const Context& context) {
  Call call("binary_cross_entropy_with_logits", context, input.device());
  loss_forward(call, kernels::bce_logits, kernels::bce_logits_sum, loss_of(input, target, options),
               loss);
}

void binary_cross_entropy_with_logits_backward(
    const ConstTensorView& grad_output, const ConstTensorView& input, const ConstTensorView& target,
    const TensorView& grad_input, const BceWithLogitsOptions& options, const Context& context) {
  Call call("binary_cross_entropy_with_logits_backward", context, input.device());
  loss_backward(call, kernels::bce_logits_backward, loss_of(input, target, options), grad_output,
                {"grad_input", grad_input}, {"input", input});
}

void binary_cross_entropy_with_logits_target_backward(
    const ConstTensorView& grad_output, const ConstTensorView& input, const ConstTensorView& target,
    const TensorView& grad_target, const BceWithLogitsOptions& options, const Context& context) {
  Call call("binary_cross_entropy_with_logits_target_backward", context, input.device());
  loss_backward(call, kernels::bce_logits_target_backward, loss_of(input, target, options),
                grad_output, {"grad_target", grad_target}, {"target", target});
}

}  // namespace halokern
