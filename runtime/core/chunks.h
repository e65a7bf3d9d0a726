// Kernels have a small fixed rank and 32-bit indices. This fits any tensors to them: it merges
// axes, and cuts what is still too deep or too large into chunks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>

#include "runtime/core/numbers.h"

namespace halokern::detail {

inline constexpr int kMaxOperands = 6;
using PerOperand = std::array<int64_t, kMaxOperands>;
// The operands of a resampling or a copy.
inline constexpr int kSource = 0, kTarget = 1;

inline constexpr int kTiledRank = 5;

// Loops over several tensors at once, innermost first.
struct Loops {
  struct Loop {
    int64_t extent;
    PerOperand strides;
  };

  void push_back(const Loop& loop) {
    if (loop.extent != 1) loops[rank++] = loop;
  }
  void append(const Loops& outer) {
    for (int d = 0; d < outer.rank; ++d) loops[rank++] = outer.loops[d];
  }
  int64_t points_from(int first) const {
    int64_t points = 1;
    for (int d = first; d < rank; ++d) points *= loops[d].extent;
    return points;
  }
  // Orders the loops by the strides of one operand, and joins those that are contiguous in all.
  void sort_and_merge(int leader);
  // Pads to `kernel_rank`. Where there are more, the longest go to the kernel, unless `in_order`.
  void fit_to(int kernel_rank, bool in_order = false);
  // Orders sorted loops for a GPU's `tiled` form, whose threads each take four points of the third.
  void fit_to_tiles();
  // The loop along which an operand is contiguous, if the first is not. Else 0.
  int across(int operand) const;
  // Joins neighbouring elements into up to 8 bytes, where the rows of the operands at these
  // addresses then hold whole ones. Gives their new size.
  size_t join_elements(size_t bytes, std::initializer_list<const void*> addresses);

  std::array<Loop, kMaxRank> loops;
  int rank = 0;
};

// What a kernel does at each point of its loops, which counts towards the 32-bit limits.
struct Footprint {
  int addressed_operands = 0;  // the strides of any further operand are not addresses
  int64_t elements = 1;
  PerOperand span = {};
  bool wide_offsets = false;  // only strides and counts are 32-bit
  bool in_order = false;      // each chunk starts where the last one ended
};

inline constexpr int64_t kMaxKernelIndex = 2'000'000'000;
// The elements of one block of a mask; see generators/pointwise/mask.h.
inline constexpr int64_t kMaskBlock = 256;

// The loop to cut for the chunk to fit a kernel, or -1 if it fits.
int loop_to_cut(const Loops& chunk, int kernel_rank, const Footprint& footprint);

// Calls visit(chunk, offsets) for chunks that cover `loops`. Long loops are cut at whole blocks
// of a mask, which keeps vectors aligned too.
template <class Visit>
void for_each_chunk(const Loops& loops, int kernel_rank, const Footprint& footprint, Visit&& visit,
                    const PerOperand& offsets = {}) {
  const int cut = loop_to_cut(loops, kernel_rank, footprint);
  if (cut < 0) return visit(loops, offsets);

  const Loops::Loop& loop = loops.loops[cut];
  const int64_t half =
      loop.extent >= 4 * kMaskBlock ? round_up(loop.extent / 2, kMaskBlock) : loop.extent / 2;
  Loops part = loops;
  part.loops[cut].extent = half;
  for_each_chunk(part, kernel_rank, footprint, visit, offsets);

  PerOperand further = offsets;
  for (int i = 0; i < kMaxOperands; ++i) further[i] += half * loop.strides[i];
  part.loops[cut].extent = loop.extent - half;
  for_each_chunk(part, kernel_rank, footprint, visit, further);
}

// Calls visit(box, offsets) for boxes that cover the points [begin, end) of `loops`, in order.
template <class Visit>
void for_each_box(const Loops& loops, int64_t begin, int64_t end, Visit visit) {
  Loops box;  // a whole copy would cost as much as a short box
  box.append(loops);
  while (begin < end) {
    PerOperand offsets = {};
    int64_t rest = begin, points = 1;
    bool is_whole = true;  // along the loops so far
    for (int d = 0; d < loops.rank; rest /= loops.loops[d++].extent) {
      const auto& [extent, strides] = loops.loops[d];
      const int64_t first = rest % extent;
      for (int i = 0; i < kMaxOperands; ++i) offsets[i] += first * strides[i];
      box.loops[d].extent = is_whole ? std::min(extent - first, (end - begin) / points) : 1;
      is_whole &= box.loops[d].extent == extent;
      points *= box.loops[d].extent;
    }
    visit(box, offsets);
    begin += points;
  }
}

// Boxes of about one size that cover some loops, as the tasks of a call. At first each is a point.
class Tiles {
 public:
  struct Tile {
    Loops box;
    PerOperand offsets;
  };

  explicit Tiles(const Loops& loops) : loops_(loops) { sides_.fill(1); }

  // Gives them at most this side along loop `d`, and returns what it is.
  int64_t cut(int d, int64_t most);
  int count() const;
  Tile operator[](int64_t index) const;

 private:
  Loops loops_;
  std::array<int64_t, kMaxRank> sides_{};
};

// Also for the null pointers of a dry run.
inline void* offset_by(const void* data, int64_t bytes) {
  return data != nullptr ? const_cast<char*>(static_cast<const char*>(data)) + bytes : nullptr;
}
inline void* element_at(const ConstTensorView& view, int64_t offset) {
  return offset_by(view.data(), offset * static_cast<int64_t>(size_of(view.dtype())));
}

// An axis of length one may have any stride, even one that would overflow.
inline int64_t stride_along(const ConstTensorView& view, int axis) {
  return view.shape()[axis] > 1 ? view.strides()[axis] : 0;
}

// The greatest distance between two elements, along the axes from `first_axis` on.
int64_t span_from(const ConstTensorView& view, int first_axis);

// The view with this shape, matched from the right. Along an axis of one element it repeats.
ConstTensorView broadcast(const ConstTensorView& view, const Dims& shape);

// Whether its elements lie where these strides would put them.
inline bool has_strides(const ConstTensorView& view, const Dims& strides) {
  for (int axis = 0; axis < view.rank() && view.element_count() > 0; ++axis) {
    if (view.shape()[axis] > 1 && view.strides()[axis] != strides[axis]) return false;
  }
  return true;
}

// Whether a vector of `lanes` elements can move as one access. None is wider than 16 bytes.
inline bool starts_aligned(const ConstTensorView& view, int lanes) {
  const size_t bytes = std::min<size_t>(16, lanes * size_of(view.dtype()));
  return (reinterpret_cast<std::uintptr_t>(view.data()) & (bytes - 1)) == 0;
}

}  // namespace halokern::detail
