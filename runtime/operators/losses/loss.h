// What both losses share: checks, the trace line and the launches.
#pragma once

#include "halokern/losses.h"
#include "runtime/core/call.h"
#include "runtime/planning/pointwise/arguments.h"

namespace halokern::detail {

struct Loss {
  Operand input, target, weight;
  std::optional<Operand> pos_weight;  // set if the formula has one, whether it is given or not
  Reduction reduction;
  const PointwiseKernel* range_check = nullptr;  // set if it was asked for
};

void loss_forward(Call& call, const PointwiseKernel& unreduced, const PointwiseKernel& summed,
                  const Loss& loss, const TensorView& result);

// `gradient` is of the operand `of`.
void loss_backward(Call& call, const PointwiseKernel& kernel, const Loss& loss,
                   const ConstTensorView& grad_output, const Operand& gradient, const Operand& of);

}  // namespace halokern::detail
