#include "operators.h"

#include <algorithm>

#include "exported.h"

namespace halokern::torch {
namespace {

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

HALOKERN_EXPORTED halokern_status halokern_take_status() {
  return std::exchange(halokern::torch::last_status, HALOKERN_OK);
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
