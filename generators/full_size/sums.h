// The two ways to add up terms of a tile, in a fixed order. Each makes the tile's result.
#pragma once

#include "generators/full_size/tile.h"

namespace halokern::gen {

using PixelTerms = std::vector<Expr>;
// Those of a pixel that is not inside must be 0.
using ClassTerms = std::function<std::vector<Expr>(const Expr& c)>;

// The results are (bundle, tile). A slot adds some columns, and a bundle some slots.
struct PixelSums {
  explicit PixelSums(Tile& t) : t(t) {}
  void define(const PixelTerms& terms);

  Tile& t;
  Expr slots = t.in.integer("slots"), bundles = t.in.integer("bundles");
  Var slot{"slot"}, bundle{"bundle"};
  RDom turn;
  Func lane_sums{"lane_sums"}, slot_sums{"slot_sums"}, bundle_sums{"bundle_sums"};
};

// The results are (slice, group, c, n). A slice is some columns, and a group is `steps` tiles.
struct ClassSums {
  explicit ClassSums(Tile& t) : t(t) {}
  void define(const ClassTerms& terms);

  Tile& t;
  Signature sizes = t.in.group("groups");
  Expr slices = sizes.integer("slices"), steps = sizes.integer("steps");
  Expr groups = sizes.integer("groups");  // of an image
  // So many threads take the slices of all classes, in so many rounds.
  Expr adders = sizes.integer("adders"), rounds = sizes.integer("rounds");
  Var adder{"adder"}, round{"round"}, group{"group"};
  RDom pixel, step, store;
  Func tile_sums{"tile_sums"}, group_sums{"group_sums"};
};

}  // namespace halokern::gen
