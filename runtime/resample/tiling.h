// Chooses the tile of a staged kernel, from its knobs and the shape of the call.
#pragma once

#include "runtime/resample/problem.h"

namespace halokern::detail {

// generators/resample/staged.h explains these.
struct Tiling {
  int target_lanes, row_run, plane_run;  // the units of x, y and c
  int x, y, c;
  int span_x, span_y;
  int threads;
};

// Nothing if even the smallest tile overflows the memory that a block or task may use.
std::optional<Tiling> choose_tiling(const Problem& problem, const Arrangement& rows, bool expands,
                                    const Variant& variant);

}  // namespace halokern::detail
