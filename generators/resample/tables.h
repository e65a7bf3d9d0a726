// Fills the banded matrices of up to three axes, or of their transposes, in one call.
//
// table(o, 0, axis) holds the bits of the first source index that target `o` reads, and
// table(o, 1 + k, axis) the weight of tap k. Every target has `taps` taps inside the source; those
// outside its window weigh 0. Each run of `group` targets shares its first index.
// With `weights_first`, the index follows the weights. The inverse may follow that: at `i`,
// how many targets start before source `i`.
// An axis that `is_opposite` has the other direction, and its windows may pass the source's end.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct Tables {
  // With `entry_by_entry`, no two entries share any work. Each may then also add up its own total,
  // hold the inverse, and lie at any stride.
  static Tables of_weights(const Spec& spec, bool entry_by_entry);
  // result(o, 0, axis) is the sum of the weights of output `o`, which of_weights divides by.
  // Where the edges repeat, rows 1 and 2 are the parts of it that lie before and after the axis.
  static Tables of_totals(const Spec& spec);

  Signature in;
  Var o{"o"}, row{"row"}, axis{"axis"};
  Func per_target{"per_target"};  // the loop that all rows of one target share
  // A launch costs more than a few taps, so an entry may add up its total by itself.
  Func own_total{"own_total"};
  Func result{"result"};
  Expr is_forward;  // and so the rows of a target share its window
};

}  // namespace halokern::gen
