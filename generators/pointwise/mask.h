// A map that also writes one bit an element, and the way to read those bits back.
//
// The mask orders the elements in one line, cut into blocks of 256. A block holds `parts` x
// `interleave` vectors, and an item is `parts` of them, `interleave` apart. Each item owns whole
// bytes, and neighbouring items touch neighbouring vectors. The schedule chooses the format.
#pragma once

#include "generators/pointwise/map.h"

namespace halokern::gen {

// The bit of the map's current element.
Expr mask_bit(Map& map);

// The dense form takes one row, which starts on a block.
struct MaskedMap {
  MaskedMap(Map& map, const Expr& bit);

  MaskFormat format;

  Var lane{"lane"}, part{"part"}, item{"item"};
  // Where lanes share a byte, an item is held whole before any of it is stored, so that the map may
  // work in place. Where each has its own, a vector adds its bits as it is stored.
  Func held{"held"}, packed{"packed"}, result{"result"};
  RDom load, store;  // lane and part; lane, part and item
};

}  // namespace halokern::gen
