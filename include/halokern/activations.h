// Activations, in float16, bfloat16, float32 and float64. All tensors of a call have one shape,
// type and device. An output may be exactly one of the inputs, which works in place.
//
// Each has a forward, and a `_backward` that reads the input. Where the input need not be kept:
//   _backward_from_result                reads the forward's output
//   _with_mask and _backward_from_mask   write and read one bit an element, which is the fastest
#pragma once

#include "halokern/context.h"
#include "halokern/mask.h"

namespace halokern {

// x > 0 ? x : negative_slope * x. The gradient from the result needs a slope of at least 0.
struct LeakyReluOptions {
  double negative_slope = 0.01;
};
void leaky_relu(const ConstTensorView& input, const TensorView& output,
                const LeakyReluOptions& options = {}, const Context& context = {});
void leaky_relu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                         const TensorView& grad_input, const LeakyReluOptions& options = {},
                         const Context& context = {});
void leaky_relu_backward_from_result(const ConstTensorView& grad_output,
                                     const ConstTensorView& result, const TensorView& grad_input,
                                     const LeakyReluOptions& options = {},
                                     const Context& context = {});
void leaky_relu_with_mask(const ConstTensorView& input, const TensorView& output,
                          const MaskView& mask, const LeakyReluOptions& options = {},
                          const Context& context = {});
void leaky_relu_backward_from_mask(const ConstTensorView& grad_output, const MaskView& mask,
                                   const TensorView& grad_input,
                                   const LeakyReluOptions& options = {},
                                   const Context& context = {});

// Clamps to [min_val, max_val]. The gradient is 0 at and beyond the bounds; from the result, it
// compares with the bounds as the tensor's type stores them.
struct HardtanhOptions {
  double min_val = -1;
  double max_val = 1;
};
void hardtanh(const ConstTensorView& input, const TensorView& output,
              const HardtanhOptions& options = {}, const Context& context = {});
void hardtanh_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                       const TensorView& grad_input, const HardtanhOptions& options = {},
                       const Context& context = {});
void hardtanh_backward_from_result(const ConstTensorView& grad_output,
                                   const ConstTensorView& result, const TensorView& grad_input,
                                   const HardtanhOptions& options = {},
                                   const Context& context = {});
void hardtanh_with_mask(const ConstTensorView& input, const TensorView& output,
                        const MaskView& mask, const HardtanhOptions& options = {},
                        const Context& context = {});
void hardtanh_backward_from_mask(const ConstTensorView& grad_output, const MaskView& mask,
                                 const TensorView& grad_input, const HardtanhOptions& options = {},
                                 const Context& context = {});

// max(x, 0)
struct ReluOptions {};
void relu(const ConstTensorView& input, const TensorView& output, const ReluOptions& options = {},
          const Context& context = {});
void relu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                   const TensorView& grad_input, const ReluOptions& options = {},
                   const Context& context = {});
void relu_backward_from_result(const ConstTensorView& grad_output, const ConstTensorView& result,
                               const TensorView& grad_input, const ReluOptions& options = {},
                               const Context& context = {});
void relu_with_mask(const ConstTensorView& input, const TensorView& output, const MaskView& mask,
                    const ReluOptions& options = {}, const Context& context = {});
void relu_backward_from_mask(const ConstTensorView& grad_output, const MaskView& mask,
                             const TensorView& grad_input, const ReluOptions& options = {},
                             const Context& context = {});

// Clamps to [0, 6].
struct Relu6Options {};
void relu6(const ConstTensorView& input, const TensorView& output, const Relu6Options& options = {},
           const Context& context = {});
void relu6_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                    const TensorView& grad_input, const Relu6Options& options = {},
                    const Context& context = {});
void relu6_backward_from_result(const ConstTensorView& grad_output, const ConstTensorView& result,
                                const TensorView& grad_input, const Relu6Options& options = {},
                                const Context& context = {});
void relu6_with_mask(const ConstTensorView& input, const TensorView& output, const MaskView& mask,
                     const Relu6Options& options = {}, const Context& context = {});
void relu6_backward_from_mask(const ConstTensorView& grad_output, const MaskView& mask,
                              const TensorView& grad_input, const Relu6Options& options = {},
                              const Context& context = {});

// relu6(x + 3) / 6
struct HardsigmoidOptions {};
void hardsigmoid(const ConstTensorView& input, const TensorView& output,
                 const HardsigmoidOptions& options = {}, const Context& context = {});
void hardsigmoid_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                          const TensorView& grad_input, const HardsigmoidOptions& options = {},
                          const Context& context = {});

// x * hardsigmoid(x)
struct HardswishOptions {};
void hardswish(const ConstTensorView& input, const TensorView& output,
               const HardswishOptions& options = {}, const Context& context = {});
void hardswish_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                        const TensorView& grad_input, const HardswishOptions& options = {},
                        const Context& context = {});

// x > 0 ? x : alpha * (exp(x) - 1). The gradient from the result needs an alpha of at least 0.
struct EluOptions {
  double alpha = 1;
};
void elu(const ConstTensorView& input, const TensorView& output, const EluOptions& options = {},
         const Context& context = {});
void elu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                  const TensorView& grad_input, const EluOptions& options = {},
                  const Context& context = {});
void elu_backward_from_result(const ConstTensorView& grad_output, const ConstTensorView& result,
                              const TensorView& grad_input, const EluOptions& options = {},
                              const Context& context = {});

// 1 / (1 + exp(-x))
struct SigmoidOptions {};
void sigmoid(const ConstTensorView& input, const TensorView& output,
             const SigmoidOptions& options = {}, const Context& context = {});
void sigmoid_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                      const TensorView& grad_input, const SigmoidOptions& options = {},
                      const Context& context = {});
void sigmoid_backward_from_result(const ConstTensorView& grad_output, const ConstTensorView& result,
                                  const TensorView& grad_input, const SigmoidOptions& options = {},
                                  const Context& context = {});

// The hyperbolic tangent.
struct TanhOptions {};
void tanh(const ConstTensorView& input, const TensorView& output, const TanhOptions& options = {},
          const Context& context = {});
void tanh_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                   const TensorView& grad_input, const TanhOptions& options = {},
                   const Context& context = {});
void tanh_backward_from_result(const ConstTensorView& grad_output, const ConstTensorView& result,
                               const TensorView& grad_input, const TanhOptions& options = {},
                               const Context& context = {});

// beta * x > threshold ? x : log(1 + exp(beta * x)) / beta
struct SoftplusOptions {
  double beta = 1;
  double threshold = 20;
};
void softplus(const ConstTensorView& input, const TensorView& output,
              const SoftplusOptions& options = {}, const Context& context = {});
void softplus_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                       const TensorView& grad_input, const SoftplusOptions& options = {},
                       const Context& context = {});

// x * sigmoid(x)
struct SiluOptions {};
void silu(const ConstTensorView& input, const TensorView& output, const SiluOptions& options = {},
          const Context& context = {});
void silu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                   const TensorView& grad_input, const SiluOptions& options = {},
                   const Context& context = {});

// x * (1 + erf(x / sqrt(2))) / 2
struct GeluOptions {};
void gelu(const ConstTensorView& input, const TensorView& output, const GeluOptions& options = {},
          const Context& context = {});
void gelu_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                   const TensorView& grad_input, const GeluOptions& options = {},
                   const Context& context = {});

// x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2, PyTorch's gelu(approximate="tanh").
struct GeluTanhOptions {};
void gelu_tanh(const ConstTensorView& input, const TensorView& output,
               const GeluTanhOptions& options = {}, const Context& context = {});
void gelu_tanh_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                        const TensorView& grad_input, const GeluTanhOptions& options = {},
                        const Context& context = {});

// x * tanh(log(1 + exp(x)))
struct MishOptions {};
void mish(const ConstTensorView& input, const TensorView& output, const MishOptions& options = {},
          const Context& context = {});
void mish_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                   const TensorView& grad_input, const MishOptions& options = {},
                   const Context& context = {});

}  // namespace halokern
