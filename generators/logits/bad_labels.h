#pragma once

#include "generators/logits/operands.h"

namespace halokern::gen {

// 1 for each pixel whose label is out of range, and otherwise 0.
struct BadLabels {
  explicit BadLabels(const Spec& spec) {
    const Labels labels(in.group("labels"));
    result(x, y, z, n) =
        cast(spec.compute_type(), labels.at({x, y, z, 0, n}) == Labels::kOutOfRange);
    require_dense_rows(result.output_buffer());
  }

  Signature in;
  Expr rows_per_task = in.integer("rows_per_task");
  Var x{"x"}, y{"y"}, z{"z"}, n{"n"};
  Func result{"result"};
};

}  // namespace halokern::gen
