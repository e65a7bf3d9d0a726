// The kernels that one context has loaded.
#pragma once

#include <shared_mutex>
#include <unordered_map>

#include "runtime/core/kernel.h"
#include "runtime/cuda/driver.h"

namespace halokern::detail::cuda {

struct Code {
  const char* deflated_ptx;
  const char* entry;
  const MachineCode* machine_code = nullptr;
};

class Modules {
 public:
  explicit Modules(int compute_capability);

  int compute_capability() const { return compute_capability_; }
  // Whether its kernels may start before the one ahead of them has ended; see ptx.h.
  bool start_early() const { return start_early_; }
  // Loads it the first time, which may wait for the context's running kernels.
  Handle function_for(const Code& code);

 private:
  Handle load(const Code& code) const;

  int compute_capability_;
  bool as_the_oldest_, start_early_;
  std::shared_mutex mutex_;
  std::unordered_map<const char*, Handle> functions_;  // by the address of their PTX
};

}  // namespace halokern::detail::cuda
