// Lets the tests, the tuner and the bindings steer and watch dispatch, on their own thread.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "runtime/core/kernel.h"
#include "runtime/cpu/traffic.h"

namespace halokern::detail {

struct Launch {
  const Kernel& kernel;
  const Variant& variant;
  std::string_view shapes;  // the class of the call, whatever the variant was tuned for
};

// What one plan of resample/plans.h made of a call.
struct Verdict {
  std::string_view plan;
  bool applies, is_taken;
  std::span<const double> work;  // a count for each term of the cost model, if it applies
};

struct Overrides {
  std::optional<Target> best_cpu_target;
  std::optional<cpu::Traffic> traffic;
  // The card whose tuned variants a CUDA call takes, in place of its own.
  std::optional<int> compute_capability;
  bool ignores_tuning = false, ignores_vnni = false;
  // For a framework that knows where its tensors are. Asking the driver takes microseconds.
  bool trusts_pointers = false;
  // For a binding that cannot wait for check_range. A loss on labels writes one number of its type
  // there, which is NaN if a label is out of range.
  void* range_witness = nullptr;
  // Takes the place of that kernel's variants of the same form, types and target.
  std::string_view rival_kernel;
  const Variant* rival = nullptr;
  std::string_view plan;           // is taken wherever it applies
  bool scatters = false;           // in every pass of by_axis that can
  std::optional<bool> transposes;  // in expand and shrink, where a CPU has both ways
  std::function<void(const Launch&)> on_launch;
  std::function<void(const Verdict&)> on_verdict;  // for every plan
};

class ScopedOverrides {
 public:
  explicit ScopedOverrides(Overrides overrides);
  ~ScopedOverrides();
  ScopedOverrides(const ScopedOverrides&) = delete;
  ScopedOverrides& operator=(const ScopedOverrides&) = delete;

  // The innermost on this thread, or null.
  static const Overrides* current();

 private:
  Overrides overrides_;
  const Overrides* outer_;
};

}  // namespace halokern::detail
