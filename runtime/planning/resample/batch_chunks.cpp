#include "runtime/planning/resample/batch_chunks.h"

#include "runtime/planning/resample/fill.h"

namespace halokern::detail {

BatchChunks::BatchChunks(const Problem& whole, size_t bytes) : whole_(whole) {
  // Enough to keep all threads busy, and little enough to stay in the last cache.
  constexpr int64_t kMostBytes = 16 << 20;
  int64_t wanted = divide_up(static_cast<int64_t>(bytes), kMostBytes);
  for (int axis = 0; axis <= whole.channel_axis; ++axis) {
    const int64_t length = whole.source.shape()[axis];
    const bool is_innermost = stride_along(whole.larger(), axis) == 1;
    sides_.push_back(wanted > 1 && !is_innermost ? even_share(length, length / wanted) : length);
    const int64_t parts = divide_up(length, sides_[axis]);
    count_ *= parts;
    wanted = divide_up(wanted, parts);
  }
}

std::array<ConstTensorView, 2> BatchChunks::operator[](int64_t index) const {
  Box from = Box::all_of(whole_.source), to = Box::all_of(whole_.target);
  for (int axis = whole_.channel_axis; axis >= 0; --axis) {
    const int64_t length = from.end[axis], side = sides_[axis], parts = divide_up(length, side);
    from.begin[axis] = to.begin[axis] = std::min(index % parts * side, length - side);
    from.end[axis] = to.end[axis] = from.begin[axis] + side;
    index /= parts;
  }
  return {from.within(whole_.source), to.within(whole_.target)};
}

}  // namespace halokern::detail
