// Makes an error of a label or a probability that is out of range, where C++ gives only NaN.
//
// Each loss leaves a witness: one number, which is NaN if there was such a value. On the CPU it is
// read at once. On CUDA it lies in host memory, and a later loss reads it, so nothing waits.
#pragma once

#include <halokern/halokern.h>

#include <functional>

namespace halokern::torch {

void checked_binary_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                                  const TensorView& loss, const BceOptions& options,
                                  const Context& context);

// `loss` is the forward of one that takes these labels.
void with_checked_labels(const ConstTensorView& logits, const ConstTensorView& labels,
                         std::int64_t ignore_index, const Context& context,
                         const std::function<void()>& loss);

}  // namespace halokern::torch
