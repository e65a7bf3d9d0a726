// Views of the caller's memory. They own nothing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

#include "halokern/error.h"

namespace halokern {

enum class DType : std::uint8_t { F16, BF16, F32, F64, U8, I8, I16, I32, I64, Bool, U16, U32, U64 };

constexpr std::size_t size_of(DType type) {
  constexpr std::array<std::size_t, 13> kSizes = {2, 2, 4, 8, 1, 1, 2, 4, 8, 1, 2, 4, 8};
  return kSizes.at(static_cast<std::size_t>(type));
}

// "float16", "bfloat16", and so on.
const char* name_of(DType type);

// The DType of a C++ type. The 16-bit floats have none, so their views name the DType. So do those
// of the wider unsigned types, since a uint16_t often holds such a float.
template <class T>
constexpr DType dtype_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, float>) {
    return DType::F32;
  } else if constexpr (std::is_same_v<U, double>) {
    return DType::F64;
  } else if constexpr (std::is_same_v<U, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_same_v<U, std::uint8_t>) {
    return DType::U8;
  } else {
    static_assert(std::is_integral_v<U> && std::is_signed_v<U>, "name the DType of this pointer");
    return sizeof(U) == 1   ? DType::I8
           : sizeof(U) == 2 ? DType::I16
           : sizeof(U) == 4 ? DType::I32
                            : DType::I64;
  }
}

enum class DeviceType : std::uint8_t { Cpu, Cuda };

struct Device {
  DeviceType type = DeviceType::Cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {DeviceType::Cuda, index}; }

  friend constexpr bool operator==(Device a, Device b) {
    return a.type == b.type && a.index == b.index;
  }
  friend constexpr bool operator!=(Device a, Device b) { return !(a == b); }
};

inline constexpr int kMaxRank = 16;

// A shape, or strides in elements: up to kMaxRank numbers, held in place.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }
  // From a std::vector, a std::array, or any other range of integers.
  template <class Range, class Item = std::decay_t<decltype(*std::begin(std::declval<Range&>()))>,
            class = std::enable_if_t<std::is_integral_v<Item> && (sizeof(Item) > 1)>>
  Dims(const Range& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  void push_back(std::int64_t value);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](int index) { return values_[static_cast<std::size_t>(index)]; }
  std::int64_t operator[](int index) const { return values_[static_cast<std::size_t>(index)]; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }

  friend bool operator==(const Dims& a, const Dims& b) {
    bool same = a.size_ == b.size_;
    for (int i = 0; same && i < a.size_; ++i) same = a[i] == b[i];
    return same;
  }
  friend bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }

 private:
  std::array<std::int64_t, kMaxRank> values_{};
  int size_ = 0;
};

// Row-major strides: the last axis is contiguous.
Dims contiguous_strides(const Dims& shape);
// For the shape (N, C, spatial...), the strides that make C contiguous.
Dims channels_last_strides(const Dims& shape);

// An input. Without strides, it is row-major.
class ConstTensorView {
 public:
  ConstTensorView(const void* data, DType dtype, const Dims& shape, const Dims& strides,
                  Device device = {});
  ConstTensorView(const void* data, DType dtype, const Dims& shape, Device device = {})
      : ConstTensorView(data, dtype, shape, contiguous_strides(shape), device) {}
  template <class T>
  ConstTensorView(const T* data, const Dims& shape, Device device = {})
      : ConstTensorView(data, dtype_of<T>(), shape, device) {}
  template <class T>
  ConstTensorView(const T* data, const Dims& shape, const Dims& strides, Device device = {})
      : ConstTensorView(data, dtype_of<T>(), shape, strides, device) {}

  // The address of the element whose indices are all 0.
  const void* data() const { return data_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  int rank() const { return shape_.size(); }
  std::int64_t element_count() const { return element_count_; }

 private:
  const void* data_;
  DType dtype_;
  Device device_;
  Dims shape_, strides_;
  std::int64_t element_count_;
};

// An output. It serves as an input too.
class TensorView : public ConstTensorView {
 public:
  TensorView(void* data, DType dtype, const Dims& shape, const Dims& strides, Device device = {})
      : ConstTensorView(data, dtype, shape, strides, device) {}
  TensorView(void* data, DType dtype, const Dims& shape, Device device = {})
      : ConstTensorView(data, dtype, shape, device) {}
  template <class T, class = std::enable_if_t<!std::is_const_v<T>>>
  TensorView(T* data, const Dims& shape, Device device = {})
      : TensorView(data, dtype_of<T>(), shape, device) {}
  template <class T, class = std::enable_if_t<!std::is_const_v<T>>>
  TensorView(T* data, const Dims& shape, const Dims& strides, Device device = {})
      : TensorView(data, dtype_of<T>(), shape, strides, device) {}

  void* data() const { return const_cast<void*>(ConstTensorView::data()); }
};

namespace detail {
DType dtype_from_dlpack(int code, int bits, int lanes);
Device device_from_dlpack(int type, int index);
}  // namespace detail

// Views a DLPack DLTensor. This is a template so that you bring your own dlpack.h.
// Managed memory has no device there, and is taken to be on the calling thread's current one.
template <class DLTensor>
TensorView from_dlpack(const DLTensor& tensor) {
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    shape.push_back(tensor.shape[axis]);
    if (tensor.strides != nullptr) strides.push_back(tensor.strides[axis]);
  }
  return {static_cast<char*>(tensor.data) + tensor.byte_offset,
          detail::dtype_from_dlpack(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
          shape, tensor.strides != nullptr ? strides : contiguous_strides(shape),
          detail::device_from_dlpack(tensor.device.device_type, tensor.device.device_id)};
}

}  // namespace halokern
