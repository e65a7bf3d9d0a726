// Runs a norm whose arguments are checked, and whose input has elements.
//
//   forward    the moments of the pieces, the statistics of the groups, and the map
//   backward   the sums of the pieces, the slopes of the groups, and the map
#pragma once

#include "runtime/planning/norms/passes.h"

namespace halokern::detail {

// It is fused if the build has that form, and otherwise applied in place by these functions.
struct NormActivation {
  std::string_view name;
  Options options;
  std::function<void(const TensorView& x)> apply;
  std::function<void(const ConstTensorView& grad_output, const TensorView& x)> apply_gradient;
};

// An absent tensor has no view.
struct Norm {
  Operand input, weight, bias, residual, running_mean, running_var;
  Grouping grouping;
  bool is_frozen;  // it takes the running statistics for the input's
  double eps, momentum;
  NormActivation activation;
};

struct NormGradients {
  Operand input, weight, bias, residual;
};

void run_norm(Call& call, const Norm& norm, const Operand& output, const Operand& statistics);
void run_norm_backward(Call& call, const Norm& norm, const Operand& grad_output,
                       const Operand& statistics, const NormGradients& gradients);

}  // namespace halokern::detail
