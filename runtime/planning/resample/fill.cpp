#include "runtime/planning/resample/fill.h"

#include "runtime/core/chunks.h"

namespace halokern::detail {

Box Box::all_of(const ConstTensorView& view) {
  Box box{view.shape(), view.shape()};
  for (int axis = 0; axis < view.rank(); ++axis) box.begin[axis] = 0;
  return box;
}

ConstTensorView Box::within(const ConstTensorView& view) const {
  Dims shape;
  int64_t offset = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    shape.push_back(end[axis] - begin[axis]);
    if (shape[axis] > 0) offset += begin[axis] * stride_along(view, axis);
  }
  return {element_at(view, offset), view.dtype(), shape, view.strides(), view.device()};
}

void fill_outside(Call& call, const ConstTensorView& target, const Box& box, double value) {
  const std::uint64_t bits = bits_of(target.dtype(), value);
  // The outer axes go first, so that their chunks have whole rows.
  Box rest = Box::all_of(target);
  for (int axis = 0; axis < target.rank(); ++axis) {
    Box before = rest, after = rest;
    rest.begin[axis] = before.end[axis] = box.begin[axis];
    rest.end[axis] = after.begin[axis] = box.end[axis];
    for (const Box& chunk : {before, after}) fill(call, chunk.within(target), bits);
  }
}

}  // namespace halokern::detail
