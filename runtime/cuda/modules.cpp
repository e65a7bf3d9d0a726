#include "runtime/cuda/modules.h"

#include <cstdlib>
#include <mutex>

#include "runtime/cuda/inflate.h"
#include "runtime/cuda/ptx.h"

namespace halokern::detail::cuda {
namespace {

// A card runs the code of its own major version, up to its own minor one.
const MachineCode* best_for(int card, const MachineCode* list) {
  const MachineCode* best = nullptr;
  for (const MachineCode* code = list; code != nullptr && code->image != nullptr; ++code) {
    const int made_for = code->compute_capability;
    if (made_for / 10 != card / 10 || made_for > card) continue;
    if (best == nullptr || made_for > best->compute_capability) best = code;
  }
  return best;
}

bool wants_the_oldest() {
  const char* cap = std::getenv("HALOKERN_CUDA_TARGET");
  return cap != nullptr && std::string_view(cap) == "sm_75";
}

// Before it, a graph cannot capture an early start.
constexpr int kFirstDriverToStartEarly = 12030;

}  // namespace

Modules::Modules(int compute_capability)
    : compute_capability_(compute_capability),
      as_the_oldest_(wants_the_oldest()),
      start_early_(!as_the_oldest_ && compute_capability >= kFirstCardToStartEarly &&
                   driver().version >= kFirstDriverToStartEarly) {}

Handle Modules::load(const Code& code) const {
  const MachineCode* assembled =
      as_the_oldest_ ? nullptr : best_for(compute_capability_, code.machine_code);

  const OutsideCapture outside;
  Handle module = nullptr;
  // A driver that is older than the assembler refuses its code, and can still compile the PTX.
  if (assembled == nullptr || driver().load_module(&module, assembled->image) != 0) {
    const std::string ptx =
        ptx_for_card(inflate(code.deflated_ptx), as_the_oldest_ ? 75 : compute_capability_);
    driver().check(driver().load_module(&module, ptx.c_str()), "load a kernel");
  }
  Handle function = nullptr;
  driver().check(driver().module_function(&function, module, code.entry), "load a kernel");
  return function;
}

Handle Modules::function_for(const Code& code) {
  {
    const std::shared_lock lock(mutex_);
    const auto found = functions_.find(code.deflated_ptx);
    if (found != functions_.end()) return found->second;
  }
  const std::unique_lock lock(mutex_);
  if (functions_.count(code.deflated_ptx) == 0) functions_.emplace(code.deflated_ptx, load(code));
  return functions_.at(code.deflated_ptx);
}

}  // namespace halokern::detail::cuda
