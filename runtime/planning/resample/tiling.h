// Chooses the tile of a staged kernel, from its knobs and the shape of the call.
#pragma once

#include "runtime/planning/resample/problem.h"

namespace halokern::detail {

inline constexpr int64_t kSharedMemoryBytes = 48 << 10;
inline constexpr int64_t kWarp = 32, kMostThreads = 256;
// Fewer tiles than this leave a large GPU idle at the end.
inline constexpr int64_t kEnoughTiles = 2048;

// The most channels that a row of a staged kernel may hold.
inline constexpr int64_t kMostInterleaved = 32;

// The largest value in [1, most] that `fits`, or 1.
template <class Predicate>
int64_t largest_that(int64_t most, Predicate fits) {
  int64_t least = 1;
  while (least < most) {
    const int64_t middle = (least + most + 1) / 2;
    fits(middle) ? least = middle : most = middle - 1;
  }
  return least;
}

// generators/resample/staged.h explains these.
struct Tiling {
  int target_lanes, row_run, plane_run;  // the units of x, y and c
  int x, y, c;
  int span_x, span_y;
  int threads;
  bool stacks_slices;  // as planes, which a CPU does
};

// Nothing if even the smallest tile overflows the memory that a block or task may use.
std::optional<Tiling> choose_tiling(const Problem& problem, const Arrangement& rows, bool expands,
                                    const Variant& variant);

}  // namespace halokern::detail
