// Memory on either device, for the tests and the benchmark. Failures throw std::runtime_error.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "halokern/tensor.h"

namespace halokern::support {

// Whether there is a GPU, and the CUDA Toolkit was there to build these helpers with.
bool have_gpu();
std::string hardware_name(Device device);

class Memory {
 public:
  // Sanitizers cannot see into generated code, so CPU memory lies between two pages that fault.
  // It touches the first of them, or with `at_end` the second.
  Memory(Device device, size_t bytes, bool at_end = false);

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  void write(size_t offset, const void* from, size_t bytes) const;
  // Waits for all work on the device.
  void read(size_t offset, void* to, size_t bytes) const;
  void fill(std::byte value) const;
  // Fills the rest with copies of the first `period` bytes.
  void repeat(size_t period) const;

 private:
  Device device_;
  std::shared_ptr<void> owner_;
  std::byte* data_ = nullptr;
  size_t size_;
};

// A stream of its own, with the work that `enqueue` put on it captured as a graph.
class Graph {
 public:
  explicit Graph(const std::function<void(void* stream)>& enqueue);
  // Waits for the work, and returns the seconds that it took on the device.
  double replay() const;

 private:
  std::shared_ptr<void> stream_, executable_, start_, stop_;
};

namespace gpu {
std::shared_ptr<void> allocate(size_t bytes);
void copy(void* to, const void* from, size_t bytes);
void fill(void* to, int value, size_t bytes);
// One that does not wait for the default stream.
std::shared_ptr<void> stream();
// Waits for all work on the device.
size_t free_bytes();
void reset();
std::string name();
int compute_capability();
}  // namespace gpu

}  // namespace halokern::support
