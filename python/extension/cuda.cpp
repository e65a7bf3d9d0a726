#include "cuda.h"

#include <dlfcn.h>

#include <cstring>

#include "exported.h"
#include "runtime/c/boundary.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/driver.h"

namespace halokern::torch {
namespace {

namespace cuda = detail::cuda;

// A cuda::Scope must have opened the driver.
template <class... Arguments>
void call_driver(const char* name, const char* action, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  auto* function = reinterpret_cast<cuda::Result (*)(Arguments...)>(dlsym(library, name));
  cuda::driver().check(function(arguments...), action);
}

}  // namespace

std::byte* allocate_pinned(int device, std::size_t bytes) {
  constexpr unsigned kPortableAndMapped = 3;
  const cuda::Scope scope(device, nullptr);
  const cuda::OutsideCapture outside;
  void* memory = nullptr;
  call_driver("cuMemHostAlloc", "pin host memory", &memory, bytes, kPortableAndMapped);
  return static_cast<std::byte*>(std::memset(memory, 0, bytes));
}

// Fails if the kernels cannot run on this device.
HALOKERN_EXPORTED halokern_status halokern_open_device(int device) {
  return detail::c::guarded("open_device", [&] { const cuda::Scope scope(device, nullptr); });
}

HALOKERN_EXPORTED int halokern_current_device() { return cuda::current_device(); }

// What is enqueued on `then` from now on waits for what `first` has so far.
HALOKERN_EXPORTED halokern_status halokern_order_streams(int device, void* first, void* then) {
  return detail::c::guarded("order_streams", [&] {
    constexpr unsigned kUntimed = 2;
    constexpr const char* kAction = "order two streams";
    const cuda::Scope scope(device, first);
    void* event = nullptr;
    call_driver("cuEventCreate", kAction, &event, kUntimed);
    call_driver("cuEventRecord", kAction, event, first);
    call_driver("cuStreamWaitEvent", kAction, then, event, 0U);
    call_driver("cuEventDestroy_v2", kAction, event);
  });
}

HALOKERN_EXPORTED halokern_status halokern_wait_for_stream(int device, void* stream) {
  return detail::c::guarded("wait_for_stream", [&] {
    const cuda::Scope scope(device, stream);
    cuda::driver().check(cuda::driver().synchronize(stream), "wait for the stream");
  });
}

}  // namespace halokern::torch
