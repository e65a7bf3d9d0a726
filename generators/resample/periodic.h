// Resampling by a whole factor, the same on each axis. The weights repeat, so they are constants of
// the kernel: there is no table, and an item is a small block that lives in registers.
//
// A form names the filter, the factor, the axes and the layout, as in "linear_x2_2d_rows":
//   rows      dimensions as in staged.h; on CUDA both tensors have whole, aligned vectors
//   pairs     the same, but a vector is only what one element of the smaller tensor covers
//   channels  dimensions as in direct.h, with whole, aligned vectors
// On the CPU an item of `channels` spans them all, so that one set of addresses serves many
// vectors.
#pragma once

#include "generators/spec.h"

namespace halokern::gen {

struct PeriodicForm {
  explicit PeriodicForm(const std::string& name);

  std::string filter, layout;
  int factor, axes;
};

struct Periodic {
  // `Spread` enlarges, and `Collect` is its transpose, times a scale.
  enum class Direction { Spread, Collect };

  // `block` is (c, x, y, z), in elements of the smaller tensor.
  Periodic(const Spec& spec, Direction direction, const std::array<int, 4>& block);

  // Unrolls an item at `level`, with vectors along dimension `vector`. Each pass computes one row
  // or slice at a time for the next.
  void keep_in_registers(Halide::LoopLevel level, int vector, bool computes_vectors);

  Param<int> items_per_task{"items_per_task"};
  std::vector<Halide::Argument> arguments;
  std::array<Var, 4> at = {Var("c"), Var("x"), Var("y"), Var("z")};  // within the item
  Var item{"item"};
  // Each of these loads one stretch of a row. They lie side by side.
  std::vector<Func> loads;
  bool loads_vectors = true;
  std::vector<Func> passes;  // along x, y and z
  Func result{"result"};
  RDom store;  // c, x, y, z and the item
};

}  // namespace halokern::gen
