#include "runtime/planning/resample/sliding_tile.h"

#include "runtime/planning/resample/tiling.h"

namespace halokern::detail {

SlidingTile::SlidingTile(const Problem& problem, const Variant& variant, const SlidingSide& target)
    : unit(SlidingForm(variant.form).is_staged ? 1 : variant.knobs.lanes),
      y_(problem.bands[1]),
      knobs_(variant.knobs),
      form_(variant.form),
      element_bytes_(static_cast<int64_t>(size_of(problem.target.dtype()))),
      sector_(kSectorBytes / element_bytes_) {
  const Place &extent = target.extent, &stride = target.stride;
  const int64_t row = extent.x / unit, height = extent.y;
  // Whole rows are worth a larger block.
  const int64_t widest = kMostThreads * columns_a_thread();
  width = even_share(row, row > widest ? knobs_.threads * columns_a_thread() : widest);
  const bool joins_rows = width == row && (height == 1 || stride.y == row);
  planes = !form_.is_staged || joins_rows ? planes_to_fill_warps(extent.c) : 1;

  const int64_t columns = divide_up(row, width) * divide_up(extent.c, planes) * extent.z * extent.n;
  // A tile of few rows is mostly halo, but that costs less than idle processors.
  const int64_t even = height * columns / kEnoughTiles, taps = form_.taps;
  const int64_t least = divide_up(y_.targets() * 2 * taps, std::max(y_.sources(), y_.targets()));
  const int64_t enough = std::max(even, even < taps ? least : 2 * taps);
  for (int64_t most = std::min<int64_t>(knobs_.rows, enough);;) {
    rows = even_share(height, most);
    const int64_t room = form_.axes == 1 ? iterations() * knobs_.unroll_y : rows;
    joined = !joins_rows ? 0 : room == height && stride.c == row * height ? 2 : 1;
    row_pitch = joins_rows ? row : pitch(width, stride.y);
    plane_pitch = pitch(room * row_pitch, stride.c);
    if (!form_.is_staged || size() * element_bytes_ <= kSharedMemoryBytes) return;
    most > 1 ? --most : planes /= 2;
  }
}

// About as many as the knob has threads for, or a few more if that leaves fewer idle.
int64_t SlidingTile::planes_to_fill_warps(int64_t all) const {
  auto busy = [&](int64_t count) {
    return static_cast<double>(count * width) /
           static_cast<double>(round_up(count * width, kWarp * columns_a_thread()));
  };
  int64_t best = std::clamp<int64_t>(knobs_.threads * columns_a_thread() / width, 1, all);
  const int64_t most = std::min(all, kMostThreads * columns_a_thread() / width);
  for (int64_t count = best + 1; busy(best) < 0.85 && count <= most; ++count) {
    if (busy(count) > busy(best)) best = count;
  }
  return even_share(all, best);
}

// The least from `length` up that starts at the same place in a sector as `stride` does.
int64_t SlidingTile::pitch(int64_t length, int64_t stride) const {
  return length + ((stride - length) & (sector_ - 1));
}

int64_t SlidingTile::threads() const {
  return round_up(divide_up(width * planes, columns_a_thread()), kWarp);
}

int64_t SlidingTile::iterations() const {
  return divide_up(form_.axes == 1 ? rows : y_.span(rows) - y_.taps() + 1, knobs_.unroll_y);
}

int64_t SlidingTile::segment_vectors() const {
  const int64_t length = joined == 0 ? width : rows * row_pitch * (joined == 2 ? planes : 1);
  return std::max<int64_t>(1, (length + sector_ - 1) * element_bytes_ / kVectorBytes);
}

int64_t SlidingTile::size() const {
  return round_up(planes * plane_pitch + sector_ + threads(), sector_);
}

}  // namespace halokern::detail
