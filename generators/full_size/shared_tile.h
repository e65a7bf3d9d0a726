// A GPU's tile that is copied to shared memory in whole vectors, and its result back likewise. An
// image is one row, and a pixel has at least one block of classes.
//
// The source is (element, run, 1, 1, n), where a run is a class, a pixel or the whole image. A tile
// has `vectors`, in runs of `length` that start `pitch` apart, and the next tile lies a
// `vector_step` and a `run_step` further. A `team` of threads shares each pixel's classes, so
// `column` goes over the tile's columns once for each member. A thread takes those in `turns`.
#pragma once

#include "generators/full_size/register_tile.h"

namespace halokern::gen {

struct SharedTile : BlockTile {
  // A thread copies `parts` vectors of `alignment` elements.
  SharedTile(const Spec& spec, int threads, int block, int alignment, int parts);

  Expr logit(const Expr& c) const override;
  Softmax softmax(const OfClass& weight) override;
  void store(const OfClass& value) override;

  int alignment, parts;
  Var vector{"vector"}, part{"part"}, thread{"thread"};
  RDom incoming, outgoing;  // the lanes, the parts, the threads, and any tiles
  RDom computing;           // the classes of a block, the blocks, the turns and the threads
  Func loaded{"loaded"}, staged{"staged"}, joined{"joined"}, values{"values"};

 private:
  Expr own_column() const { return Gather::as_index(column & (columns - 1)); }
  Expr member() const { return column >> cast(Halide::UInt(32), staging.column_bits); }
  Expr place_of(const Expr& c) const;
  Expr as_vector(const Expr& index) const;

  // The part of the source that the tile holds, in vectors and in runs.
  struct Range {
    Expr first, count;
  };
  Range along_, across_;
};

}  // namespace halokern::gen
