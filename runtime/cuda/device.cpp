#include "runtime/cuda/device.h"

#include <map>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "halokern/context.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/ptx.h"
#include "runtime/text.h"

namespace halokern {

int cuda_device_count() { return HALOKERN_WITH_CUDA ? detail::cuda::driver().device_count : 0; }

namespace detail::cuda {

// What lives and dies with one context.
struct ContextState {
  int compute_capability = 0;
  std::shared_mutex mutex;
  std::unordered_map<const char*, Handle> functions;  // by the address of their PTX
  Handle pool = nullptr;
};

namespace {

constexpr int kOldestComputeCapability = 75;

// A capture in progress forbids calls that might synchronise. Set-up work touches no stream, so
// it may go ahead, and a first call can be captured like any other.
class OutsideCapture {
 public:
  OutsideCapture() { driver().exchange_capture_mode(&mode_); }
  ~OutsideCapture() { driver().exchange_capture_mode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;

 private:
  int mode_ = 2;  // relaxed
};

struct Registry {
  std::mutex mutex;
  std::map<int, Handle> primary_contexts;
  // By id, since a context's address is used again after cudaDeviceReset.
  std::map<unsigned long long, ContextState> states;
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
  int major = 0;
  int minor = 0;
  driver().check(driver().device_attribute(&major, kMajor, device), "query the device");
  driver().check(driver().device_attribute(&minor, kMinor, device), "query the device");
  if (10 * major + minor < kOldestComputeCapability) {
    throw Error(ErrorCode::DeviceUnavailable,
                concat(Device::cuda(device), " has compute capability ", major, ".", minor,
                       ", but 7.5 or later is needed"));
  }
  return 10 * major + minor;
}

ContextState* state_of(unsigned long long id, int device) {
  thread_local std::pair<unsigned long long, ContextState*> last{0, nullptr};
  if (last.second != nullptr && last.first == id) return last.second;

  const std::lock_guard lock(registry().mutex);
  ContextState& state = registry().states[id];
  if (state.compute_capability == 0) state.compute_capability = compute_capability_of(device);
  last = {id, &state};
  return &state;
}

Handle function_for(ContextState& state, const Code& code) {
  {
    const std::shared_lock lock(state.mutex);
    const auto found = state.functions.find(code.ptx);
    if (found != state.functions.end()) return found->second;
  }
  const std::unique_lock lock(state.mutex);
  if (state.functions.count(code.ptx) == 0) {
    const OutsideCapture outside;
    Handle module = nullptr;
    Handle function = nullptr;
    const std::string ptx = ptx_for_card(code.ptx, state.compute_capability);
    driver().check(driver().load_module(&module, ptx.c_str()), "load a kernel");
    driver().check(driver().module_function(&function, module, code.entry), "load a kernel");
    state.functions[code.ptx] = function;
  }
  return state.functions[code.ptx];
}

// The default pool gives its memory back at every synchronisation; ours keeps a little.
Handle pool_for(ContextState& state, int device) {
  const std::unique_lock lock(state.mutex);
  if (state.pool == nullptr) {
    const OutsideCapture outside;
    constexpr int kReleaseThreshold = 4;
    std::uint64_t kept_bytes = 32 << 20;
    PoolProperties properties;
    properties.device = device;
    driver().check(driver().create_pool(&state.pool, &properties), "create a memory pool");
    driver().set_pool_attribute(state.pool, kReleaseThreshold, &kept_bytes);
  }
  return state.pool;
}

}  // namespace

Scope::Scope(int device, void* stream) : device_(device), stream_(stream) {
  if (!HALOKERN_WITH_CUDA)
    throw Error(ErrorCode::NotBuilt, "this build has no CUDA kernels; see HALOKERN_TARGETS");
  const Driver& d = driver();
  if (!d.problem.empty()) throw Error(ErrorCode::DeviceUnavailable, d.problem);
  if (device < 0 || device >= d.device_count) {
    throw Error(ErrorCode::DeviceUnavailable,
                concat("there is no ", Device::cuda(device), "; the number of CUDA devices is ",
                       d.device_count));
  }

  Handle context = nullptr;
  int current_device = -1;
  unsigned long long id = 0;
  const bool usable = d.current_context(&context) == 0 && context != nullptr &&
                      d.current_device(&current_device) == 0 && current_device == device &&
                      d.context_id(context, &id) == 0;
  if (!usable) {
    d.check(d.push_context(primary_context(device, id)), "enter the device's context");
    pushed_.active = true;
  }
  state_ = state_of(id, device);
}

Scope::PushedContext::~PushedContext() {
  Handle popped = nullptr;
  if (active) driver().pop_context(&popped);
}

int Scope::compute_capability() const { return state_->compute_capability; }

bool Scope::capturing() const {
  int status = 0;
  return driver().capture_status(stream_, &status) == 0 && status != 0;
}

bool Scope::can_reach(const void* pointer) const {
  constexpr std::array kAttributes = {2, 8, 9};  // memory type, is managed, device
  constexpr int kUnknown = 0, kPinnedHost = 1;
  int type = kUnknown;
  int managed = 0;
  int owner = -1;
  std::array<void*, 3> values = {&type, &managed, &owner};
  driver().pointer_attributes(3, kAttributes.data(), values.data(), pointer);
  // Memory that a graph allocates does not exist until the graph runs.
  if (type == kUnknown) return capturing();
  return type == kPinnedHost || managed != 0 || owner == device_;
}

void Scope::load(const Code& code) const { function_for(*state_, code); }

void Scope::launch(const Launch& launch) const {
  const auto& [code, blocks, threads, shared_bytes, parameters] = launch;
  driver().check(
      driver().launch(function_for(*state_, code), blocks[0], blocks[1], blocks[2], threads[0],
                      threads[1], threads[2], shared_bytes, stream_, parameters, nullptr),
      "launch a kernel");
}

void* Scope::allocate(std::size_t bytes) const {
  void* memory = nullptr;
  driver().check(driver().allocate(&memory, bytes, pool_for(*state_, device_), stream_),
                 "allocate scratch memory");
  return memory;
}

void Scope::free(void* memory) const noexcept { driver().free(memory, stream_); }

void Scope::read_back(void* host, const void* data, std::size_t bytes) const {
  if (capturing()) {
    throw Error(ErrorCode::InvalidArgument,
                "check_range waits for the stream, so it cannot be captured in a graph");
  }
  driver().check(driver().copy_to_host(host, data, bytes, stream_), "read a result");
  driver().check(driver().synchronize(stream_), "wait for the stream");
}

}  // namespace detail::cuda
}  // namespace halokern
