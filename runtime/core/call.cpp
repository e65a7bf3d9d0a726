#include "runtime/core/call.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/core/checks.h"
#include "runtime/core/overlap.h"
#include "runtime/cpu/hardware.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/cpu/workspace.h"

namespace halokern::detail {
namespace {

constexpr size_t kScratchAlignment = 16;

// A dry run may plan for a better CPU than this one.
Target best_target_for(Device device, const Overrides* overrides, bool is_dry_run) {
  if (device.type == DeviceType::Cuda) return Target::cuda;
  const Target best = cpu::best_target();
  const Target wanted = overrides != nullptr ? overrides->best_cpu_target.value_or(best) : best;
  return is_dry_run ? wanted : std::min(best, wanted);
}

}  // namespace

Call::Call(const char* name, const Context& context, Device device)
    : name_(name),
      context_(context),
      device_(device),
      overrides_(ScopedOverrides::current()),
      best_target_(best_target_for(device, overrides_, is_dry_run())) {
  if (Trace::enabled() && !is_dry_run()) trace_ = std::make_unique<Trace>(name, device);
}

Call::~Call() {
  if (own_scratch_ != nullptr) cuda_ ? cuda_->free(own_scratch_) : std::free(own_scratch_);
}

void Call::begin(std::initializer_list<Operand> inputs, std::initializer_list<Operand> outputs,
                 bool in_place) {
  if (context_.threads < 0) {
    fail(ErrorCode::InvalidArgument, "context.threads must not be negative, got ",
         context_.threads);
  }
  bool writes = false;
  for (const auto& operands : {inputs, outputs}) {
    for (const Operand& operand : operands) check_memory(operand);
  }
  for (const Operand& output : outputs) writes |= output && output->element_count() > 0;
  check_overlap(*this, inputs, outputs, in_place, /*has_addresses=*/!is_dry_run());
  if (on_cuda() && writes) enter_device(inputs, outputs);
}

void Call::enter_device(std::initializer_list<Operand> inputs,
                        std::initializer_list<Operand> outputs) {
  if (overrides_ != nullptr) compute_capability_ = overrides_->compute_capability.value_or(0);
  // Scratch sizes can be planned on a machine with no GPU.
  if (is_dry_run() && !context_.dry_run->load_kernels && cuda_device_count() == 0) return;
  named([&] { cuda_.emplace(device_.index, context_.stream); });
  if (compute_capability_ == 0) compute_capability_ = cuda_->compute_capability();
  for (const auto& operands : {inputs, outputs}) {
    for (const Operand& operand : operands) check_reach(operand);
  }
}

void Call::admit(const Operand& input, const Operand& output) const {
  check_memory(input);
  if (!is_dry_run() && overlap(*output.view, *input.view))
    fail(ErrorCode::Overlap, output.name, " overlaps ", input.name);
  if (cuda_) check_reach(input);
}

void Call::check_memory(const Operand& operand) const {
  if (!operand) return;
  check_device(*this, operand, device_);
  if (is_dry_run()) return;
  check_pointer(*this, operand);
  check_outside_scratch(*this, operand, context_.scratch);
}

void Call::check_reach(const Operand& operand) const {
  if (is_dry_run() || trusts_pointers() || !operand || operand->element_count() == 0) return;
  if (!cuda_->can_reach(operand->data())) {
    fail(ErrorCode::DeviceMismatch, operand.name, " is declared on ", device_,
         ", but its pointer is not to memory of that device");
  }
}

// A table lists the tuned variants of a cell before its default.
const Variant* Call::find_on(Target target, const Need& need, const Form& form, bool tuned) const {
  auto serves = [&](const Variant& v) {
    return v.target == target && v.types == need.types && v.form == form;
  };
  if (overrides_ != nullptr && tuned) {
    if (overrides_->rival_kernel == need.kernel.name && serves(*overrides_->rival))
      return overrides_->rival;
    tuned = !overrides_->ignores_tuning;
  }

  const Variant* for_any_shapes = nullptr;
  for (const Variant& variant : need.kernel) {
    if (!serves(variant)) continue;
    if (!variant.tuned) return for_any_shapes != nullptr ? for_any_shapes : &variant;
    if (!tuned || variant.compute_capability != compute_capability_) continue;
    if (variant.shapes == need.shapes) return &variant;
    if (variant.shapes == "any") for_any_shapes = &variant;
  }
  return nullptr;
}

const Variant& Call::require(const Need& need, const Form& form) const {
  const Variant* variant = find(need, form);
  if (variant == nullptr) fail_as_not_built(need.types[0]);
  return *variant;
}

void Call::fail_as_not_built(DType type) const {
  fail(ErrorCode::NotBuilt, "this build has no ", type, " kernel for ", device_,
       "; see HALOKERN_TYPES and HALOKERN_TARGETS");
}

void Call::might_need(size_t bytes) const {
  if (is_dry_run())
    context_.dry_run->scratch_bytes = std::max(context_.dry_run->scratch_bytes, bytes);
}

std::byte* Call::scratch(size_t bytes) {
  might_need(bytes);
  if (is_dry_run() || bytes == 0) return nullptr;

  void* memory = context_.scratch.data;
  if (memory != nullptr && context_.scratch.bytes < bytes) {
    fail(ErrorCode::ScratchTooSmall, "the call needs ", bytes, " bytes of scratch memory, got ",
         context_.scratch.bytes);
  }
  if (memory == nullptr && !context_.allocate) {
    memory = own_scratch_ =
        cuda_ ? named([&] { return cuda_->allocate(bytes); }) : std::malloc(bytes);
  } else {
    if (memory == nullptr) memory = context_.allocate(bytes);
    if (memory != nullptr && cuda_ && !trusts_pointers() && !cuda_->can_reach(memory)) {
      fail(ErrorCode::DeviceMismatch, "the scratch memory is not on ", device_);
    }
  }
  if (memory == nullptr)
    fail(ErrorCode::OutOfMemory, "could not allocate ", bytes, " bytes of scratch memory");
  if (reinterpret_cast<std::uintptr_t>(memory) % kScratchAlignment != 0) {
    fail(ErrorCode::InvalidArgument, "the scratch memory must be aligned to ", kScratchAlignment,
         " bytes");
  }
  return static_cast<std::byte*>(memory);
}

void Call::plan_traffic(std::int64_t prefetchable, std::int64_t streamable) {
  if (on_cuda()) return;
  const bool is_forced = overrides_ != nullptr && overrides_->traffic;
  traffic_ = is_forced ? *overrides_->traffic
                       : cpu::traffic_for(prefetchable, streamable, context_.threads);
}

void Call::announce(const Launch& what) {
  if (overrides_ != nullptr && overrides_->on_launch) overrides_->on_launch(what);
  if (trace_) trace_->add_kernel(what.variant);
}

void Call::run(const Variant& variant, Addresses& addresses) const {
  const Call* self = this;
  addresses[0] = reinterpret_cast<const void*>(&self);
  variant.function(const_cast<void**>(addresses.data()));
}

void Call::launch(const Launch& what, Addresses& addresses) {
  announce(what);
  // A CUDA kernel's host code touches no tensor, so a dry run can use it to find the module.
  if (is_dry_run() && !(on_cuda() && context_.dry_run->load_kernels)) return;
  machine_code_ = what.variant.machine_code;
  run(what.variant, addresses);
  if (deferred_) named([&] { std::rethrow_exception(deferred_); });
}

void Call::run_tasks(int count, const std::function<void(int)>& task) {
  auto guarded = [&](int index) {
    try {
      task(index);
    } catch (...) {
      defer_current_exception();
    }
    cpu::trim_workspaces();
  };
  parallel_for(count, std::ref(guarded));
  if (deferred_) named([&] { std::rethrow_exception(deferred_); });
}

void Call::upload(void* data, std::vector<std::byte> bytes) const {
  if (!is_dry_run()) named([&] { cuda_->upload(data, std::move(bytes)); });
}

void Call::load(const Variant& variant) {
  if (!cuda_) enter_device({}, {});
  if (variant.tuned && variant.compute_capability != compute_capability_) return;
  machine_code_ = variant.machine_code;
  variant.load(this);
  if (deferred_) named([&] { std::rethrow_exception(deferred_); });
}

void Call::read_back(void* host, const void* data, size_t bytes) {
  if (cuda_) {
    named([&] { cuda_->read_back(host, data, bytes); });
  } else {
    std::memcpy(host, data, bytes);
  }
}

int Call::threads() const {
  if (useful_threads_ <= 1) return 1;
  const int allowed = context_.threads > 0 ? context_.threads : cpu::allowed_cores();
  return static_cast<int>(std::min<std::int64_t>(useful_threads_, allowed));
}

void Call::parallel_for(int count, const std::function<void(int)>& task) const {
  std::int64_t threads = std::min<std::int64_t>(count, useful_threads_);
  if (context_.threads > 0) threads = std::min<std::int64_t>(threads, context_.threads);
  if (threads <= 1) {
    for (int i = 0; i < count; ++i) task(i);
  } else if (context_.parallel_for) {
    context_.parallel_for(count, task);
  } else {
    if (context_.threads == 0) threads = std::min<std::int64_t>(threads, cpu::allowed_cores());
    cpu::run_on_pool(count, static_cast<int>(threads), task);
  }
}

void Call::load_on_cuda(const char* deflated_ptx, const char* entry) const {
  cuda_->load({deflated_ptx, entry, machine_code_});
}

void Call::launch_on_cuda(cuda::Launch launch) const {
  launch.code.machine_code = machine_code_;
  is_dry_run() ? cuda_->load(launch.code) : cuda_->launch(launch);
}

void Call::defer_current_exception() noexcept {
  if (!deferring_.exchange(true)) deferred_ = std::current_exception();
}

}  // namespace halokern::detail
