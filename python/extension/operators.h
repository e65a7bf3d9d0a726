// The operators as PyTorch's dispatcher sees them. Their autograd is in halokern/_operators.py.
#pragma once

#include <string>

#include "boxing.h"
#include "shortcut.h"

namespace halokern::torch {

// The two ways into one function.
struct Entries {
  BoxedKernel boxed;
  PyFastFunction shortcut;
};
template <auto Function>
inline constexpr Entries kEntries = {boxed<Function>, shortcut::call<Function>};

struct Operator {
  std::string name() const { return schema.substr(0, schema.find('(')); }

  std::string schema;
  Entries entries;
};

std::vector<Operator> activation_operators();
std::vector<Operator> resize_operators();
std::vector<Operator> logits_operators();

using std::int64_t;
using Optional = const std::optional<Tensor>&;
using Integers = const std::vector<int64_t>&;
using Reals = const std::vector<double>&;

// PyTorch numbers its reductions none, mean, sum.
inline Reduction reduction_of(int64_t code) {
  return std::array{Reduction::None, Reduction::Mean, Reduction::Sum}.at(code);
}

template <class Options>
void set_modes_and_window(Options& options, Integers modes, Reals starts, Reals stops) {
  for (const int64_t mode : modes) options.modes.push_back(static_cast<InterpolationMode>(mode));
  for (size_t axis = 0; axis < starts.size(); ++axis)
    options.window.push_back({starts[axis], stops.at(axis)});
}

// The plan of a resize's result, which is channels-last if its source is.
inline TensorView plan_resized(const ConstTensorView& source, const Dims& shape, DType type) {
  const int64_t channels = source.rank() >= 3 ? source.shape()[1] : 1;
  const bool channels_last =
      channels > 1 && source.strides()[1] == 1 && source.strides()[source.rank() - 1] >= channels;
  return {nullptr, type, shape,
          channels_last ? channels_last_strides(shape) : contiguous_strides(shape),
          source.device()};
}

// A call that is past a limit must say so, and not fail to allocate. So a large one is rehearsed.
template <class Run, class... Plans>
void rehearse(Run run, const Plans&... plans) {
  constexpr int64_t kLarge = 1 << 27;
  if (((plans.element_count() < kLarge) && ...)) return;
  DryRun dry_run;
  Context context;
  context.dry_run = &dry_run;
  run(plans..., context);
}

inline Tensor allocate(const TensorView& plan) {
  return Tensor::empty(plan.dtype(), plan.shape(), plan.strides(), plan.device());
}

// These allocate results as their plans say, which are views of no memory, and then call
// run(results..., context).
template <class Run>
Tensor produce(const TensorView& plan, Run run) {
  rehearse(run, plan);
  Tensor result = allocate(plan);
  run(result.mutable_view(), TorchContext(plan.device()));
  return result;
}
template <class Run>
std::pair<Tensor, Tensor> produce(const TensorView& first, const TensorView& second, Run run) {
  rehearse(run, first, second);
  std::pair results(allocate(first), allocate(second));
  run(results.first.mutable_view(), results.second.mutable_view(), TorchContext(first.device()));
  return results;
}

inline std::optional<ConstTensorView> view_of(Optional tensor) {
  return tensor ? std::optional(tensor->view()) : std::nullopt;
}

// Calls run(view of `model`, a new tensor like it, context), and returns the new tensor.
template <class Run>
Tensor like(const Tensor& model, Run run) {
  const ConstTensorView view = model.view();
  Tensor output = model.empty_like(view);
  run(view, output.mutable_view(), TorchContext(view.device()));
  return output;
}

}  // namespace halokern::torch
