// The two ways to add up terms of a tile, in a fixed order. Each makes the tile's result.
#pragma once

#include "generators/full_size/tile.h"

namespace halokern::gen {

struct Term {
  Expr counts, value;
};
using PixelTerms = std::vector<Expr>;
// Those of a pixel that is not inside must not count.
using ClassTerms = std::function<std::vector<Term>(const Expr& c)>;

// The results are (bundle, tile). A slot adds a column in each of its turns, and a bundle adds some
// slots.
struct PixelSums {
  PixelSums(Tile& t, Expr slots, const Expr& turns)
      : t(t), slots(std::move(slots)), turn(0, turns, "turn") {}
  void define(const PixelTerms& terms);

  Tile& t;
  Expr slots, bundles = t.in.integer("bundles");
  Var slot{"slot"}, bundle{"bundle"};
  RDom turn;
  Func lane_sums{"lane_sums"}, slot_sums{"slot_sums"}, bundle_sums{"bundle_sums"};
};

// The results are (slice, group, c, n). A slice is some columns, and a group is `steps` tiles. An
// adder takes a slice of `together` classes, which share the loads of its pixels. Its sums have
// the tile's `lanes`, or one that takes them in turn.
struct ClassSums {
  ClassSums(Tile& t, int together, int lanes) : t(t), together(together), lanes(lanes) {}
  void define(const ClassTerms& terms);

  Tile& t;
  int together, lanes;
  Signature sizes = t.in.group("groups");
  Expr slices = sizes.integer("slices"), steps = sizes.integer("steps");
  Expr groups = sizes.integer("groups");  // of an image
  // So many threads take the slices of all classes, in so many rounds.
  Expr adders = sizes.integer("adders"), rounds = sizes.integer("rounds");
  Var member{"member"}, adder{"adder"}, round{"round"}, group{"group"};
  RDom pixel;  // the lanes that come in turn, and the columns
  RDom step;
  RDom store;  // the members, the rounds, the adders and the groups
  Func tile_sums{"tile_sums"}, group_sums{"group_sums"};
};

}  // namespace halokern::gen
