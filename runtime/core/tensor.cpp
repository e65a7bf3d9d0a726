#include "halokern/tensor.h"

#include <algorithm>
#include <cstdlib>

#include "runtime/core/numbers.h"
#include "runtime/core/overlap.h"
#include "runtime/core/text.h"
#include "runtime/cuda/device.h"

namespace halokern {
namespace {

using detail::concat;
using detail::kMaxElements;

// Counts empty axes as 1, so that the strides of an empty tensor cannot overflow either.
int64_t checked_volume(const Dims& shape) {
  int64_t volume = 1;
  for (const int64_t size : shape) {
    if (size < 0)
      throw Error(ErrorCode::InvalidArgument, concat("the shape ", shape, " has a negative size"));
    if (__builtin_mul_overflow(volume, std::max<int64_t>(size, 1), &volume) ||
        volume > kMaxElements) {
      throw Error(ErrorCode::LimitExceeded,
                  concat("the shape ", shape, " has more than 2^56 elements"));
    }
  }
  return volume;
}

void check_span(const Dims& shape, const Dims& strides) {
  double span = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    span += std::abs(static_cast<double>(strides[axis])) *
            static_cast<double>(std::max<int64_t>(shape[axis] - 1, 0));
  }
  if (span > static_cast<double>(kMaxElements)) {
    throw Error(ErrorCode::LimitExceeded, concat("the shape ", shape, " with strides ", strides,
                                                 " spans more than 2^56 elements"));
  }
}

}  // namespace

const char* name_of(DType type) {
  constexpr std::array kNames = {"float16", "bfloat16", "float32", "float64", "uint8",
                                 "int8",    "int16",    "int32",   "int64",   "bool",
                                 "uint16",  "uint32",   "uint64"};
  const auto index = static_cast<std::size_t>(type);
  return index < kNames.size() ? kNames[index] : "an unknown type";
}

void Dims::push_back(int64_t value) {
  if (size_ == kMaxRank) {
    throw Error(ErrorCode::LimitExceeded, concat("a tensor can have at most ", kMaxRank, " axes"));
  }
  (*this)[size_++] = value;
}

Dims contiguous_strides(const Dims& shape) {
  checked_volume(shape);
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Dims channels_last_strides(const Dims& shape) {
  if (shape.size() < 2) {
    throw Error(ErrorCode::ShapeMismatch, concat("channels-last needs (N, C, ...), got ", shape));
  }
  Dims strides = contiguous_strides(shape);
  for (int axis = 2; axis < shape.size(); ++axis) strides[axis] *= std::max<int64_t>(shape[1], 1);
  strides[1] = 1;
  return strides;
}

ConstTensorView::ConstTensorView(const void* data, DType dtype, const Dims& shape,
                                 const Dims& strides, Device device)
    : data_(data),
      dtype_(dtype),
      device_(device.type == DeviceType::Cpu ? Device::cpu() : device),
      shape_(shape),
      strides_(strides),
      element_count_(checked_volume(shape)) {
  if (dtype > DType::U64 || device.type > DeviceType::Cuda) {
    throw Error(ErrorCode::InvalidArgument, "a view needs a valid DType and DeviceType");
  }
  if (strides.size() != shape.size()) {
    throw Error(ErrorCode::InvalidArgument,
                concat("the shape ", shape, " needs one stride an axis, got ", strides));
  }
  check_span(shape, strides);
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) element_count_ = 0;
}

DType detail::dtype_from_dlpack(int code, int bits, int lanes) {
  enum Code { kSigned, kUnsigned, kFloat, kBfloat = 4, kBool = 6 };
  // In the order of DType.
  constexpr std::array kCodes = {kFloat,  kBfloat, kFloat, kFloat,    kUnsigned, kSigned,  kSigned,
                                 kSigned, kSigned, kBool,  kUnsigned, kUnsigned, kUnsigned};
  for (size_t i = 0; i < kCodes.size(); ++i) {
    const auto type = static_cast<DType>(i);
    if (lanes == 1 && kCodes[i] == code && static_cast<int>(8 * size_of(type)) == bits) return type;
  }
  throw Error(ErrorCode::TypeMismatch, concat("from_dlpack: no DType has code ", code, ", ", bits,
                                              " bits and ", lanes, " lanes"));
}

Device detail::device_from_dlpack(int type, int index) {
  constexpr int kCpu = 1, kCuda = 2, kPinnedHost = 3, kManaged = 13;
  if (type == kCpu || type == kPinnedHost) return Device::cpu();
  // DLPack gives managed memory the index 0, whichever device uses it.
  if (type == kManaged && index == 0) return Device::cuda(cuda::current_device());
  if (type == kCuda || type == kManaged) return Device::cuda(index);
  throw Error(ErrorCode::DeviceMismatch,
              concat("from_dlpack: device type ", type, " is neither the CPU nor CUDA"));
}

}  // namespace halokern
