// A GPU's tile that is read where it lies. A thread has a few pixels, a block's width apart, and
// finds each softmax in one pass. A second pass finds the logits in the cache if they are few.
#pragma once

#include "generators/full_size/tile.h"

namespace halokern::gen {

// What the GPU's two tiles share.
struct BlockTile : Tile {
  int threads;
  int block;  // the classes that share one rescaling of a running sum
  Func partial{"partial"};

 protected:
  BlockTile(const Spec& spec, int lanes, int threads, int block, int alignment = 0)
      : Tile(spec, lanes, alignment), threads(threads), block(block) {}

  // A running softmax is a sum, perhaps a weighted one, and last the largest logit.
  using Running = std::vector<Expr>;
  static Running parts_of(const Halide::FuncRef& call) { return Halide::Tuple(call).as_vector(); }
  // A part of the others that is not defined is 1.
  static Halide::Tuple merged(const Running& own, const std::vector<Running>& others);
  static Softmax softmax_of(const Running& all) { return {all.back(), all[0], all[1]}; }
  // Defines `partial` for one member of a team, whose members take blocks of classes in turn.
  void define_partial(const OfClass& weight, const Expr& member, const Expr& team);
};

struct RegisterTile : BlockTile {
  RegisterTile(const Spec& spec, int lanes, int threads, int block);

  Expr logit(const Expr& c) const override;
  Softmax softmax(const OfClass& weight) override;
  void store(const OfClass& value) override;

  RDom outgoing;  // the lanes, the classes, the threads and the tiles
};

}  // namespace halokern::gen
