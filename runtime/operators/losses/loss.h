// What both losses share: checks, the trace line and the launches. The build writes their public
// functions from operators/losses.py, as one call each to these.
#pragma once

#include "halokern/losses.h"
#include "kernels/losses.h"
#include "runtime/core/call.h"

namespace halokern::detail {

struct Loss {
  Operand input, target, weight;
  std::optional<Operand> pos_weight;  // set if the formula has one, whether it is given or not
  Reduction reduction;
  const PointwiseKernel* range_check = nullptr;  // set if it was asked for
};

inline Loss loss_of(const ConstTensorView& input, const ConstTensorView& target,
                    const BceOptions& o) {
  const PointwiseKernel* check = o.check_range ? &kernels::bce_out_of_range : nullptr;
  return {{"input", input}, {"target", target}, {"weight", o.weight}, {}, o.reduction, check};
}
inline Loss loss_of(const ConstTensorView& input, const ConstTensorView& target,
                    const BceWithLogitsOptions& o) {
  const Operand pos_weight("pos_weight", o.pos_weight);
  return {{"input", input}, {"target", target}, {"weight", o.weight}, pos_weight, o.reduction};
}

void loss_forward(Call& call, const PointwiseKernel& unreduced, const PointwiseKernel& summed,
                  const Loss& loss, const TensorView& result);

// `gradient` is of the operand `of`.
void loss_backward(Call& call, const PointwiseKernel& kernel, const Loss& loss,
                   const ConstTensorView& grad_output, const Operand& gradient, const Operand& of);

}  // namespace halokern::detail
