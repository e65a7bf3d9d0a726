// The randomised leaky ReLU. The rules of activations.h hold here too.
#pragma once

#include <cstdint>
#include <optional>

#include "halokern/context.h"
#include "halokern/mask.h"

namespace halokern {

// The noise is a pure function of (seed, offset, first_index + the element's row-major index), and
// the same on every device. Add 1 to `offset` for each call.
struct RReluOptions {
  double lower = 1.0 / 8;
  double upper = 1.0 / 3;
  bool training = false;
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;
  // Lets a shard of a batch draw what the whole batch would.
  std::uint64_t first_index = 0;
  // Two int64 words on the tensors' device, read in place of `seed` and `offset` when the kernel
  // runs, so that each replay of a CUDA graph can draw new noise.
  std::optional<ConstTensorView> state = {};
};

// output = input * noise. In training, the noise is uniform between the bounds where input <= 0,
// and 1 elsewhere. In evaluation the slope is the mean of the bounds, and `noise` is optional.
void rrelu(const ConstTensorView& input, const TensorView& output,
           const std::optional<TensorView>& noise = {}, const RReluOptions& options = {},
           const Context& context = {});

// Training reads only `noise`, and evaluation only `input`.
void rrelu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                    const std::optional<ConstTensorView>& noise, const TensorView& grad_input,
                    const RReluOptions& options = {}, const Context& context = {});

// For a forward that ran in place. In evaluation, the mean of the bounds must not be negative.
void rrelu_backward_from_result(const ConstTensorView& grad_output, const ConstTensorView& result,
                                const std::optional<ConstTensorView>& noise,
                                const TensorView& grad_input, const RReluOptions& options = {},
                                const Context& context = {});

// These two store no noise. The backward draws it again, so it needs the options of its forward,
// and `state` must still hold the same words.
void rrelu_with_mask(const ConstTensorView& input, const TensorView& output, const MaskView& mask,
                     const RReluOptions& options = {}, const Context& context = {});
void rrelu_backward_from_mask(const ConstTensorView& grad_output, const MaskView& mask,
                              const TensorView& grad_input, const RReluOptions& options = {},
                              const Context& context = {});

}  // namespace halokern
