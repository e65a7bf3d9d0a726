#include "tests/platform/mock_driver/libcuda.h"

#include <array>
#include <vector>

#include "runtime/cuda/driver.h"

using mock::Context;
using mock::Stream;

namespace {

constexpr int kSuccess = 0, kInvalidValue = 1, kOutOfMemory = 2, kInvalidImage = 200,
              kNotSupported = 801, kInvalidContext = 201, kInvalidHandle = 400;

thread_local std::vector<Context*> stack;
std::atomic<unsigned long long> last_id = 0;

template <class T, class Value>
int give(T* result, Value value) {
  *result = value;
  return kSuccess;
}

void enqueue(Stream* stream, const char* work) {
  if (stream != nullptr) stream->work += work;
}

// Modules and functions are the id of their context.
template <class Step>
int in_context(Step step) {
  return stack.empty() || stack.back()->id == 0 ? kInvalidContext : step(*stack.back());
}

}  // namespace

Context& mock::primary_context(int device) {
  static std::array<Context, 5> contexts = {{{0}, {1}, {2}, {3}, {4}}};
  return contexts.at(device);
}

Context* mock::current_context() { return stack.empty() ? nullptr : stack.back(); }

extern "C" {

int cuInit(unsigned /*flags*/) { return kSuccess; }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuDeviceGetCount(int* count) { return give(count, 5); }
int cuGetErrorString(int error, const char** text) {
  return give(text, error == kOutOfMemory ? "out of memory" : "invalid");
}
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  constexpr int kMajor = 75, kMinor = 76, kPageableMemoryAccess = 88, kMemoryPools = 115;
  const int capability = std::array{90, 86, 70, 90, 90}.at(device);
  if (attribute == kMemoryPools) return give(value, device != 3);
  if (attribute == kPageableMemoryAccess) return give(value, device == 4);
  return give(value, attribute == kMajor   ? capability / 10
                     : attribute == kMinor ? capability % 10
                                           : 0);
}

int cuDevicePrimaryCtxRetain(Context** context, int device) {
  unsigned long long none = 0;
  mock::primary_context(device).id.compare_exchange_strong(none, ++last_id);
  return give(context, &mock::primary_context(device));
}
int cuCtxGetCurrent(Context** context) { return give(context, mock::current_context()); }
int cuCtxGetDevice(int* device) {
  return stack.empty() ? kInvalidContext : give(device, stack.back()->device);
}
int cuCtxGetId(Context* context, unsigned long long* id) {
  return context->id == 0 ? kInvalidContext : give(id, context->id.load());
}
int cuCtxPushCurrent_v2(Context* context) {
  stack.push_back(context);
  return kSuccess;
}
int cuCtxPopCurrent_v2(Context** context) {
  *context = stack.back();
  stack.pop_back();
  return kSuccess;
}

int cuModuleLoadData(std::uintptr_t* module, const char* image) {
  return in_context([&](Context& context) {
    const bool is_assembled = std::string_view(image).starts_with(mock::kElf);
    if (is_assembled && context.refuses_machine_code) return kInvalidImage;
    context.assembled_for = is_assembled ? image[mock::kElf.size()] : 0;
    context.waits = std::string_view(image).find("griddepcontrol.wait") != std::string_view::npos;
    ++context.modules;
    return give(module, context.id.load());
  });
}
int cuModuleGetFunction(std::uintptr_t* function, std::uintptr_t module) {
  return give(function, module);
}
int cuLaunchKernelEx(const halokern::detail::cuda::LaunchConfig* config, std::uintptr_t function) {
  enqueue(static_cast<Stream*>(config->stream), "launch ");
  return in_context([&](Context& context) {
    ++context.launches;
    context.started_early = config->attribute_count > 0;
    return function == context.id ? kSuccess : kInvalidHandle;
  });
}

int cuPointerGetAttributes(unsigned /*count*/, const int* /*which*/, int** values,
                           std::uintptr_t address) {
  constexpr int kDeviceMemory = 2;
  const int device = static_cast<int>(address >> mock::kDeviceBits) - 1;
  *values[0] = device >= 0 ? kDeviceMemory : 0;
  return give(values[2], device);
}
int cuPointerGetAttribute(void** mapped, int /*which*/, void* address) {
  return stack.back()->reaches_peers ? give(mapped, address) : kInvalidValue;
}
int cuMemPoolCreate(Context** pool, const halokern::detail::cuda::PoolProperties* properties) {
  if (properties->device == 3) return kNotSupported;
  ++mock::primary_context(properties->device).pools;
  return give(pool, &mock::primary_context(properties->device));
}
int cuMemAllocFromPoolAsync(char** memory, std::size_t /*bytes*/, Context* pool, Stream* stream) {
  if (pool->device != mock::current_context()->device) return kInvalidHandle;
  if (pool->full) return kOutOfMemory;
  ++mock::current_context()->allocations;
  enqueue(stream, "allocate ");
  return give(memory, mock::memory_of(pool->device) + (1 << 30));
}
int cuMemFreeAsync(char* /*memory*/, Stream* stream) {
  enqueue(stream, "free ");
  return in_context(
      [](Context& context) { return --context.allocations >= 0 ? kSuccess : kInvalidHandle; });
}

int cuMemAlloc_v2(char** memory, std::size_t /*bytes*/) {
  ++stack.back()->allocations;
  return give(memory, mock::memory_of(stack.back()->device) + (1 << 30));
}
int cuMemFree_v2(char* memory) { return cuMemFreeAsync(memory, nullptr); }

int cuStreamIsCapturing(Stream* stream, int* status) {
  return give(status, stream != nullptr && stream->is_capturing);
}
int cuMemPoolSetAttribute() { return kSuccess; }
int cuThreadExchangeStreamCaptureMode() { return kSuccess; }
int cuStreamGetCaptureInfo_v2() { return kSuccess; }
int cuUserObjectCreate() { return kNotSupported; }
int cuGraphRetainUserObject() { return kSuccess; }
int cuMemcpyHtoDAsync_v2(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/,
                         Stream* stream) {
  enqueue(stream, "copy ");
  return kSuccess;
}
int cuMemcpyDtoHAsync_v2() { return kSuccess; }
int cuStreamSynchronize(Stream* stream) {
  enqueue(stream, "wait ");
  return kSuccess;
}

}  // extern "C"
