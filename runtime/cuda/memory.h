// The memory of one device: which pointers its kernels can use, and scratch from a pool.
#pragma once

#include <mutex>

#include "runtime/cuda/driver.h"

namespace halokern::detail::cuda {

// A pool belongs to its device, and outlives every context. So there is one of these a device, for
// as long as the process lives. Its functions need a context of that device to be current.
class DeviceMemory {
 public:
  explicit DeviceMemory(int device);

  bool can_reach(const void* pointer, Handle stream) const;
  // In stream order. On a device without pools, freeing waits for the stream.
  void* allocate(std::size_t bytes, Handle stream);
  void free(void* memory, Handle stream) const noexcept;

 private:
  Handle pool();

  int device_;
  bool has_pools_, reaches_pageable_memory_;
  std::mutex mutex_;
  Handle pool_ = nullptr;
};

}  // namespace halokern::detail::cuda
