#include "runtime/resample/fill.h"

#include <span>

#include "kernels/resample.h"
#include "runtime/resample/problem.h"

namespace halokern::detail {
namespace {

constexpr int kKernelRank = 4;

// Joins neighbouring elements into up to 8 bytes, where every row then holds whole ones.
size_t widen(Loops& loops, const ConstTensorView& target) {
  size_t bytes = size_of(target.dtype());
  const std::span outer(loops.loops.begin() + 1, loops.rank - 1);
  Loops::Loop& row = loops.loops[0];
  auto is_even = [](const Loops::Loop& loop) { return loop.strides[0] % 2 == 0; };
  for (; bytes < 8 && row.strides[0] == 1 && row.extent % 2 == 0 &&
         std::ranges::all_of(outer, is_even) &&
         reinterpret_cast<std::uintptr_t>(target.data()) % (2 * bytes) == 0;
       bytes *= 2) {
    row.extent /= 2;
    for (Loops::Loop& loop : outer) loop.strides[0] /= 2;
  }
  return bytes;
}

void fill(Call& call, const ConstTensorView& target, std::uint64_t bits) {
  if (target.element_count() == 0) return;
  Loops loops;
  for (int axis = 0; axis < target.rank(); ++axis)
    loops.push_back({target.shape()[axis], {target.strides()[axis]}});
  loops.sort_and_merge(0);
  loops.fit_to(kKernelRank);
  const size_t bytes = widen(loops, target);
  for (size_t done = size_of(target.dtype()); done < bytes; done *= 2) bits |= bits << (8 * done);

  const auto& kernel = kernels::resample_fill;
  const Variant& variant = call.require({kernel, bits_of_size(bytes)}, {Layout::Strided});
  call.share_work(target.element_count(), variant.knobs);
  const Footprint footprint{.addressed_operands = 1, .wide_offsets = true};
  for_each_piece(loops, kKernelRank, footprint, [&](const Loops& piece, const PerOperand& offsets) {
    Buffer buffer(offset_by(target.data(), offsets[0] * static_cast<int64_t>(bytes)));
    for (int d = 0; d < kKernelRank; ++d)
      buffer.then(piece.loops[d].extent, piece.loops[d].strides[0]);
    call.launch(kernel, variant, "any",
                {.rows_per_task = units_per_task(variant.knobs, buffer.extent(0)),
                 .bits = bits,
                 .target = &buffer});
  });
}

}  // namespace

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
  // The outer axes go first, so that their slabs have whole rows.
  Box rest = Box::all_of(target);
  for (int axis = 0; axis < target.rank(); ++axis) {
    Box before = rest, after = rest;
    rest.begin[axis] = before.end[axis] = box.begin[axis];
    rest.end[axis] = after.begin[axis] = box.end[axis];
    for (const Box& slab : {before, after}) fill(call, slab.within(target), bits);
  }
}

}  // namespace halokern::detail
