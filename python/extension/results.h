// The words of the rules in operators/, which give each result its shape, type and layout.
// halokern/_native/results.py has the same, for symbolic shapes and for other libraries' arrays.
#pragma once

#include "runtime/core/numbers.h"
#include "tensor.h"

namespace halokern::torch {

struct Operand : ConstTensorView {
  const Tensor& tensor;
};

struct Result {
  DType type;
  Dims shape, strides;
  const Operand* model = nullptr;  // if set, it has the layout that torch.empty_like gives that
};

inline DType type_of(const Operand& x) { return x.dtype(); }
inline DType wide(const Operand& x) { return detail::compute_type(x.dtype()); }
inline int64_t count(const Operand& x) { return x.element_count(); }
inline int64_t length(const Operand& x, int axis) { return axis < x.rank() ? x.shape()[axis] : 0; }

template <class Type>
Result contiguous(const Dims& shape, Type type) {
  return {static_cast<DType>(type), shape, contiguous_strides(shape)};
}
template <class Type>
Result flat(int64_t length, Type type) {
  return contiguous({length}, type);
}
inline Result plain(const Operand& x, DType type) { return contiguous(x.shape(), type); }
inline Result per_plane(const Operand& x, int64_t length, DType type) {
  return contiguous(x.rank() < 2 ? Dims() : Dims{x.shape()[0], x.shape()[1], length}, type);
}
// Of a norm's statistics.
inline Result per_group(const Operand& x, int64_t groups) {
  return contiguous({length(x, 0), std::clamp<int64_t>(groups, 0, length(x, 1) + 1), 2}, wide(x));
}
inline Result per_channel(const Operand& x) { return contiguous({length(x, 1), 2}, wide(x)); }
inline Result mask_of(const Operand& x) {
  return flat(static_cast<int64_t>(mask_bytes(x.shape())), DType::U8);
}

inline Result like(const Operand& x) { return {x.dtype(), x.shape(), x.strides(), &x}; }
inline Result like(const Operand& x, int64_t type) {
  return {static_cast<DType>(type), x.shape(), x.strides(), &x};
}
inline Result strided(const Operand& x, const Dims& strides) {
  return {x.dtype(), x.shape(), strides};
}

template <class Type>
Result laid_out(const Operand& x, Type type, bool is_channels_last) {
  return is_channels_last
             ? Result{static_cast<DType>(type), x.shape(), channels_last_strides(x.shape())}
             : contiguous(x.shape(), type);
}

// Channels-last if the channels of `x` are closer together than its columns.
inline Result reshaped(const Operand& x, const Dims& shape) {
  const bool is_last = x.rank() > 2 && x.shape()[1] > 1 && x.strides()[1] > 0 &&
                       x.strides()[1] < x.strides()[x.rank() - 1];
  return {x.dtype(), shape, is_last ? channels_last_strides(shape) : contiguous_strides(shape)};
}
inline Result resized(const Operand& x, const Dims& size) {
  return reshaped(x, interpolate_shape(x.shape(), size));
}
inline Result sampled(const Operand& x, const Dims& size, bool is_channels_last) {
  Dims shape = {length(x, 0), length(x, 1)};
  for (int axis = 0; axis < std::min(size.size(), kMaxRank - 2); ++axis)
    shape.push_back(size[axis]);
  return {x.dtype(), shape, (is_channels_last ? channels_last_strides : contiguous_strides)(shape)};
}
inline Dims points_of(const Operand& grid) {
  Dims size;
  for (int axis = 1; axis + 1 < grid.rank(); ++axis) size.push_back(grid.shape()[axis]);
  return size;
}
template <class Type>
Result pixels(const Operand& x, const Dims& size, Type type) {
  const Dims enlarged = interpolate_shape(x.shape(), size);
  Dims shape = {enlarged[0]};
  for (int axis = 2; axis < enlarged.size(); ++axis) shape.push_back(enlarged[axis]);
  return contiguous(shape, type);
}

inline Result flags(Result result, int64_t packed_width) {
  if (packed_width <= 0) return {DType::Bool, result.shape, result.strides};
  result.shape[result.shape.size() - 1] = (packed_width - 1) / 8 + 1;
  return contiguous(result.shape, DType::U8);
}
inline Result reduced(const Result& terms, int64_t reduction) {
  return static_cast<Reduction>(reduction) == Reduction::None ? terms : contiguous({}, terms.type);
}
inline Result only_if(bool is_wanted, const Result& result) {
  return is_wanted ? result : flat(0, result.type);
}

}  // namespace halokern::torch
