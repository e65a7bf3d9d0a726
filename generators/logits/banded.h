// A block of resized logits in registers, where each axis is any banded matrix. That serves the
// product of two resizes, whose rows do not lie in gaps. The sums go along x, and then y.
//
// The forms say how a block finds its columns' taps:
//   unaligned             they share them, as the lanes of a CPU's vector do
//   unaligned, with taps  each has so many of its own, and there is one slice
//   strided               each has its own, in the pairs of composition.h
#pragma once

#include "generators/logits/enlarged.h"

namespace halokern::gen {

// The blocks of a plane are numbered along its rows, and an item takes some of them in `steps`.
// A block's columns lie `spacing` apart, and the blocks that follow it fill the gaps.
struct Banded {
  Banded(const Spec& spec, LogitBlock block, int spacing);

  Expr extent(int dimension) const { return source.dim(dimension).extent(); }
  bool is_picture() const { return form_.taps > 0; }

  LogitBlock block;
  Signature in;
  Element type;
  ImageParam source;
  Gather horizontal, vertical, depth;
  Expr items_per_task;
  Var x{"x"}, row{"row"}, c{"c"}, step{"step"}, item{"item"};
  Var line{"line"}, slice{"slice"};  // among those of the source that a block reads
  RDom tap;                          // the same two
  RDom store;                        // the lanes, the rows, the steps and the items
  Func step_count{"step_count"}, corner{"corner"};
  Func firsts{"firsts"}, first_row{"first_row"};  // of a picture's block
  Func weights{"weights"};
  Func logits{"logits"}, result{"result"};

 protected:
  // Pixels, from the first up to the second.
  struct Region {
    Expr left, top, right, bottom;
  };

  // Defines `logits` and `site`, for the blocks that cover a region of the plane.
  void enlarge(const Region& region, const Expr& klass, const Expr& image);
  // Each row of a block gives `lanes` values, at the variable `x` of `place` and of `value`.
  void scatter(int lanes, const std::vector<Expr>& place, const Expr& value, const Expr& end);

  Expr plane() const { return item / slots_; }
  Expr logit() const { return logits(x, row, c, step, item); }

  Expr width_, height_;
  Site site_;

 private:
  void find_corner(const Region& region);
  Expr index(const Gather& axis, int dimension, const Expr& o, const Expr& k) const;

  Form form_;
  int spacing_;
  Expr slices_, slots_, steps_, slot_stride_, step_stride_, count_;
};

}  // namespace halokern::gen
