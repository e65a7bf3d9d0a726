// The few driver functions that the library uses. They are looked up on first use, so the library
// builds without the CUDA Toolkit and starts without a driver.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace halokern::detail::cuda {

using Result = int;
using Handle = void*;

struct PoolProperties {
  int allocation_type = 1;  // pinned
  int handle_types = 0;
  int location_type = 1;  // a device
  int device = 0;
  unsigned char reserved[72] = {};
};

struct LaunchAttribute {
  int id = 6;  // programmatic stream serialisation
  alignas(8) int is_allowed = 1;
  unsigned char reserved[60] = {};
};

// In the list of a launch's extra options, each but the last is followed by an address.
enum class LaunchKey : std::uintptr_t { End, Parameters, TheirSize };

struct LaunchConfig {
  std::array<unsigned, 3> blocks, threads;
  unsigned shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Driver {
  // Why there is no usable driver; empty if there is one.
  std::string problem;
  int device_count = 0;
  int version = 0;  // 12030 for CUDA 12.3

  Result (*error_string)(Result, const char**);
  Result (*device_attribute)(int*, int attribute, int device);
  Result (*retain_primary_context)(Handle*, int device);
  Result (*current_context)(Handle*);
  Result (*current_device)(int*);
  Result (*context_id)(Handle, unsigned long long*);
  Result (*push_context)(Handle);
  Result (*pop_context)(Handle*);
  Result (*load_module)(Handle*, const void* image);
  Result (*module_function)(Handle*, Handle module, const char* name);
  Result (*launch)(const LaunchConfig*, Handle function, void** parameters, void** extra);
  Result (*pointer_attributes)(unsigned count, const int* attributes, void** values, const void*);
  Result (*pointer_attribute)(void* value, int attribute, const void*);
  Result (*create_pool)(Handle*, const PoolProperties*);
  Result (*set_pool_attribute)(Handle pool, int attribute, void* value);
  Result (*allocate)(void**, std::size_t, Handle pool, Handle stream);
  Result (*free)(void*, Handle stream);
  Result (*allocate_now)(void**, std::size_t);
  Result (*free_now)(void*);
  Result (*exchange_capture_mode)(int*);
  Result (*capture_status)(Handle stream, int*);
  Result (*capture_info)(Handle stream, int* status, unsigned long long* id, Handle* graph,
                         const Handle** dependencies, std::size_t* count);
  Result (*create_user_object)(Handle*, void* data, void (*destroy)(void*), unsigned references,
                               unsigned flags);
  Result (*retain_user_object)(Handle graph, Handle object, unsigned references, unsigned flags);
  Result (*copy_to_device)(void*, const void*, std::size_t, Handle stream);
  Result (*copy_to_host)(void*, const void*, std::size_t, Handle stream);
  Result (*synchronize)(Handle stream);

  // Throws, saying what could not be done.
  void check(Result result, const char* action) const;
  int attribute(int which, int device) const;
  bool is_capturing(Handle stream) const;
};

const Driver& driver();
// Whether this process was forked from one that had started the driver, which then cannot work.
bool is_forked();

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

}  // namespace halokern::detail::cuda
