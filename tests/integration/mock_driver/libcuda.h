// A CUDA driver with three devices and no hardware. It runs no kernel, but keeps the books that a
// real one does, and refuses a kernel or a pool outside its context. The third device is too old.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace mock {

struct Context {
  int device;
  std::atomic<unsigned long long> id = 0;  // 0 until it is retained, and after a reset
  std::atomic<int> modules = 0, launches = 0, allocations = 0;
  std::atomic<bool> full = false;
};

// A stream is the address of one of these.
struct Stream {
  std::string work;  // in its order, as "allocate launch free "
};

Context& primary_context(int device);
// Null if this thread has none.
Context* current_context();

// Addresses tell their device, and hold nothing.
inline constexpr int kDeviceBits = 60;
inline char* memory_of(int device) {
  return reinterpret_cast<char*>(static_cast<std::uintptr_t>(device + 1) << kDeviceBits);
}

}  // namespace mock

extern "C" int cuCtxPushCurrent_v2(mock::Context* context);
extern "C" int cuCtxPopCurrent_v2(mock::Context** context);
