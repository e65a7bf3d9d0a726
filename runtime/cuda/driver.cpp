#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include "runtime/core/text.h"

namespace halokern::detail::cuda {
namespace {

constexpr Result kOutOfMemory = 2;

bool forked = false;

std::string describe(const Driver& driver, Result result) {
  const char* text = nullptr;
  driver.error_string(result, &text);
  return concat(text != nullptr ? text : "unknown error", " (CUDA error ", result, ")");
}

Driver load() {
  Driver d{};
  // Machines with only a driver lack the unversioned name.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    d.problem = concat("there is no CUDA driver: ", dlerror());
    return d;
  }
  auto bind = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, name));
    if (function == nullptr)
      d.problem = concat("the CUDA driver lacks ", name, "; CUDA 12 or later is needed");
  };

  Result (*initialise)(unsigned) = nullptr;
  Result (*count_devices)(int*) = nullptr;
  Result (*get_version)(int*) = nullptr;
  bind(get_version, "cuDriverGetVersion");
  bind(initialise, "cuInit");
  bind(count_devices, "cuDeviceGetCount");
  bind(d.error_string, "cuGetErrorString");
  bind(d.device_attribute, "cuDeviceGetAttribute");
  bind(d.retain_primary_context, "cuDevicePrimaryCtxRetain");
  bind(d.current_context, "cuCtxGetCurrent");
  bind(d.current_device, "cuCtxGetDevice");
  bind(d.context_id, "cuCtxGetId");
  bind(d.push_context, "cuCtxPushCurrent_v2");
  bind(d.pop_context, "cuCtxPopCurrent_v2");
  bind(d.load_module, "cuModuleLoadData");
  bind(d.module_function, "cuModuleGetFunction");
  bind(d.launch, "cuLaunchKernelEx");
  bind(d.pointer_attributes, "cuPointerGetAttributes");
  bind(d.pointer_attribute, "cuPointerGetAttribute");
  bind(d.create_pool, "cuMemPoolCreate");
  bind(d.set_pool_attribute, "cuMemPoolSetAttribute");
  bind(d.allocate, "cuMemAllocFromPoolAsync");
  bind(d.free, "cuMemFreeAsync");
  bind(d.allocate_now, "cuMemAlloc_v2");
  bind(d.free_now, "cuMemFree_v2");
  bind(d.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  bind(d.capture_status, "cuStreamIsCapturing");
  bind(d.capture_info, "cuStreamGetCaptureInfo_v2");
  bind(d.create_user_object, "cuUserObjectCreate");
  bind(d.retain_user_object, "cuGraphRetainUserObject");
  bind(d.copy_to_device, "cuMemcpyHtoDAsync_v2");
  bind(d.copy_to_host, "cuMemcpyDtoHAsync_v2");
  bind(d.synchronize, "cuStreamSynchronize");
  if (!d.problem.empty()) return d;

  Result result = initialise(0);
  if (result == 0) result = count_devices(&d.device_count);
  if (result == 0) result = get_version(&d.version);
  if (result != 0) d.problem = concat("the CUDA driver did not start: ", describe(d, result));
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  return d;
}

}  // namespace

void Driver::check(Result result, const char* action) const {
  if (result == 0) return;
  throw Error(result == kOutOfMemory ? ErrorCode::OutOfMemory : ErrorCode::Driver,
              concat("could not ", action, ": ", describe(*this, result)));
}

int Driver::attribute(int which, int device) const {
  int value = 0;
  check(device_attribute(&value, which, device), "query the device");
  return value;
}

bool Driver::is_capturing(Handle stream) const {
  int status = 0;
  return capture_status(stream, &status) == 0 && status != 0;
}

bool is_forked() { return forked; }

const Driver& driver() {
  static const Driver* const loaded = new Driver(load());  // calls may come during exit
  return *loaded;
}

}  // namespace halokern::detail::cuda
