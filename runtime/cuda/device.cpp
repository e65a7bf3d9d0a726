#include "runtime/cuda/device.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "halokern/context.h"
#include "runtime/core/text.h"
#include "runtime/cpu/thread_pool.h"

namespace halokern {

int cuda_device_count() { return HALOKERN_WITH_CUDA ? detail::cuda::driver().device_count : 0; }

namespace detail::cuda {

namespace {

constexpr int kOldestComputeCapability = 75;

struct Registry {
  std::mutex mutex;
  std::map<int, Handle> primary_contexts;
  std::map<int, DeviceMemory> memories;
  // By id, since a context's address is used again after cudaDeviceReset.
  std::map<unsigned long long, Modules> modules;
};

Registry& registry() {
  static auto* const instance = new Registry;  // calls may come during exit
  return *instance;
}

Handle primary_context(int device, unsigned long long& id) {
  const std::lock_guard lock(registry().mutex);
  Handle& context = registry().primary_contexts[device];
  if (context == nullptr || driver().context_id(context, &id) != 0) {
    driver().check(driver().retain_primary_context(&context, device), "open the device");
    driver().check(driver().context_id(context, &id), "open the device");
  }
  return context;
}

int compute_capability_of(int device) {
  constexpr int kMajor = 75, kMinor = 76;
  const int major = driver().attribute(kMajor, device), minor = driver().attribute(kMinor, device);
  if (10 * major + minor < kOldestComputeCapability) {
    throw Error(ErrorCode::DeviceUnavailable,
                concat(Device::cuda(device), " has compute capability ", major, ".", minor,
                       ", but 7.5 or later is needed"));
  }
  return 10 * major + minor;
}

std::pair<Modules*, DeviceMemory*> state_of(unsigned long long id, int device) {
  thread_local unsigned long long last_id = 0;
  thread_local std::pair<Modules*, DeviceMemory*> last{nullptr, nullptr};
  if (last.first != nullptr && last_id == id) return last;

  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  last = {&all.modules.try_emplace(id, compute_capability_of(device)).first->second,
          &all.memories.try_emplace(device, device).first->second};
  last_id = id;
  return last;
}

// Each replay of a captured copy reads its source again, so the graph comes to own that.
void keep_for_the_graph(Handle stream, std::vector<std::byte> bytes) {
  using Bytes = std::vector<std::byte>;
  constexpr unsigned kNoDestructorSync = 1, kMoveReference = 1;
  constexpr const char* kAction = "give a graph its data";
  const Driver& d = driver();
  int status = 0;
  Handle graph = nullptr, object = nullptr;
  d.check(d.capture_info(stream, &status, nullptr, &graph, nullptr, nullptr), kAction);
  auto kept = std::make_unique<Bytes>(std::move(bytes));
  cpu::stay_loaded();
  d.check(d.create_user_object(
              &object, kept.get(), [](void* held) { delete static_cast<Bytes*>(held); }, 1,
              kNoDestructorSync),
          kAction);
  std::ignore = kept.release();
  d.check(d.retain_user_object(graph, object, 1, kMoveReference), kAction);
}

}  // namespace

int current_device() {
  int device = 0;
  return cuda_device_count() > 0 && driver().current_device(&device) == 0 ? device : 0;
}

Scope::Scope(int device, void* stream) : stream_(stream) {
  if (!HALOKERN_WITH_CUDA)
    throw Error(ErrorCode::NotBuilt, "this build has no CUDA kernels; see HALOKERN_TARGETS");
  const Driver& d = driver();
  if (!d.problem.empty()) throw Error(ErrorCode::DeviceUnavailable, d.problem);
  if (is_forked()) {
    throw Error(ErrorCode::DeviceUnavailable,
                "CUDA had started before this process was forked, and cannot work in it");
  }
  if (device < 0 || device >= d.device_count) {
    throw Error(ErrorCode::DeviceUnavailable,
                concat("there is no ", Device::cuda(device), "; the number of CUDA devices is ",
                       d.device_count));
  }

  Handle context = nullptr;
  int its_device = -1;
  unsigned long long id = 0;
  const bool usable = d.current_context(&context) == 0 && context != nullptr &&
                      d.current_device(&its_device) == 0 && its_device == device &&
                      d.context_id(context, &id) == 0;
  if (!usable) {
    d.check(d.push_context(primary_context(device, id)), "enter the device's context");
    pushed_.active = true;
  }
  std::tie(modules_, memory_) = state_of(id, device);
}

Scope::PushedContext::~PushedContext() {
  Handle popped = nullptr;
  if (active) driver().pop_context(&popped);
}

void Scope::launch(const Launch& launch) const {
  auto [code, blocks, threads, shared_bytes, parameters, parameter_bytes] = launch;
  auto key = [](LaunchKey name) { return reinterpret_cast<void*>(name); };
  std::array<void*, 5> extra = {key(LaunchKey::Parameters), parameters, key(LaunchKey::TheirSize),
                                &parameter_bytes, key(LaunchKey::End)};
  const LaunchAttribute early_start;
  const LaunchConfig config{blocks,  threads,      shared_bytes,
                            stream_, &early_start, modules_->start_early() ? 1U : 0U};
  driver().check(driver().launch(&config, modules_->function_for(code), nullptr, extra.data()),
                 "launch a kernel");
}

void Scope::upload(void* data, std::vector<std::byte> bytes) const {
  const Driver& d = driver();
  const std::byte* from = bytes.data();
  const std::size_t size = bytes.size();
  if (d.is_capturing(stream_)) keep_for_the_graph(stream_, std::move(bytes));
  // The driver takes in so much before it returns. For more, it may wait for the stream.
  constexpr std::size_t kPiece = 64 << 10;
  for (std::size_t done = 0; done < size; done += kPiece) {
    d.check(d.copy_to_device(static_cast<std::byte*>(data) + done, from + done,
                             std::min(kPiece, size - done), stream_),
            "copy to the device");
  }
}

void Scope::read_back(void* host, const void* data, std::size_t bytes) const {
  if (driver().is_capturing(stream_)) {
    throw Error(ErrorCode::InvalidArgument,
                "check_range waits for the stream, so it cannot be captured in a graph");
  }
  driver().check(driver().copy_to_host(host, data, bytes, stream_), "read a result");
  driver().check(driver().synchronize(stream_), "wait for the stream");
}

}  // namespace detail::cuda
}  // namespace halokern
