// Cuts one pass over a norm's tensors into pieces, blocks and launches; see
// generators/norms/walk.h.
#pragma once

#include "kernels/norms.h"
#include "runtime/planning/norms/arrangement.h"

namespace halokern::detail {

// The same for every alignment and number of threads, so that sums keep their order.
class Walk {
 public:
  // A part of the pass whose indices fit 32 bits.
  struct Part {
    WalkGroup group;
    int64_t first_element, first_sum;
    int64_t elements, blocks;
  };
  enum class Stores { Sums, Vectors, Edges };

  Walk(const Call& call, const Arrangement& arrangement, const Variant& variant);

  int64_t parts() const { return divide_up(pieces_, pieces_in_part_); }
  Part part(int64_t index, Stores stores, bool is_aligned) const;
  bool has_edges(bool is_aligned) const { return !is_aligned || of_.pixels % copies_ != 0; }

  // The partial sums of one kind: their number, and their five dimensions.
  int64_t sums() const { return blocks_of(pieces_) * slots(); }
  const Buffer& lay_out(Buffer& sums) const;
  // Of a block, and of one column of a run.
  int64_t slots() const;
  int64_t copies_in_sums() const { return of_.layout == Layout::Rows ? 1 : copies_; }
  int64_t slices() const { return slices_; }

  const Variant& variant;

 private:
  int64_t blocks_of(int64_t pieces) const { return divide_up(pieces, stack_) * tiles_; }

  const Arrangement& of_;
  int64_t copies_;  // of each column, in a row
  int64_t across_ = 1, down_ = 1, stack_ = 1, tiles_ = 1;
  int64_t steps_, slices_, pieces_, pieces_in_part_;
};

}  // namespace halokern::detail
