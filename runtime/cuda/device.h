// The CUDA side of a call. Nothing here synchronises but read_back, and all else can be captured.
#pragma once

#include <array>
#include <cstddef>

namespace halokern::detail::cuda {

struct Code {
  const char* ptx;
  const char* entry;
};

struct Launch {
  Code code;
  std::array<unsigned, 3> blocks, threads;
  unsigned shared_bytes;
  void** parameters;
};

struct ContextState;

// Makes a context of the device current: the caller's if it is one, else the primary context.
// Afterwards the thread's context is as it was.
class Scope {
 public:
  Scope(int device, void* stream);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  int compute_capability() const;
  bool can_reach(const void* pointer) const;

  void load(const Code& code) const;
  void launch(const Launch& launch) const;

  // In stream order.
  void* allocate(std::size_t bytes) const;
  void free(void* memory) const noexcept;
  void read_back(void* host, const void* data, std::size_t bytes) const;

 private:
  struct PushedContext {
    ~PushedContext();
    bool active = false;
  };

  bool capturing() const;

  int device_;
  void* stream_;
  PushedContext pushed_;
  ContextState* state_ = nullptr;
};

}  // namespace halokern::detail::cuda
