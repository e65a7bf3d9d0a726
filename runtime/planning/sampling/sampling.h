// A sampling whose arguments have been checked.
#pragma once

#include "halokern/sampling.h"
#include "runtime/core/call.h"

namespace halokern::detail {

struct Sampling {
  int axes() const { return input.rank() - 2; }

  const ConstTensorView& input;
  const ConstTensorView& positions;  // a grid, or an affine matrix
  bool is_affine;
  GridSampleOptions options;
};

// Throws if an image is too large for the kernels. `output` may be its gradient.
void check_limits(const Call& call, const Sampling& sampling, const Operand& output,
                  std::initializer_list<Operand> others);

void run_sampling(Call& call, const Sampling& sampling, const ConstTensorView& output);
void run_sampling_backward(Call& call, const Sampling& sampling, const ConstTensorView& grad_output,
                           const Operand& grad_input, const Operand& grad_positions);

}  // namespace halokern::detail
