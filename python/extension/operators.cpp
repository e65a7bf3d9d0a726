#include "operators.h"

#include <algorithm>

#include "exported.h"
#include "range.h"
#include "runtime/operators/activations/list.h"

namespace halokern::torch {
namespace {

Tensor loss_op(const Tensor& input, const Tensor& target, Optional weight, Optional pos_weight,
               bool logits, int64_t reduction, bool widen) {
  const ConstTensorView x = input.view();
  const ConstTensorView t = target.view();
  const DType type = widen ? DType::F32 : t.dtype();
  const Reduction how = reduction_of(reduction);
  Tensor loss =
      how == Reduction::None ? input.empty_like(x, type) : Tensor::empty(type, {}, {}, x.device());
  const TorchContext context(x.device());
  logits ? binary_cross_entropy_with_logits(x, t, loss.mutable_view(),
                                            {how, view_of(weight), view_of(pos_weight)}, context)
         : checked_binary_cross_entropy(x, t, loss.mutable_view(), {how, view_of(weight)}, context);
  return loss;
}

Tensor loss_gradient(const Tensor& g, const Tensor& input, const Tensor& target, Optional weight,
                     Optional pos_weight, bool logits, int64_t reduction, bool of_target) {
  return like(of_target ? target : input, [&](const auto& /*model*/, const auto& out,
                                              const Context& context) {
    if (logits) {
      (of_target ? binary_cross_entropy_with_logits_target_backward
                 : binary_cross_entropy_with_logits_backward)(
          g.view(), input.view(), target.view(), out,
          {reduction_of(reduction), view_of(weight), view_of(pos_weight)}, context);
    } else {
      (of_target ? binary_cross_entropy_target_backward : binary_cross_entropy_backward)(
          g.view(), input.view(), target.view(), out, {reduction_of(reduction), view_of(weight)},
          context);
    }
  });
}

std::vector<Operator> all_operators() {
  std::vector<Operator> all = activation_operators();
  all.insert(
      all.end(),
      {{"bce(Tensor input, Tensor target, Tensor? weight, Tensor? pos_weight, bool logits, int "
        "reduction, bool widen) -> Tensor",
        kEntries<loss_op>},
       {"bce_backward(Tensor grad, Tensor input, Tensor target, Tensor? weight, Tensor? "
        "pos_weight, "
        "bool logits, int reduction, bool of_target) -> Tensor",
        kEntries<loss_gradient>}});
  for (const Operator& resize : resize_operators()) all.push_back(resize);
  for (const Operator& fused : logits_operators()) all.push_back(fused);
  return all;
}

const std::vector<Operator>& operators() {
  static const std::vector<Operator> all = all_operators();
  return all;
}

void register_in(const char* space) {
  Handle definitions = nullptr;
  check(abi().open_definitions(space, "halokern", 0, &definitions), "open a library");
  for (const Operator& op : operators())
    check(abi().define(definitions, op.schema.c_str()), "define an operator");

  for (const char* key : {"CPU", "CUDA"}) {
    Handle kernels = nullptr;
    check(abi().open_kernels(space, key, "halokern", 0, &kernels), "open a library");
    for (const Operator& op : operators()) {
      check(abi().implement(kernels, op.name().c_str(), op.entries.boxed, kAbiVersion),
            "register a kernel");
    }
  }
}

}  // namespace
}  // namespace halokern::torch

// The names of the manifest's activations in turn, and then null.
HALOKERN_EXPORTED const char* halokern_activation(size_t index) {
  using halokern::detail::kActivations;
  return index < kActivations.size() ? kActivations[index].name.data() : nullptr;
}

// The operators' schemas in turn, and then null.
HALOKERN_EXPORTED const char* halokern_schema(size_t index) {
  const auto& all = halokern::torch::operators();
  return index < all.size() ? all[index].schema.c_str() : nullptr;
}

// Defines torch.ops.<space>. Returns null, or what went wrong.
HALOKERN_EXPORTED const char* halokern_register(const char* space) try {
  halokern::torch::register_in(space);
  return nullptr;
} catch (const std::exception& error) {
  static std::string message;
  return (message = error.what()).c_str();
}

// Gives the built-in function shortcut::is_plain, or None if this PyTorch allows no shortcuts.
HALOKERN_EXPORTED PyObject* halokern_open_shortcuts(const halokern::torch::shortcut::Host* host) {
  namespace shortcut = halokern::torch::shortcut;
  static PyMethodDef definition{"is_plain", shortcut::is_plain, kPyFastCall, nullptr};
  return shortcut::open(*host) ? PyCFunction_NewEx(&definition, nullptr, nullptr)
                               : shortcut::new_none();
}

// A built-in function for the named operator, which falls back on `op`.
HALOKERN_EXPORTED PyObject* halokern_shortcut(const char* name, PyObject* op) {
  const auto& all = halokern::torch::operators();
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const auto& each) { return each.name() == name; });
  // Python keeps the definition for as long as it runs.
  auto* definition = new PyMethodDef{"halokern", found->entries.shortcut, kPyFastCall, nullptr};
  return PyCFunction_NewEx(definition, op, nullptr);
}
