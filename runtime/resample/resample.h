// Picks the kernel for a resampling, and launches it.
#pragma once

#include "runtime/resample/problem.h"

namespace halokern::detail {

// A copy knows only the size of its elements.
inline Types bits_of_size(int64_t bytes) {
  return all_of(bytes == 1   ? DType::U8
                : bytes == 2 ? DType::I16
                : bytes == 4 ? DType::I32
                             : DType::I64);
}

// Runs the call and returns true, if it is by a whole factor that has a kernel of its own.
bool try_whole_factor(Call& call, const Problem& problem);
// The forward of the nearest modes.
void copy_nearest(Call& call, const Problem& problem);
// Runs the call and returns true, if it is on CUDA and has few enough taps for a sliding window.
bool try_sliding(Call& call, const Problem& problem);
size_t most_sliding_scratch(Call& call, const Problem& problem);
// Every other mode, and every gradient.
void gather_weighted(Call& call, const Problem& problem);
// Tells a dry run the scratch memory that gather_weighted may need.
void plan_for_any_alignment(Call& call, const Problem& problem);

}  // namespace halokern::detail
