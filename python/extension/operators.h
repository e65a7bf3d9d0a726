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

using std::int64_t;
using Optional = const std::optional<Tensor>&;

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
