#include "runtime/cuda/memory.h"

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>

#include "halokern/error.h"

namespace halokern::detail::cuda {
namespace {

constexpr int kPageableMemoryAccess = 88, kMemoryPoolsSupported = 115;

// Whether the host can read there. Nothing if a sandbox forbids asking.
std::optional<bool> is_host_memory(const void* pointer) {
  char byte = 0;
  const iovec to{&byte, 1}, from{const_cast<void*>(pointer), 1};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1) return true;
  return errno == EFAULT ? std::optional(false) : std::nullopt;
}

}  // namespace

DeviceMemory::DeviceMemory(int device)
    : device_(device),
      has_pools_(driver().attribute(kMemoryPoolsSupported, device) != 0),
      reaches_pageable_memory_(driver().attribute(kPageableMemoryAccess, device) != 0) {}

bool DeviceMemory::can_reach(const void* pointer, Handle stream) const {
  constexpr std::array kAttributes = {2, 8, 9};  // memory type, is managed, device
  constexpr int kUnknown = 0, kPinnedHost = 1, kAddressInThisContext = 3;
  int type = kUnknown, managed = 0, owner = -1;
  std::array<void*, 3> values = {&type, &managed, &owner};
  driver().pointer_attributes(3, kAttributes.data(), values.data(), pointer);

  // This is the host's pageable memory, or a graph's, which does not exist until the graph runs.
  if (type == kUnknown) {
    const std::optional<bool> on_host = is_host_memory(pointer);
    return (on_host.value_or(true) && reaches_pageable_memory_) ||
           (!on_host.value_or(false) && driver().is_capturing(stream));
  }
  if (type == kPinnedHost || managed != 0 || owner == device_) return true;
  // Another device's memory has an address here once peer access is enabled.
  const void* address = nullptr;
  return driver().pointer_attribute(reinterpret_cast<void*>(&address), kAddressInThisContext,
                                    pointer) == 0 &&
         address == pointer;
}

// The default pool gives its memory back at every synchronisation; ours keeps a little.
Handle DeviceMemory::pool() {
  const std::lock_guard lock(mutex_);
  if (pool_ == nullptr) {
    const OutsideCapture outside;
    constexpr int kReleaseThreshold = 4;
    std::uint64_t kept_bytes = 32 << 20;
    PoolProperties properties;
    properties.device = device_;
    driver().check(driver().create_pool(&pool_, &properties), "create a memory pool");
    driver().set_pool_attribute(pool_, kReleaseThreshold, &kept_bytes);
  }
  return pool_;
}

void* DeviceMemory::allocate(std::size_t bytes, Handle stream) {
  if (!has_pools_ && driver().is_capturing(stream)) {
    throw Error(ErrorCode::InvalidArgument,
                "this device has no memory pools, so a captured call needs the context's scratch");
  }
  void* memory = nullptr;
  driver().check(has_pools_ ? driver().allocate(&memory, bytes, pool(), stream)
                            : driver().allocate_now(&memory, bytes),
                 "allocate scratch memory");
  return memory;
}

void DeviceMemory::free(void* memory, Handle stream) const noexcept {
  if (has_pools_) {
    driver().free(memory, stream);
  } else {
    driver().synchronize(stream);
    driver().free_now(memory);
  }
}

}  // namespace halokern::detail::cuda
