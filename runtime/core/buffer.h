// A tensor as generated code takes it.
#pragma once

#include <HalideRuntime.h>

#include <array>
#include <cstdint>

namespace halokern::detail {

class Buffer {
 public:
  // CPU kernels read the address from one field, and CUDA kernels from the other.
  explicit Buffer(const void* data = nullptr) {
    raw_.dim = dimensions_.data();
    point_at(data);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  Buffer& point_at(const void* data) {
    raw_.host = const_cast<std::uint8_t*>(static_cast<const std::uint8_t*>(data));
    raw_.device = reinterpret_cast<std::uintptr_t>(data);
    return *this;
  }

  // Appends a dimension. Both numbers must fit in 32 bits, unless the stride is never used.
  Buffer& then(std::int64_t extent, std::int64_t stride) {
    return then_always(extent, extent > 1 ? stride : 0);
  }
  // The same, for a kernel that may step outside the extent.
  Buffer& then_always(std::int64_t extent, std::int64_t stride) {
    dimensions_[raw_.dimensions++] = {0, static_cast<int>(extent), static_cast<int>(stride)};
    return *this;
  }

  int extent(int dimension) const { return dimensions_[dimension].extent; }
  int stride(int dimension) const { return dimensions_[dimension].stride; }
  void* data() const { return raw_.host; }
  const halide_buffer_t* raw() const { return &raw_; }

 private:
  halide_buffer_t raw_{};
  std::array<halide_dimension_t, 5> dimensions_;
};

}  // namespace halokern::detail
