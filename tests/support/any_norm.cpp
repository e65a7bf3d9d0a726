#include "tests/support/any_norm.h"

#include "runtime/operators/activations/list.h"

namespace halokern::support {
namespace {

GroupNormOptions for_groups(const AnyNorm& o) {
  return {o.num_groups, o.weight, o.bias, o.eps, o.residual, o.activation, o.activation_options};
}

InstanceNormOptions for_instances(const AnyNorm& o) {
  return {o.training, o.running_mean, o.running_var, o.momentum,   o.weight,
          o.bias,     o.eps,          o.residual,    o.activation, o.activation_options};
}

}  // namespace

reference::Norm AnyNorm::reference(DType type, const Dims& shape) const {
  const detail::Activation* known = detail::find_activation(activation);
  detail::OptionValues options = known != nullptr ? known->defaults : detail::OptionValues();
  std::ranges::copy(activation_options, options.begin());
  const bool has_groups = kind == NormKind::Group;
  return {type,
          shape,
          has_groups ? num_groups : shape[1],
          kind == NormKind::Batch,
          !has_groups && !training,
          eps,
          activation,
          options};
}

Dims AnyNorm::statistics_shape(const Dims& shape) const {
  if (kind == NormKind::Batch) return {shape[1], 2};
  return {shape[0], kind == NormKind::Group ? num_groups : shape[1], 2};
}

reference::Values AnyNorm::repeated(const Dims& shape, const reference::Values& mean,
                                    const reference::Values& variance) const {
  reference::Values both;
  for (std::int64_t i = 0; i < shape[1] * (kind == NormKind::Batch ? 1 : shape[0]); ++i)
    both.insert(both.end(), {mean[i % shape[1]], variance[i % shape[1]]});
  return both;
}

void AnyNorm::forward(const ConstTensorView& input, const TensorView& output, Optional statistics,
                      const Context& context) const {
  auto call = [&](auto norm, const auto& options) {
    norm(input, output, statistics, options, context);
  };
  kind == NormKind::Group      ? call(group_norm, for_groups(*this))
  : kind == NormKind::Instance ? call(instance_norm, for_instances(*this))
                               : call(batch_norm, *this);
}

void AnyNorm::backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                       const ConstTensorView& statistics, const TensorView& grad_input,
                       Optional grad_weight, Optional grad_bias, Optional grad_residual,
                       const Context& context) const {
  auto call = [&](auto gradient, const auto& options) {
    gradient(grad_output, input, statistics, grad_input, grad_weight, grad_bias, grad_residual,
             options, context);
  };
  kind == NormKind::Group      ? call(group_norm_backward, for_groups(*this))
  : kind == NormKind::Instance ? call(instance_norm_backward, for_instances(*this))
                               : call(batch_norm_backward, *this);
}

}  // namespace halokern::support
