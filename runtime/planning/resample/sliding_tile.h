// Chooses the tile of a sliding kernel, from its knobs and the shape of the call.
// generators/resample/sliding.h explains the words.
#pragma once

#include "abi/sliding_form.h"
#include "runtime/planning/resample/problem.h"

namespace halokern::detail {

// One of the tensors, in the kernel's order. Along x, its stride is that of pixels.
struct SlidingSide {
  Place extent, stride;
};

class SlidingTile {
 public:
  SlidingTile(const Problem& problem, const Variant& variant, const SlidingSide& target);

  int64_t threads() const;
  int64_t iterations() const;
  // A segment is as much of the tile as is contiguous in the target.
  int64_t segments() const { return joined == 0 ? rows : joined == 1 ? planes : 1; }
  int64_t segment_vectors() const;
  int64_t size() const;  // in shared memory

  int64_t unit;  // of widths and strides
  int64_t width = 0, rows = 0, planes = 0;
  int64_t row_pitch = 0, plane_pitch = 0;
  int64_t joined = 0;  // how many of rows and planes are contiguous in the target

 private:
  int64_t columns_a_thread() const { return knobs_.lanes / unit; }
  int64_t planes_to_fill_warps(int64_t all) const;
  int64_t pitch(int64_t length, int64_t stride) const;

  const Band& y_;
  const Knobs& knobs_;
  SlidingForm form_;
  int64_t element_bytes_, sector_;
};

}  // namespace halokern::detail
