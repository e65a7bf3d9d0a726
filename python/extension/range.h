// Makes an error of a label or a probability that is out of range, where C++ gives only NaN.
//
// Each loss leaves a witness: one number, which is NaN if there was such a value. On the CPU it is
// read at once. On CUDA it lies in host memory, and a later loss reads it, so nothing waits.
#pragma once

#include <halokern/halokern.h>

namespace halokern::torch::checked {

// Each stands in for its namesake, wherever the options have `check_range`.
void binary_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                          const TensorView& loss, const BceOptions& options,
                          const Context& context);
void cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                   const TensorView& loss, const std::optional<TensorView>& record,
                   const CrossEntropyOptions& options, const Context& context);
void interpolate_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                               const TensorView& loss, const TensorView& record,
                               const InterpolateCrossEntropyOptions& options,
                               const Context& context);
void interpolate_overlap(const ConstTensorView& input, const ConstTensorView& target,
                         const TensorView& sums, const InterpolateOverlapOptions& options,
                         const Context& context);

}  // namespace halokern::torch::checked
