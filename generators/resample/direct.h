// Resampling with no intermediate in memory: vectors run along the channels, and each block of
// target pixels gathers its own sources. It serves channels-last images and arbitrary strides.
// Tensors are (c, x, y, z, n). The layouts are:
//   aligned    pixels hold whole, aligned vectors
//   unaligned  channels are contiguous
//   strided    nothing is; three axes and any number of taps
#pragma once

#include "generators/resample/ends.h"
#include "generators/resample/gather.h"

namespace halokern::gen {

struct Direct {
  Direct(const Spec& spec, Gather::Sum sum, int lanes, int group_x, int group_y, int images,
         int unroll);

  int lanes, images;  // that share their weights
  Signature in;
  Expr rows_per_task = in.integer("rows_per_task");
  ImageParam source;
  Var c{"c"}, x{"x"}, y{"y"}, z{"z"}, n{"n"};
  Gather horizontal, vertical, depth;
  Func corner{"corner"};  // the first source of a block, along each axis
  Func result{"result"};
};

}  // namespace halokern::gen
