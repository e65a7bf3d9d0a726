// The table of one axis that is resized, cropped and resized again: the product of two tables of
// two taps each. It has the format of resample/tables.h.
//
// Where the first resize shrinks, the four taps lie far apart. So with `in_pairs` they stay as two
// pairs, and the index of the second follows the weights.
#pragma once

#include "generators/resample/gather.h"

namespace halokern::gen {

struct Composition {
  explicit Composition(const Spec& spec);

  // Of tap `k`, in a table in pairs or in one of two taps. It may lie one past the end.
  static Expr paired_index(const Gather& axis, const Expr& o, const Expr& k);

  Signature in;
  Var o{"o"}, row{"row"};
  Func result{"result"};
};

}  // namespace halokern::gen
