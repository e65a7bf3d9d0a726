#include "runtime/core/chunks.h"

#include <limits>

namespace halokern::detail {
namespace {

// Stable, and unlike std::stable_sort it never allocates.
template <class Less>
void insertion_sort(Loops::Loop* begin, Loops::Loop* end, Less less) {
  for (Loops::Loop* next = begin; next != end; ++next) {
    std::rotate(std::upper_bound(begin, next, *next, less), next, next + 1);
  }
}

}  // namespace

void Loops::sort_and_merge(int leader) {
  auto key = [&](const Loop& loop) {
    return loop.strides[leader] == 0 ? std::numeric_limits<int64_t>::max()
                                     : std::abs(loop.strides[leader]);
  };
  insertion_sort(loops.data(), loops.data() + rank,
                 [&](const Loop& a, const Loop& b) { return key(a) < key(b); });

  int merged = 0;
  for (int next = 1; next < rank; ++next) {
    Loop& inner = loops[merged];
    bool contiguous = true;
    for (int i = 0; i < kMaxOperands; ++i)
      contiguous &= loops[next].strides[i] == inner.strides[i] * inner.extent;
    if (contiguous) {
      inner.extent *= loops[next].extent;
    } else {
      loops[++merged] = loops[next];
    }
  }
  rank = std::min(rank, merged + 1);
}

void Loops::fit_to(int kernel_rank, bool in_order) {
  if (rank > kernel_rank && !in_order) {
    insertion_sort(loops.data() + 1, loops.data() + rank,
                   [](const Loop& a, const Loop& b) { return a.extent > b.extent; });
  }
  while (rank < kernel_rank) loops[rank++] = {1, {}};
}

void Loops::fit_to_tiles() {
  constexpr int kSpread = 2;
  constexpr int64_t kShortRow = 6, kLongRow = 128;
  auto fill = [&](int d) {
    return std::min(0.9, static_cast<double>(loops[d].extent) /
                             static_cast<double>(round_up(loops[d].extent, 4)));
  };
  int spread = 0;
  // It is where a transposed operand is densest, if one uses little of each sector along the first.
  for (int i = 0; i < kMaxOperands; ++i) {
    int64_t least = loops[0].strides[i] > 2 ? loops[0].strides[i] : 0;
    for (int d = 1; d < rank; ++d) {
      const int64_t stride = loops[d].strides[i];
      if (stride > 0 && stride <= 2 && stride < least) {
        spread = d;
        least = stride;
      }
    }
  }
  // Two loops may come after it, and two before.
  int before = std::clamp(rank - 3, 0, kSpread);
  if (spread > 0) {
    before = std::max(before, loops[0].extent < kShortRow && spread > 1 ? 2 : 1);
  } else {
    spread = std::max(before, rank > 1 && loops[0].extent < kLongRow ? 1 : 0);
    for (int d = spread + 1; d < std::min(rank, kSpread + 1); ++d) {
      if (fill(d) >= fill(spread)) spread = d;
    }
    before = spread;
  }

  Loops others, tiles;
  for (int d = 0; d < rank; ++d) {
    if (d != spread) others.loops[others.rank++] = loops[d];
  }
  for (int d = 0; d < kSpread; ++d) tiles.loops[d] = d < before ? others.loops[d] : Loop{1, {}};
  tiles.loops[kSpread] = loops[spread];
  tiles.rank = kSpread + 1;
  for (int d = before; d < others.rank; ++d) tiles.push_back(others.loops[d]);
  tiles.fit_to(kTiledRank, /*in_order=*/true);
  *this = tiles;
}

int Loops::across(int operand) const {
  for (int d = 1; d < rank; ++d) {
    if (loops[d].strides[operand] == 1 && std::abs(loops[0].strides[operand]) > 1) return d;
  }
  return 0;
}

size_t Loops::join_elements(size_t bytes, std::initializer_list<const void*> addresses) {
  auto holds_pairs = [&] {
    bool holds = loops[0].extent % 2 == 0;
    int i = 0;
    for (const void* address : addresses) {
      holds &= reinterpret_cast<std::uintptr_t>(address) % (2 * bytes) == 0;
      for (int d = 0; d < rank; ++d)
        holds &= d == 0 ? loops[d].strides[i] == 1 : loops[d].strides[i] % 2 == 0;
      ++i;
    }
    return holds;
  };
  for (; bytes < 8 && holds_pairs(); bytes *= 2) {
    loops[0].extent /= 2;
    for (int d = 1; d < rank; ++d) {
      for (int64_t& stride : loops[d].strides) stride /= 2;
    }
  }
  return bytes;
}

int64_t Tiles::cut(int d, int64_t most) {
  return sides_[d] = even_share(loops_.loops[d].extent, most);
}

int Tiles::count() const {
  int64_t count = 1;
  for (int d = 0; d < loops_.rank; ++d) count *= divide_up(loops_.loops[d].extent, sides_[d]);
  return static_cast<int>(count);
}

Tiles::Tile Tiles::operator[](int64_t index) const {
  Tile tile{loops_, {}};
  for (int d = 0; d < loops_.rank; ++d) {
    Loops::Loop& loop = tile.box.loops[d];
    const int64_t count = divide_up(loop.extent, sides_[d]), first = index % count * sides_[d];
    for (int i = 0; i < kMaxOperands; ++i) tile.offsets[i] += first * loop.strides[i];
    loop.extent = std::min(sides_[d], loop.extent - first);
    index /= count;
  }
  return tile;
}

int loop_to_cut(const Loops& chunk, int kernel_rank, const Footprint& footprint) {
  for (int d = chunk.rank - 1; d >= kernel_rank; --d) {
    if (chunk.loops[d].extent > 1) return d;
  }

  int64_t elements = footprint.elements;
  PerOperand span = footprint.span;
  int widest = -1;
  int64_t widest_reach = 0;
  for (int d = 0; d < kernel_rank; ++d) {
    const Loops::Loop& loop = chunk.loops[d];
    if (loop.extent <= 1) continue;
    elements *= loop.extent;
    int64_t reach = loop.extent;
    for (int i = 0; i < footprint.addressed_operands; ++i) {
      const int64_t stride = std::abs(loop.strides[i]);
      if (stride > kMaxKernelIndex && !footprint.in_order) return d;
      span[i] += stride * (loop.extent - 1);
      reach = std::max(reach, stride * (loop.extent - 1));
    }
    if (reach > widest_reach || footprint.in_order) {
      widest = d;
      widest_reach = reach;
    }
  }
  const bool offsets_fit =
      footprint.wide_offsets || *std::max_element(span.begin(), span.end()) <= kMaxKernelIndex;
  // Half the limit leaves room to round each row up to whole vectors.
  return offsets_fit && elements <= kMaxKernelIndex / 2 ? -1 : widest;
}

int64_t span_from(const ConstTensorView& view, int first_axis) {
  int64_t span = 0;
  for (int axis = first_axis; axis < view.rank(); ++axis)
    span += (view.shape()[axis] - 1) * std::abs(stride_along(view, axis));
  return span;
}

ConstTensorView broadcast(const ConstTensorView& view, const Dims& shape) {
  Dims strides;
  for (int axis = view.rank() - shape.size(); axis < view.rank(); ++axis)
    strides.push_back(axis < 0 ? 0 : stride_along(view, axis));
  return {view.data(), view.dtype(), shape, strides, view.device()};
}

}  // namespace halokern::detail
