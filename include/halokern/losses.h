// Binary cross entropy, in float16, bfloat16, float32 and float64.
//
// The input and the target have one shape. The loss and its gradient `grad_output` have that shape
// too, or rank 0 when reduced. Weights have the target's type, and broadcast from the right.
// With a 16-bit input the loss may be float32, and then the target may be as well.
#pragma once

#include <optional>

#include "halokern/context.h"
#include "halokern/tensor.h"

namespace halokern {

enum class Reduction { None, Sum, Mean };

struct BceOptions {
  Reduction reduction = Reduction::Mean;
  std::optional<ConstTensorView> weight = {};
  // An input or target outside [0, 1] gives NaN. With this set it throws instead, at the price of
  // a second pass and, on CUDA, of waiting for the stream.
  bool check_range = false;
};

// Of probabilities. Each logarithm is clamped at -100.
void binary_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                          const TensorView& loss, const BceOptions& options = {},
                          const Context& context = {});

void binary_cross_entropy_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                                   const ConstTensorView& target, const TensorView& grad_input,
                                   const BceOptions& options = {}, const Context& context = {});

void binary_cross_entropy_target_backward(
    const ConstTensorView& grad_output, const ConstTensorView& input, const ConstTensorView& target,
    const TensorView& grad_target, const BceOptions& options = {}, const Context& context = {});

struct BceWithLogitsOptions {
  Reduction reduction = Reduction::Mean;
  std::optional<ConstTensorView> weight = {};
  std::optional<ConstTensorView> pos_weight = {};  // scales the term of the positive class
};

// Of logits. It is stable for any size of logit, infinite ones too.
void binary_cross_entropy_with_logits(const ConstTensorView& input, const ConstTensorView& target,
                                      const TensorView& loss,
                                      const BceWithLogitsOptions& options = {},
                                      const Context& context = {});

void binary_cross_entropy_with_logits_backward(const ConstTensorView& grad_output,
                                               const ConstTensorView& input,
                                               const ConstTensorView& target,
                                               const TensorView& grad_input,
                                               const BceWithLogitsOptions& options = {},
                                               const Context& context = {});

void binary_cross_entropy_with_logits_target_backward(const ConstTensorView& grad_output,
                                                      const ConstTensorView& input,
                                                      const ConstTensorView& target,
                                                      const TensorView& grad_target,
                                                      const BceWithLogitsOptions& options = {},
                                                      const Context& context = {});

}  // namespace halokern
