// Picks the kernel for a resampling, and launches it.
#pragma once

#include "runtime/resample/problem.h"

namespace halokern::detail {

// The forward of the nearest modes.
void copy_nearest(Call& call, const Problem& problem);
// Every other mode, and every gradient.
void gather_weighted(Call& call, const Problem& problem);

}  // namespace halokern::detail
