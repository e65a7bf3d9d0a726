// Activations, in float16, bfloat16, float32 and float64. All tensors of a call have one shape,
// type and device. An output may be exactly one of the inputs, which works in place.
#pragma once

#include <cstdint>
#include <optional>

#include "halokern/context.h"
#include "halokern/tensor.h"

namespace halokern {

struct LeakyReluOptions {
  double negative_slope = 0.01;
};

// output = input > 0 ? input : negative_slope * input
void leaky_relu(const ConstTensorView& input, const TensorView& output,
                const LeakyReluOptions& options = {}, const Context& context = {});

void leaky_relu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                         const TensorView& grad_input, const LeakyReluOptions& options = {},
                         const Context& context = {});

// For a forward that ran in place. The slope must not be negative.
void leaky_relu_backward_from_result(const ConstTensorView& grad_output,
                                     const ConstTensorView& result, const TensorView& grad_input,
                                     const LeakyReluOptions& options = {},
                                     const Context& context = {});

struct HardtanhOptions {
  double min_val = -1;
  double max_val = 1;
};

// Clamps to [min_val, max_val]. NaN stays NaN.
void hardtanh(const ConstTensorView& input, const TensorView& output,
              const HardtanhOptions& options = {}, const Context& context = {});

// The gradient is 0 at and beyond the bounds.
void hardtanh_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                       const TensorView& grad_input, const HardtanhOptions& options = {},
                       const Context& context = {});

// For a forward that ran in place. It compares with the bounds as the tensor's type stores them.
void hardtanh_backward_from_result(const ConstTensorView& grad_output,
                                   const ConstTensorView& result, const TensorView& grad_input,
                                   const HardtanhOptions& options = {},
                                   const Context& context = {});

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

}  // namespace halokern
