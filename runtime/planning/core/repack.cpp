#include "runtime/planning/core/repack.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/core.h"

namespace halokern::detail {
namespace {

constexpr int kKernelRank = 4;

// Calls launch(arguments) for each chunk.
template <class Launch>
void for_each_launch(const Loops& loops, int rank, const void* source, const void* target,
                     int64_t element_bytes, Launch launch) {
  for_each_chunk(loops, rank, {2}, [&](const Loops& chunk, const PerOperand& offsets) {
    Buffer from(offset_by(source, offsets[kSource] * element_bytes));
    Buffer to(offset_by(target, offsets[kTarget] * element_bytes));
    for (int d = 0; d < rank; ++d) {
      from.then(chunk.loops[d].extent, chunk.loops[d].strides[kSource]);
      to.then(chunk.loops[d].extent, chunk.loops[d].strides[kTarget]);
    }
    launch(RepackArguments{&from, &to});
  });
}

void repack_on_cuda(Call& call, Loops loops, const ConstTensorView& source,
                    const ConstTensorView& target) {
  const size_t bytes = loops.join_elements(size_of(source.dtype()), {source.data(), target.data()});
  loops.fit_to_tiles();
  const Variant& variant = call.require({kernels::repack, bits_of_size(bytes)}, {Layout::Tiled});
  for_each_launch(
      loops, kTiledRank, source.data(), target.data(), static_cast<int64_t>(bytes),
      [&](const auto& arguments) { call.launch(kernels::repack, variant, "any", arguments); });
}

// A tile uses whole cache lines at both ends.
Tiles tiles_of(const Loops& loops) {
  constexpr int64_t kElements = 1 << 15, kAcross = 128;
  Tiles tiles(loops);
  int64_t left = kElements;
  const int across = loops.across(kSource);
  if (across > 0) left /= tiles.cut(across, std::max(kAcross, left / loops.loops[0].extent));
  for (int d = 0; d < loops.rank; ++d) {
    if (d == 0 || d != across) left /= tiles.cut(d, left);
  }
  return tiles;
}

// Whether it copies one element of 0 to long runs.
bool clears_runs(const Loops& box, const void* source, int64_t element_bytes) {
  constexpr int64_t kLongRunBytes = 4096;
  const Loops::Loop& run = box.loops[0];
  bool clears = run.strides[kTarget] == 1 && run.extent * element_bytes >= kLongRunBytes;
  for (int d = 0; d < box.rank; ++d) clears &= box.loops[d].strides[kSource] == 0;
  const auto* bytes = static_cast<const char*>(source);
  return clears && std::count(bytes, bytes + element_bytes, 0) == element_bytes;
}

}  // namespace

Repacker::Repacker(Call& call, const Loops& loops, size_t element_bytes)
    : call_(&call),
      element_bytes_(static_cast<int64_t>(element_bytes)),
      across_(loops.across(kSource)) {
  auto take = [&](Layout layout, size_t bytes) {
    const Variant& variant = call.require({kernels::repack, bits_of_size(bytes)}, {layout});
    call.announce({kernels::repack, variant, "any"});
    return &variant;
  };
  const PerOperand& inner = loops.loops[0].strides;
  if (inner[kSource] == 1 && inner[kTarget] == 1) {
    rows_ = take(Layout::Rows, 1);
    return;
  }
  if (across_ > 0 && inner[kTarget] == 1) interleaved_ = take(Layout::Interleaved, element_bytes);
  strided_ = take(Layout::Strided, element_bytes);
}

void Repacker::copy(Loops box, const void* source, void* target) const {
  constexpr int64_t kShortRow = 8;
  // No prefetcher follows such reads, while a box is small enough to be written in any order.
  auto reads_downwards = [&](const Loops::Loop& inner, const Loops::Loop& outer) {
    const int64_t down = std::abs(inner.strides[kSource]), along = std::abs(outer.strides[kSource]);
    return down * element_bytes_ > cpu::kCacheLineBytes && along > 0 && along <= 4;
  };
  box.fit_to(kKernelRank, /*in_order=*/true);
  // A plain store reads its cache line first, and so takes twice as long as memset.
  if (clears_runs(box, source, element_bytes_)) {
    return for_each_chunk(box, 1, {2}, [&](const Loops& run, const PerOperand& offsets) {
      std::memset(offset_by(target, offsets[kTarget] * element_bytes_), 0,
                  run.loops[0].extent * element_bytes_);
    });
  }
  Loops::Loop &first = box.loops[0], &second = box.loops[1];
  if (across_ > 0) std::swap(second, box.loops[across_]);

  const Variant* variant = strided_;
  int64_t unit = element_bytes_;
  if (rows_ != nullptr) {
    variant = rows_;
    first.extent *= std::exchange(unit, 1);
    for (int d = 1; d < box.rank; ++d) {
      for (const int side : {kSource, kTarget}) box.loops[d].strides[side] *= element_bytes_;
    }
  } else if (interleaved_ != nullptr &&
             std::min(first.extent, second.extent) >= interleaved_->knobs.lanes) {
    variant = interleaved_;
  } else if (first.extent < std::min(kShortRow, second.extent) ||
             (second.extent >= kShortRow && reads_downwards(first, second))) {
    std::swap(first, second);
  }
  for_each_launch(box, kKernelRank, source, target, unit,
                  [&](const auto& arguments) { call_->run(kernels::repack, *variant, arguments); });
}

Loops loops_of_copy(const ConstTensorView& source, const ConstTensorView& target) {
  Loops loops;
  for (int axis = 0; axis < source.rank(); ++axis)
    loops.push_back({source.shape()[axis], {source.strides()[axis], target.strides()[axis]}});
  loops.sort_and_merge(kTarget);
  loops.fit_to(1, /*in_order=*/true);
  return loops;
}

void repack(Call& call, const ConstTensorView& source, const ConstTensorView& target) {
  const Loops loops = loops_of_copy(source, target);
  if (call.on_cuda()) return repack_on_cuda(call, loops, source, target);

  const Repacker repacker(call, loops, size_of(source.dtype()));
  if (call.is_dry_run()) return;
  const Tiles tiles = tiles_of(loops);
  call.share_tasks(tiles.count());
  auto copy_tile = [&](int index) {
    const auto [box, offsets] = tiles[index];
    repacker.copy(box, element_at(source, offsets[kSource]), element_at(target, offsets[kTarget]));
  };
  call.run_tasks(tiles.count(), std::ref(copy_tile));
}

}  // namespace halokern::detail
