// Calls grid_sample or warp_affine, as a reference describes it.
#pragma once

#include "tests/reference/sampling.h"

namespace halokern::support {

inline WarpAffineOptions affine_options(const GridSampleOptions& o) {
  return {o.mode, o.padding_mode, o.align_corners};
}

inline void sample(const reference::Sampling& s, const ConstTensorView& input,
                   const ConstTensorView& positions, const TensorView& output,
                   const Context& context = {}) {
  s.is_affine ? warp_affine(input, positions, output, affine_options(s.options), context)
              : grid_sample(input, positions, output, s.options, context);
}

inline void sample_backward(const reference::Sampling& s, const ConstTensorView& grad_output,
                            const ConstTensorView& input, const ConstTensorView& positions,
                            const std::optional<TensorView>& of_input,
                            const std::optional<TensorView>& of_positions,
                            const Context& context = {}) {
  s.is_affine ? warp_affine_backward(grad_output, input, positions, of_input, of_positions,
                                     affine_options(s.options), context)
              : grid_sample_backward(grad_output, input, positions, of_input, of_positions,
                                     s.options, context);
}

}  // namespace halokern::support
