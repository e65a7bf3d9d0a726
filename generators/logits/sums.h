// The small kernels that finish a loss, and that check its labels.
#pragma once

#include "generators/logits/operands.h"

namespace halokern::gen {

// result(i, k, c, n) adds up terms(i, step, k, c, n) in float64, in order, with one step more for
// the first `longer` of i. It is then scaled and divided. It may lie where the first step does.
struct PartialSums {
  explicit PartialSums(const Spec& spec);

  Signature in;
  Expr rows_per_task;
  Var i{"i"}, k{"k"}, c{"c"}, n{"n"};
  RDom step;
  Func sums{"sums"}, result{"result"};
};

// 1 for each pixel whose label is out of range, and otherwise 0.
struct BadLabels {
  explicit BadLabels(const Spec& spec);

  Signature in;
  Expr rows_per_task;
  Var x{"x"}, y{"y"}, z{"z"}, n{"n"};
  Func result{"result"};
};

}  // namespace halokern::gen
