// A GPU's tiles that are copied to shared memory in whole vectors. An image is one row of at least
// a tile, and a pixel has at least one block of classes. A pixel's classes then lie at constant
// offsets, and so cost no arithmetic.
//
// A `team` of threads shares each pixel's classes, so `column` goes over the tile's columns once
// for each member.
#pragma once

#include "generators/full_size/register_tile.h"

namespace halokern::gen {

// A thread copies vectors of `alignment` elements, in batches of so many `parts`.
struct Copying {
  int alignment, parts;
};

struct SharedTile : BlockTile {
  Expr logit(const Expr& c) const override;
  Softmax softmax(const OfClass& weight) override;

  Copying copying;
  Var element{"element"}, part{"part"}, batch{"batch"}, thread{"thread"};
  RDom incoming;  // the lanes, the parts, the batches and the threads
  Func loaded{"loaded"}, staged{"staged"}, joined{"joined"};

 protected:
  SharedTile(const Spec& spec, const BlockSizes& sizes, Copying copying);

  // What a `thread` copies as one `part` of a `batch`. Past the tile's end a last vector repeats,
  // which costs less than a branch for each.
  struct Move {
    std::vector<Expr> index;  // of the vector's element `lane`, in the tensor
    Expr vector;              // in shared memory
  };
  Expr turn() const { return batch * copying.parts + part; }
  void stage(const Move& move);
  Blocks blocks_of_member() const;

  Expr own_column() const { return Gather::as_index(column & (columns - 1)); }
  Expr member() const { return column >> cast(Halide::UInt(32), staging.column_bits); }
  // The place of `lane` in a run of `length` elements of shared memory.
  Expr in_run(const Expr& run, int length) const;
  virtual Expr place_of(const Expr& c) const = 0;
};

// For planes. A warp's pixels are a strip, whose classes follow each other in shared memory. A
// thread's pixels are neighbours, and their results go straight to the tensor.
struct PlanarTile : SharedTile {
  PlanarTile(const Spec& spec, const BlockSizes& sizes, Copying copying);

  void store(const OfClass& value) override;

 private:
  Expr place_of(const Expr& c) const override;
};

// For channels last. A tile is one run of the source, which is (element, 1, 1, 1, n). Its results
// go back through shared memory too.
struct InterleavedTile : SharedTile {
  InterleavedTile(const Spec& spec, const BlockSizes& sizes, Copying copying);

  void store(const OfClass& value) override;

  RDom outgoing;  // as `incoming`, and the tiles
  Func values{"values"};

 private:
  Expr own_pixel() const { return own_column() * staging.column_step + lane * staging.lane_step; }
  Expr place_of(const Expr& c) const override;
  Expr vectors() const { return columns * lanes * classes / copying.alignment; }
  Move move() const;

  Expr start_;  // the first pixel
};

}  // namespace halokern::gen
