// A GPU's tile that is read where it lies. A thread has a few pixels, a block's width apart, and
// finds each softmax in one pass. A second pass finds the logits in the cache if they are few.
//
// In the layouts `rows` and `interleaved`, an image is one dense row of at least a tile, with its
// channels first or last. A form's `factor` is its number of classes.
#pragma once

#include "generators/full_size/tile.h"

namespace halokern::gen {

struct BlockSizes {
  int lanes, threads;
  int block;  // the classes that share one rescaling of a running sum
};

// What the GPU's tiles share.
struct BlockTile : Tile {
  int threads, block;
  Var step{"step"}, in_block{"in_block"};  // a thread's block of classes, and a class of that
  RDom computing;  // the lanes, the classes of a block, the steps, the threads, and any tiles
  Func partial{"partial"}, rounded{"rounded"};

 protected:
  BlockTile(const Spec& spec, const BlockSizes& sizes)
      : Tile(spec, sizes.lanes), threads(sizes.threads), block(sizes.block) {}

  // A running softmax is a sum, perhaps a weighted one, and last the largest logit.
  using Running = std::vector<Expr>;
  static Running parts_of(const Halide::FuncRef& call) { return Halide::Tuple(call).as_vector(); }
  // A part of the others that is not defined is 1.
  static Halide::Tuple merged(const Running& own, const std::vector<Running>& others);
  static Softmax softmax_of(const Running& all) { return {all.back(), all[0], all[1]}; }
  // Defines `partial` for one member of a team, whose members take blocks of classes in turn.
  void define_partial(const OfClass& weight, const Expr& member, const Expr& team);

  // The class `c` that a thread has at each of its `steps`, and `in_block`.
  struct Blocks {
    Expr steps, c;
  };
  // Defines `rounded` and `computing`.
  void compute(const OfClass& value, const Blocks& blocks, bool over_tiles);
  Expr while_computing(const Expr& e) const;
  void store_directly(const OfClass& value, const Blocks& blocks);
};

struct RegisterTile : BlockTile {
  RegisterTile(const Spec& spec, const BlockSizes& sizes);

  Expr logit(const Expr& c) const override;
  Softmax softmax(const OfClass& weight) override;
  void store(const OfClass& value) override;

 private:
  void constrain(Halide::OutputImageParam tensor) const;

  Layout layout_;
};

}  // namespace halokern::gen
