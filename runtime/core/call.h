// One call of an operator: its errors, its choice of kernels, its scratch memory and its launches.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>

#include "halokern/context.h"
#include "runtime/core/arguments.h"
#include "runtime/core/overrides.h"
#include "runtime/core/text.h"
#include "runtime/core/trace.h"
#include "runtime/cpu/traffic.h"
#include "runtime/cuda/device.h"

namespace halokern::detail {

// A tensor argument and its name in the API. An optional one that is absent has no view.
struct Operand {
  Operand(const char* name, const ConstTensorView& view) : name(name), view(&view) {}
  template <class View>
  Operand(const char* name, const std::optional<View>& view)
      : name(name), view(view ? &*view : nullptr) {}

  const ConstTensorView* operator->() const { return view; }
  explicit operator bool() const { return view != nullptr; }

  const char* name;
  const ConstTensorView* view;
};

// What a kernel is wanted for.
struct Need {
  const Kernel& kernel;
  Types types;
  std::string_view shapes = "any";
};

// The classes of shapes that the manifest calls "bytes".
inline std::string_view class_of_bytes(std::int64_t bytes) {
  return bytes < (1 << 20) ? "small" : bytes < (32 << 20) ? "medium" : "large";
}

// The size of a CPU task, given that of the units that it is made of.
inline int units_per_task(const Knobs& knobs, std::int64_t unit) {
  return static_cast<int>(
      std::max<std::int64_t>(1, knobs.task_size / std::max<std::int64_t>(unit, 1)));
}

class Call {
 public:
  Call(const char* name, const Context& context, Device device);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  template <class... Parts>
  [[noreturn]] void fail(ErrorCode code, const Parts&... parts) const {
    throw Error(code, concat(name_, ": ", parts...));
  }

  // Checks devices, pointers and overlap, and then enters the device. An output may be exactly one
  // of the inputs if `in_place`.
  void begin(std::initializer_list<Operand> inputs, std::initializer_list<Operand> outputs,
             bool in_place);

  // The same checks for one more input, of a list.
  void admit(const Operand& input, const Operand& output) const;

  // The best variant of this form that `accepts`, or null.
  template <class Predicate>
  const Variant* find(const Need& need, const Form& form, Predicate accepts) const {
    for (Target target = best_target_;;
         target = static_cast<Target>(static_cast<int>(target) - 1)) {
      for (const bool tuned : {true, false}) {
        const Variant* variant = find_on(target, need, form, tuned);
        if (variant != nullptr && accepts(*variant)) return variant;
        if (variant == nullptr) break;
      }
      if (target == Target::baseline || target == Target::cuda) return nullptr;
    }
  }
  Target best_target() const { return best_target_; }
  const Variant* find(const Need& need, const Form& form) const {
    return find(need, form, [](const Variant&) { return true; });
  }
  // For the most general form, which any build of the type and device has.
  const Variant& require(const Need& need, const Form& form) const;
  [[noreturn]] void fail_as_not_built(DType type) const;

  // A call takes its scratch memory in one piece, before its first launch. Null in a dry run.
  std::byte* scratch(size_t bytes);
  // Tells a dry run what this call would need with other alignments.
  void might_need(size_t bytes) const;

  // Small tensors stay on the calling thread.
  void share_work(std::int64_t elements, const Knobs& knobs) {
    useful_threads_ = elements / knobs.task_size;
  }
  void share_tasks(int count) { useful_threads_ = count; }
  // For the launches that follow; see cpu::traffic_for.
  void plan_traffic(std::int64_t prefetchable, std::int64_t streamable);
  // `shapes` is the class of the call.
  template <class Struct>
  void launch(const KernelOf<Struct>& kernel, const Variant& variant, std::string_view shapes,
              const typename KernelOf<Struct>::Arguments& arguments) {
    Addresses addresses;
    variant.bind(&arguments, addresses);
    launch({kernel, variant, shapes}, addresses);
  }
  void launch(const Launch& what, Addresses& addresses);
  // For a wrapper that shares out the CPU's work itself: it announces each variant once, and its
  // tasks then run them. A task may throw.
  void announce(const Launch& what);
  int threads() const;
  void run_tasks(int count, const std::function<void(int)>& task);
  template <class Struct>
  void run(const KernelOf<Struct>& /*kernel*/, const Variant& variant,
           const typename KernelOf<Struct>::Arguments& arguments) const {
    Addresses addresses;
    variant.bind(&arguments, addresses);
    run(variant, addresses);
  }
  // Copies to the call's CUDA device, in the stream's order and without waiting for it.
  void upload(void* data, std::vector<std::byte> bytes) const;
  // Loads a CUDA variant, unless it is tuned for another card.
  void load(const Variant& variant);
  // Waits for the call's work so far, and copies out of its device.
  void read_back(void* host, const void* data, size_t bytes);

  const Context& context() const { return context_; }
  bool on_cuda() const { return device_.type == DeviceType::Cuda; }
  bool is_dry_run() const { return context_.dry_run != nullptr; }
  // Null unless tracing is on.
  Trace* trace() { return trace_.get(); }
  // Null unless a test, the tuner or a binding has set some.
  const Overrides* overrides() const { return overrides_; }
  void* range_witness() const {
    return overrides_ != nullptr ? overrides_->range_witness : nullptr;
  }

  // For the hooks of generated code, which cannot be unwound through.
  void parallel_for(int count, const std::function<void(int)>& task) const;
  cpu::Traffic traffic() const { return traffic_; }
  void load_on_cuda(const char* deflated_ptx, const char* entry) const;
  void launch_on_cuda(cuda::Launch launch) const;
  void defer_current_exception() noexcept;

 private:
  const Variant* find_on(Target target, const Need& need, const Form& form, bool tuned) const;
  void run(const Variant& variant, Addresses& addresses) const;
  void check_memory(const Operand& operand) const;
  void check_reach(const Operand& operand) const;
  bool trusts_pointers() const { return overrides_ != nullptr && overrides_->trusts_pointers; }
  void enter_device(std::initializer_list<Operand> inputs, std::initializer_list<Operand> outputs);
  // Adds the operator's name to the errors of the layers below.
  template <class Step>
  auto named(Step step) const {
    try {
      return step();
    } catch (const Error& error) {
      fail(error.code(), error.what());
    }
  }

  const char* name_;
  const Context& context_;
  Device device_;
  const Overrides* overrides_;
  Target best_target_;
  int compute_capability_ = 0;
  std::int64_t useful_threads_ = 1;
  cpu::Traffic traffic_ = cpu::Traffic::Cached;
  std::optional<cuda::Scope> cuda_;
  const MachineCode* machine_code_ = nullptr;  // of the variant that is running
  void* own_scratch_ = nullptr;
  std::atomic<bool> deferring_ = false;
  std::exception_ptr deferred_;
  std::unique_ptr<Trace> trace_;
};

}  // namespace halokern::detail
