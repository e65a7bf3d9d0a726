// A CPU's tile. It is copied into the cache, class by class and in the compute type. Arithmetic
// bounds a CPU, so its largest logits are found first, and each exponential is then taken once.
//
// The copy takes a few classes `together`, so that with channels last it can move each pixel's as
// one, and transpose them. A row and the classes must each hold a whole step, as the last is
// shifted inwards.
//
// While it takes the exponentials, it asks for the memory that comes next. That lies as this tile
// does, but from the addresses `next_source` and `next_target`, and as contiguous labels do from
// `next_labels`.
#pragma once

#include "generators/full_size/tile.h"

namespace halokern::gen {

struct CachedTile : Tile {
  CachedTile(const Spec& spec, int lanes);

  Expr logit(const Expr& c) const override;
  Softmax softmax(const OfClass& weight) override;
  Expr exp(const Expr& c, const Expr& largest) const override;
  void store(const OfClass& value) override;

  // Whether a tensor's classes lie side by side.
  static Expr is_interleaved(const Halide::OutputImageParam& tensor);

  Expr together = caching.together;
  Var c{"c"}, member{"member"}, block{"block"};  // a member of a block of classes
  RDom incoming;  // the lanes, the members, the columns and the blocks
  RDom outgoing;  // the members, the lanes, the columns, the blocks and the tiles
  Func packed{"packed"}, widened{"widened"}, largest{"largest"}, exps{"exps"}, sums{"sums"};
  Func values{"values"}, interleaved{"interleaved"};

 private:
  Expr with_logits_ahead(const Expr& value) const;
  Expr with_labels_ahead(const Expr& value) const;
  Expr class_of(const Expr& of_block, const Expr& of_member) const;
};

}  // namespace halokern::gen
