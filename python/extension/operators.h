// What the operators of PyTorch's dispatcher are made of. The build writes them from operators/,
// and halokern/_torch/ops/ has their autograd.
#pragma once

#include <map>
#include <numeric>
#include <string>

#include "boxing.h"
#include "results.h"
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

const std::vector<Operator>& operators();
// All that each operator may launch.
std::map<std::string_view, std::vector<const detail::Kernel*>> kernels_by_operator();

using Optional = const std::optional<Tensor>&;
using Integers = const std::vector<int64_t>&;
using Reals = const std::vector<double>&;

inline Operand view_of(const Tensor& tensor) { return {tensor.view(), tensor}; }
inline std::optional<ConstTensorView> view_of(Optional tensor) {
  return tensor ? std::optional(tensor->view()) : std::nullopt;
}

inline std::optional<TensorView> mutable_view_of(Optional tensor) {
  return tensor ? std::optional(tensor->mutable_view()) : std::nullopt;
}

template <class Item, class T>
std::vector<Item> list_of(const std::vector<T>& values) {
  std::vector<Item> items(values.size());
  for (size_t i = 0; i < values.size(); ++i) items[i] = static_cast<Item>(values[i]);
  return items;
}

inline MaskView as_mask(const ConstTensorView& bytes, const ConstTensorView& like) {
  if (bytes.dtype() != DType::U8 || bytes.strides() != Dims{1})
    throw Error(ErrorCode::InvalidArgument, "the mask must be the one that the forward returned");
  return {const_cast<void*>(bytes.data()),
          static_cast<size_t>(bytes.element_count()),
          {nullptr, like.dtype(), like.shape(), like.strides(), bytes.device()}};
}

// A call that is past a limit must say so, and not fail to allocate. So a large one is rehearsed.
inline bool is_large(const Dims& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>()) >= 1 << 27;
}

// Allocates the results, and calls run(results..., context).
template <bool HasLimits, class Run, class... Results>
Tensors<sizeof...(Results)> produce(Device device, const Run& run, const Results&... results) {
  if (DryRun dry_run; HasLimits && (is_large(results.shape) || ...))
    run(TensorView(nullptr, results.type, results.shape, device)..., {.dry_run = &dry_run});
  Tensors<sizeof...(Results)> tensors = {
      results.model != nullptr
          ? results.model->tensor.empty_like(*results.model, results.type)
          : Tensor::empty(results.type, results.shape, results.strides, device)...};
  std::apply([&](const auto&... each) { run(each.mutable_view()..., TorchContext(device)); },
             tensors);
  return tensors;
}

}  // namespace halokern::torch
