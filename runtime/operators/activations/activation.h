// What the activations share: checks, the trace line and the launch. The build writes their public
// functions from operators/activations.py, as one call each to these.
#pragma once

#include "halokern/mask.h"
#include "kernels/activations.h"
#include "runtime/planning/pointwise/map.h"

namespace halokern::detail {

struct Formula {
  const PointwiseKernel& kernel;
  Options options;
  const RandomStream* random = nullptr;
};

void activation(Call& call, const Formula& formula, const ConstTensorView& input,
                const TensorView& output);
void activation_with_mask(Call& call, const Formula& formula, const ConstTensorView& input,
                          const TensorView& output, const MaskView& mask);

// `saved_name` is for a gradient that reads the noise or the result in place of the input.
void activation_backward(Call& call, const Formula& formula, const ConstTensorView& grad_output,
                         const ConstTensorView& saved, const TensorView& grad_input,
                         const char* saved_name = "input");
// A negative option would fold two inputs onto one result, and is refused.
void activation_backward_from_result(Call& call, const Formula& formula,
                                     const ConstTensorView& grad_output,
                                     const ConstTensorView& result, const TensorView& grad_input);
// For options that are bounds, which the result holds as its type stores them.
void activation_backward_from_clamped_result(Call& call, Formula formula,
                                             const ConstTensorView& grad_output,
                                             const ConstTensorView& result,
                                             const TensorView& grad_input);
void activation_backward_from_mask(Call& call, const Formula& formula,
                                   const ConstTensorView& grad_output, const MaskView& mask,
                                   const TensorView& grad_input);

}  // namespace halokern::detail
