// What the activations share: checks, the trace line and the launch.
#pragma once

#include "runtime/call.h"

namespace halokern::detail {

// The scalars of a formula, by the names of their options. There are at most two.
struct Parameter {
  const char* name;
  double value;
};
using Parameters = std::initializer_list<Parameter>;

void activation(Call& call, const Kernel& kernel, const ConstTensorView& input,
                const TensorView& output, Parameters parameters);

// `saved` is what the gradient branches on: the input, the result or the noise.
void activation_backward(Call& call, const Kernel& kernel, const ConstTensorView& grad_output,
                         const Operand& saved, const TensorView& grad_input, Parameters parameters);

}  // namespace halokern::detail
