// adaptive_avg_pool and its gradient.
#include "halokern/pooling.h"

#include "halokern/interpolate.h"

namespace halokern {

void adaptive_avg_pool(const ConstTensorView& input, const TensorView& output,
                       const AdaptiveAvgPoolOptions& /*options*/, const Context& context) {
  interpolate(input, output, {InterpolationMode::Area}, context);
}

void adaptive_avg_pool_backward(const ConstTensorView& grad_output, const TensorView& grad_input,
                                const AdaptiveAvgPoolOptions& /*options*/, const Context& context) {
  interpolate_backward(grad_output, grad_input, {InterpolationMode::Area}, context);
}

}  // namespace halokern
