// A CUDA driver with five devices and no hardware. It runs no kernel, but keeps the books that a
// real one does, and refuses a kernel or a pool outside its context.
// Device 2 is too old, 3 has no memory pools, and 4 can reach the host's pageable memory.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace mock {

struct Context {
  int device;
  std::atomic<unsigned long long> id = 0;  // 0 until it is retained, and after a reset
  std::atomic<int> modules = 0, launches = 0, allocations = 0;
  std::atomic<int> pools = 0, assembled_for = 0;  // the latter of the last module; 0 for PTX
  std::atomic<bool> waits = false, started_early = false;  // its last PTX, and its last launch
  std::atomic<bool> full = false, reaches_peers = false, refuses_machine_code = false;
};

// A stream is the address of one of these.
struct Stream {
  std::string work;  // in its order, as "allocate launch free "
  bool is_capturing = false;
};

Context& primary_context(int device);
// Null if this thread has none.
Context* current_context();

// Machine code is an ELF file. The tests' own have the number of their architecture after this.
inline constexpr std::string_view kElf =
    "\x7f"
    "ELF";

// Addresses tell their device, and hold nothing.
inline constexpr int kDeviceBits = 60;
inline char* memory_of(int device) {
  return reinterpret_cast<char*>(static_cast<std::uintptr_t>(device + 1) << kDeviceBits);
}

}  // namespace mock

extern "C" int cuCtxPushCurrent_v2(mock::Context* context);
extern "C" int cuCtxPopCurrent_v2(mock::Context** context);
