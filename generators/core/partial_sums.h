// One level of a sum in a fixed tree.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

// result(i, k, c, n) adds up terms(i, step, k, c, n) in float64, in order, with one step more for
// the first `longer` of i. It is then scaled and divided. It may lie where the first step does.
struct PartialSums {
  explicit PartialSums(const Spec& spec) {
    using namespace Halide;
    const Type type = spec.compute_type();
    const ImageParam terms = in.dense(type, 5, "terms"), divisor = in.dense(type, 1, "divisor");
    Expr longer = in.integer("longer"), scale = in.scalar(Float(64), "scale");
    Expr divides = in.scalar(Bool(), "divides"), steps = in.integer("steps");

    step = RDom(0, steps, "step");
    sums(i, k, c, n) = cast<double>(only_if(i < longer, terms(i, steps, k, c, n), cast(type, 0)));
    sums(i, k, c, n) += cast<double>(terms(i, step, k, c, n));
    Expr over = cast<double>(only_if(divides, divisor(0), cast(type, 1)));
    result(i, k, c, n) = cast(type, sums(i, k, c, n) * scale / over);
    require_dense_rows(result.output_buffer());
  }

  Signature in;
  Expr rows_per_task = in.integer("rows_per_task");
  Var i{"i"}, k{"k"}, c{"c"}, n{"n"};
  RDom step;
  Func sums{"sums"}, result{"result"};
};

}  // namespace halokern::gen
