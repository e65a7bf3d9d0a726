// The CUDA side of a call. All of it can be captured in a graph, but for read_back.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "runtime/cuda/memory.h"
#include "runtime/cuda/modules.h"

namespace halokern::detail::cuda {

struct Launch {
  Code code;
  std::array<unsigned, 3> blocks, threads;
  unsigned shared_bytes;
  void* parameters;  // as one struct
  std::size_t parameter_bytes;
};

// That of the calling thread's context, or 0 if it has none.
int current_device();

// Makes a context of the device current: the caller's if it is one, else the primary context.
// Afterwards the thread's context is as it was.
class Scope {
 public:
  Scope(int device, void* stream);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  int compute_capability() const { return modules_->compute_capability(); }
  bool can_reach(const void* pointer) const { return memory_->can_reach(pointer, stream_); }

  void load(const Code& code) const { modules_->function_for(code); }
  void launch(const Launch& launch) const;

  void* allocate(std::size_t bytes) const { return memory_->allocate(bytes, stream_); }
  void free(void* memory) const noexcept { memory_->free(memory, stream_); }
  void upload(void* data, std::vector<std::byte> bytes) const;
  void read_back(void* host, const void* data, std::size_t bytes) const;

 private:
  struct PushedContext {
    ~PushedContext();
    bool active = false;
  };

  void* stream_;
  PushedContext pushed_;
  Modules* modules_ = nullptr;
  DeviceMemory* memory_ = nullptr;
};

}  // namespace halokern::detail::cuda
