// The three norms behind one signature, for the tests and the benchmark.
#pragma once

#include "halokern/norms.h"
#include "tests/reference/norms.h"

namespace halokern::support {

enum class NormKind { Group, Instance, Batch };

// Its `training` is an instance norm's use_input_stats too.
struct AnyNorm : BatchNormOptions {
  using Optional = const std::optional<TensorView>&;

  // With no tensors yet.
  reference::Norm reference(DType type, const Dims& shape) const;
  Dims statistics_shape(const Dims& shape) const;
  // The statistics of a frozen call.
  reference::Values repeated(const Dims& shape, const reference::Values& mean,
                             const reference::Values& variance) const;

  void forward(const ConstTensorView& input, const TensorView& output, Optional statistics = {},
               const Context& context = {}) const;
  void backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                const ConstTensorView& statistics, const TensorView& grad_input,
                Optional grad_weight = {}, Optional grad_bias = {}, Optional grad_residual = {},
                const Context& context = {}) const;

  NormKind kind = NormKind::Batch;
  std::int64_t num_groups = 1;
};

}  // namespace halokern::support
