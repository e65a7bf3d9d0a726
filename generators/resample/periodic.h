// Resampling by a whole factor, the same on each axis. The weights repeat, so they are constants of
// the kernel: there is no table, and an item is a small block that lives in registers.
//
// A form has the filter, the factor, the axes and one of these layouts:
//   rows      dimensions (x, y, z, c, n), with contiguous rows
//   pairs     the same, but a vector is only what one element of the smaller tensor covers
//   channels  dimensions (c, x, y, z, n), with whole, aligned vectors
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct Periodic {
  // `Spread` enlarges, and `Collect` is its transpose, for nearest times a scale.
  enum class Direction { Spread, Collect };

  struct Item {
    std::array<int, 4> block;  // (c, x, y, z), in elements of the smaller tensor
    bool is_aligned;           // both tensors have whole, aligned vectors
    bool sweeps_channels;  // it spans them all, so that one set of addresses serves many vectors
  };

  Periodic(const Spec& spec, Direction direction, const Item& shape);

  Signature in;
  Expr items_per_task = in.integer("items_per_task");
  ImageParam source;
  std::array<Var, 4> at = {Var("c"), Var("x"), Var("y"), Var("z")};  // within the item
  Var item{"item"};
  // Each of these loads one segment of a row. They lie side by side.
  std::vector<Func> loads;
  bool loads_vectors = true;
  std::vector<Func> passes;  // along x, y and z
  Func result{"result"};
  RDom store;  // c, x, y, z and the item
};

}  // namespace halokern::gen
