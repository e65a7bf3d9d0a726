// Masks and labels of banded logits.
#pragma once

#include "generators/logits/banded.h"

namespace halokern::gen {

// Whether each logit is above the threshold, and inside its plane's box. Blocks that lie outside
// the box are not written. If it `packs`, a byte has eight columns, from its highest bit down.
struct Masks : Banded {
  Masks(const Spec& spec, LogitBlock block, int spacing, bool packs);

  Func box{"box"}, limits{"limits"}, bits{"bits"};
};

// The argmax over the classes, of the logits or of their sigmoids times a score.
struct Winners : Banded {
  Winners(const Spec& spec, LogitBlock block);

  Expr has_scores;
  RDom blocks;  // of classes
  Func scores{"scores"}, values{"values"}, best{"best"};
};

}  // namespace halokern::gen
