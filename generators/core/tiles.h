// The form `tiled`: five loops with any strides, as Loops::fit_to_tiles orders them.
//
// A thread takes a point from each quarter of the third loop, and so finds its place once for all
// four. Where a source is densest along that loop, a block takes a square of it and the first,
// which uses whole sectors of each operand.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct Tiles {
  // Stores `element`, which is a formula of `sources` at its own place, over their extents.
  Tiles(const Func& element, const std::vector<ImageParam>& sources);

  Func place{"place"}, result{"tiles"};
  RDom store;  // the quarters and the threads
};

}  // namespace halokern::gen
